import java.net.URI;
import java.nio.file.*;
import java.util.*;

/** Verifies every class of java.base and of the class path's jars. Then runs javac with the arguments. */
public class Everything {
    public static void main(String[] arguments) throws Exception {
        List<Path> roots = new ArrayList<>();
        roots.add(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base"));
        for (String jar : System.getProperty("java.class.path").split(":"))
            if (jar.endsWith(".jar"))
                roots.add(FileSystems.newFileSystem(Paths.get(jar), (ClassLoader) null).getPath("/"));
        for (Path root : roots) {
            for (Path file : (Iterable<Path>) Files.walk(root)::iterator) {
                String name = root.relativize(file).toString();
                if (!name.endsWith(".class") || name.contains("-")) continue;
                name = name.substring(0, name.length() - ".class".length()).replace('/', '.');
                try {
                    // Reflection links a class, and so verifies it, without initializing it.
                    Class.forName(name, false, Everything.class.getClassLoader()).getDeclaredConstructors();
                    System.out.println("verified " + name);
                } catch (NoClassDefFoundError e) {
                    System.out.println("needs an absent library: " + name);
                }
            }
        }
        int status = javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments);
        System.out.println(status + " " + Hooks.entries + " " + Hooks.wrongStarts);
    }
}
