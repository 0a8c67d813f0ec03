import java.lang.management.*;
import java.lang.reflect.Constructor;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.concurrent.FutureTask;
import java.util.function.LongUnaryOperator;

/** Runs a new class every 10 ms of its time, on a thread that takes the name of the class. */
public class Churn {
    static final String TEMPLATE = "Hot00000";
    static long sink;

    static class Loader extends ClassLoader {
        LongUnaryOperator create(String template, String name) throws Exception {
            byte[] bytes = template.replace(TEMPLATE, name).getBytes(StandardCharsets.ISO_8859_1);
            Constructor<?> constructor =
                    defineClass(name, bytes, 0, bytes.length).getDeclaredConstructor();
            constructor.setAccessible(true);
            return (LongUnaryOperator) constructor.newInstance();
        }
    }

    static void churn(int count) throws Exception {
        byte[] bytes =
                Files.readAllBytes(Paths.get(Churn.class.getResource(TEMPLATE + ".class").toURI()));
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (int i = 1; i <= count; i++) {
            String name = "Hot".concat(Integer.toString(10_000 + i));
            LongUnaryOperator hot = new Loader().create(template, name);
            Thread.currentThread().setName(name);
            long end = clock.getCurrentThreadCpuTime() + 10_000_000;
            while (clock.getCurrentThreadCpuTime() < end)
                for (int call = 0; call < 20; call++)
                    sink = hot.applyAsLong(sink);
            // Unloads classes, so that a short run already reuses their addresses.
            if (i % 20 == 0)
                System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        // The main thread's name never reaches the kernel.
        FutureTask<Void> task = new FutureTask<>(() -> {
            churn(Integer.parseInt(arguments[0]));
            return null;
        });
        new Thread(task).start();
        task.get();
    }
}

class Hot00000 implements LongUnaryOperator {
    public long applyAsLong(long x) {
        for (int i = 0; i < 2000; i++)
            x = x * 31 + (x >>> 7);
        return x;
    }
}
