import java.io.*;
import java.lang.invoke.MethodType;
import java.lang.reflect.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/**
 * Runs each input line, "Class method argument...", on a freshly loaded class from the folder in
 * args[0]. Prints a line for each: the result, or "!", the exception and its frames, between tabs.
 */
public class Oracle {
    static Object parse(Class<?> type, String text) throws Exception {
        if (type == char.class)
            return text.charAt(0);
        if (type.isPrimitive())
            return MethodType.methodType(type).wrap().returnType()
                .getMethod("valueOf", String.class).invoke(null, text);
        if (text.equals("null"))
            return null;
        String[] items = text.equals("[]") ? new String[0] : text.replaceAll("[\\[\\]]", "").split(",");
        Object array = Array.newInstance(type.getComponentType(), items.length);
        for (int i = 0; i < items.length; i++)
            Array.set(array, i, parse(type.getComponentType(), items[i]));
        return array;
    }

    static String call(Class<?> loaded, String name, String[] words) throws Exception {
        for (Method method : loaded.getDeclaredMethods()) {
            Class<?>[] types = method.getParameterTypes();
            Class<?> returned = method.getReturnType();
            String full = method.getName() + MethodType.methodType(returned, types).descriptorString();
            if (types.length != words.length || !name.equals(method.getName()) && !name.equals(full))
                continue;
            Object[] arguments = new Object[words.length];
            for (int i = 0; i < words.length; i++)
                arguments[i] = parse(types[i], words[i]);
            method.setAccessible(true);
            Object result = method.invoke(null, arguments);
            if (returned.isArray())
                return (String) Arrays.class.getMethod("toString", returned).invoke(null, result);
            return returned == void.class ? "" : String.valueOf(result);
        }
        throw new NoSuchMethodException(name);
    }

    static String describe(Throwable thrown, String className) {
        if (thrown.getCause() != null)
            return thrown + "\tCaused by: " + describe(thrown.getCause(), className);
        StringBuilder text = new StringBuilder(thrown.toString());
        for (StackTraceElement frame : thrown.getStackTrace())
            if (frame.getClassName().equals(className))
                text.append("\t\tat ").append(frame);
        return text.toString();
    }

    public static void main(String[] args) throws Exception {
        URL[] folder = {new File(args[0]).toURI().toURL()};
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        out.println(Runtime.version().feature());
        for (String line : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\n")) {
            String[] words = line.split(" ");
            try {
                Class<?> loaded = Class.forName(words[0], true, new URLClassLoader(folder, null));
                out.println(call(loaded, words[1], Arrays.copyOfRange(words, 2, words.length)));
            } catch (InvocationTargetException wrapper) {
                out.println("!" + describe(wrapper.getCause(), words[0]));
            } catch (LinkageError error) {
                out.println("!" + describe(error, words[0]));
            }
        }
    }
}
