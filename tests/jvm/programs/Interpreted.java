import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.ProtectionDomain;
import java.util.zip.CRC32;

/** Runs the parts that its arguments name. The tests keep its methods from the compilers. */
public class Interpreted {
    static final ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    static final BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    static Instrumentation instrumentation;
    static long sink = 1;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    interface Step {
        void run() throws Throwable;
    }

    static void repeat(int milliseconds, Step step) throws Throwable {
        long end = clock.getCurrentThreadCpuTime() + milliseconds * 1_000_000L;
        while (clock.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 100; i++)
                step.run();
    }

    static void divide() {
        for (long i = 1; i < 100; i++)
            sink += Long.MAX_VALUE / i;
    }

    static void thrice() {
        divide();
        divide();
        divide();
    }

    static void once() {
        divide();
    }

    static void split() {
        thrice();
        once();
    }

    static void descend(int depth, Step step) throws Throwable {
        if (depth > 1)
            descend(depth - 1, step);
        else
            repeat(100, step);
    }

    static void empty() {}

    static synchronized void locked() {}

    static void fail() {
        throw new IllegalStateException();
    }

    // Nearly all the time of these four goes into entering and leaving methods. In one loop, the
    // cheap calls would get hardly any samples.
    static void emptyCalls() {
        for (int i = 0; i < 10; i++) {
            empty(); empty(); empty(); empty(); empty(); empty();
        }
    }

    static void lockedCalls() {
        for (int i = 0; i < 10; i++) {
            locked(); locked(); locked();
        }
    }

    static void nativeCalls() {
        for (int i = 0; i < 10; i++) {
            input.hashCode(); input.hashCode(); input.hashCode();
        }
    }

    static void calls() {
        for (int i = 0; i < 10; i++)
            sink += (long) Math.sin(i) + Thread.currentThread().hashCode();
        new CRC32().update(Work.from, 0, 500);
        try {
            fail();
        } catch (IllegalStateException expected) {
            sink++;
        }
    }

    static void indirect() throws Throwable {
        MethodHandle handle = MethodHandles.lookup().findStatic(
                Interpreted.class, "divide", MethodType.methodType(void.class));
        repeat(50, () -> { handle.invokeExact(); });
    }

    static byte[] classFile(String name) throws Exception {
        return Files.readAllBytes(Paths.get(Work.class.getResource(name + ".class").toURI()));
    }

    static void redefine(Class<?> type) throws Exception {
        instrumentation.redefineClasses(new ClassDefinition(type, classFile(type.getName())));
    }

    static void pause() throws Exception {
        System.out.println("ready");
        input.readLine();
    }

    static void viaLeft() throws Throwable {
        repeat(4, Left::left);
    }

    static void viaRight() throws Throwable {
        repeat(4, Right::right);
    }

    /** Each collection frees old methods, whose memory the other class then gets. */
    static void takeTurns() throws Throwable {
        for (int i = 0; i < 24; i++) {
            if (i % 3 == 0)
                instrumentation.retransformClasses(Left.class, Right.class);
            else
                redefine(i % 3 == 1 ? Left.class : Right.class);
            viaLeft();
            viaRight();
            System.gc();
        }
    }

    static void forever(Step step) {
        Thread thread = new Thread(() -> {
            try {
                for (;;)
                    step.run();
            } catch (Throwable failure) {
                failure.printStackTrace();
                System.exit(1);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    /** Threads replace each other's new methods, and collections free them. */
    static void storm() throws Throwable {
        for (int i = 0; i < 2; i++)
            forever(() -> {
                redefine(Left.class);
                try {
                    instrumentation.retransformClasses(Right.class);
                } catch (InternalError failure) {
                    // JDK 8 fails so after some seconds of this, also without an agent of ours.
                    if (!System.getProperty("java.version").startsWith("1.8"))
                        throw failure;
                }
            });
        forever(() -> load(20));
        for (int i = 0; i < 20; i++) {
            viaLeft();
            viaRight();
        }
    }

    /** Pauses inside a redefinition. */
    static void midway() throws Throwable {
        instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
                    ProtectionDomain domain, byte[] bytes) {
                try {
                    if (redefined != null)
                        pause();
                } catch (Exception failure) {
                    System.exit(1);
                }
                return null;
            }
        });
        redefine(Right.class);
        for (int i = 0; i < 20; i++) {
            repeat(1, Right::compiled);
            Thread.sleep(5);
            viaRight();
        }
    }

    /** Each copy of the class has a loader and a name of its own, and is dropped at once. */
    static void load(int count) throws Exception {
        String template = new String(classFile(Churn.TEMPLATE), "ISO-8859-1");
        for (int i = 0; i < count; i++) {
            sink += new Churn.Loader().create(template, "Hot" + (10_000 + i)).hashCode();
            if (i % 200 == 0)
                System.gc();
        }
    }

    public static void main(String[] parts) throws Throwable {
        for (String part : parts) {
            switch (part) {
            case "pause": pause(); break;
            case "split": repeat(400, Interpreted::split); break;
            case "deep": descend(500, Interpreted::divide); break;
            case "empty": repeat(60, Interpreted::emptyCalls); break;
            case "locked": repeat(50, Interpreted::lockedCalls); break;
            case "native": repeat(50, Interpreted::nativeCalls); break;
            case "calls": repeat(40, Interpreted::calls); break;
            case "indirect": indirect(); break;
            case "obsolete": Left.outlive(); break;
            case "turns": takeTurns(); break;
            case "storm": storm(); break;
            case "midway": midway(); break;
            case "load": load(3000); break;
            default: throw new IllegalArgumentException(part);
            }
        }
    }
}

class Left {
    static void left() {
        Interpreted.divide();
    }

    /** Its class is redefined twice while it runs. */
    static void outlive() throws Throwable {
        Interpreted.redefine(Left.class);
        Interpreted.redefine(Left.class);
        Interpreted.pause();
        Interpreted.repeat(100, Interpreted::divide);
    }
}

class Right {
    static void compiled() {
        Interpreted.sink++;
    }

    static void right() {
        Interpreted.divide();
    }
}
