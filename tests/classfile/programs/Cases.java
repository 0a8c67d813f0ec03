import java.lang.reflect.*;

/** Runs the public static methods of the named classes. For each it prints a line of its name, the
 *  hooks' log, and its result or its exception with the stack trace, between tabs. */
public class Cases {
    public static void main(String[] names) throws Exception {
        for (String name : names) {
            for (Method method : Class.forName(name).getDeclaredMethods()) {
                if (method.getModifiers() != (Modifier.PUBLIC | Modifier.STATIC)) continue;
                Hooks.log = "";
                Hooks.failsReturns = method.getName().endsWith("WithFailingHook");
                Object outcome;
                try {
                    outcome = method.invoke(null);
                } catch (InvocationTargetException e) {
                    outcome = e.getCause().toString();
                    for (StackTraceElement frame : e.getCause().getStackTrace())
                        if (!frame.getClassName().contains(".")) outcome = outcome + " " + frame;
                }
                System.out.println(name + "." + method.getName() + "\t" + Hooks.log.trim() + "\t" + outcome);
            }
        }
    }
}
