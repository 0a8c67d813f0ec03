import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.BitSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Obeys one command a line, and answers each with a line. */
public class Traced {
    static Instrumentation instrumentation;
    static final CountDownLatch entered = new CountDownLatch(1), released = new CountDownLatch(1);
    static final ThreadGroup mainGroup = Thread.currentThread().getThreadGroup();
    static Thread waiter;
    static Object[] ballast;
    static SlowLoader slowLoader;

    static class Store implements Comparable<Store> {
        int sum;

        void put(int value) { sum += value; }
        synchronized void put(long value) { sum += value; }
        void put(java.util.Date[] dates) {}
        void put(java.sql.Date[] dates) {}
        public int compareTo(Store other) { return 0; }
        static native void elsewhere();

        static int descend(int depth) {
            if (depth == 0)
                throw new IllegalStateException();
            return descend(depth - 1) + 1;
        }

        static int bytecodeIndex() {
            return StackWalker.getInstance().walk(frames -> frames.findFirst()).get().getByteCodeIndex();
        }

        static String view() {
            try {
                return "" + descend(2);
            } catch (IllegalStateException e) {
                return Arrays.asList(e.getStackTrace()).subList(0, 4) + " " + MethodHandles.lookup()
                        + " " + Arrays.toString(threadsOfGroup()).contains("Stubscope");
            }
        }

        static long mix(byte b, float f, String text, double d, long l, Object other) {
            if (text == null)
                throw new IllegalStateException();
            return b + l;
        }

        static void await() throws InterruptedException {
            entered.countDown();
            released.await();
        }

        static void nap() throws InterruptedException { Thread.sleep(2); }
    }

    public static class Plugin {
        public static void run() {}
    }

    static class Unlinked {
        static void run() {}
    }

    /** Each is loaded by a loader of its own. */
    public static class Late {
        public static int index() {
            return StackWalker.getInstance().walk(frames -> frames.findFirst()).get().getByteCodeIndex();
        }
    }

    @SuppressWarnings("removal")
    static class Guard extends SecurityManager {
        static void install() { System.setSecurityManager(new Guard()); }
        public void checkPermission(java.security.Permission permission) {}
        public void checkPackageAccess(String name) {}
    }

    static class Broken {
        static int value = 1 / "".length();
    }

    static class Version {
        static String get() { return "code-1 agent-0"; }
    }

    static Thread[] threadsOfGroup() {
        Thread[] threads = new Thread[16];
        mainGroup.enumerate(threads);
        return threads;
    }

    static byte[] bytesOf(String name) throws Exception {
        return Traced.class.getResourceAsStream(name + ".class").readAllBytes();
    }

    static byte[] replace(byte[] bytes, String from, String to) {
        return new String(bytes, ISO_8859_1).replace(from, to).getBytes(ISO_8859_1);
    }

    static class Loader extends ClassLoader {
        final boolean isStrict;

        Loader(boolean isStrict) {
            super(null);
            this.isStrict = isStrict;
        }

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (isStrict && !name.equals("java.lang.Object"))
                throw new ClassNotFoundException(name);
            return super.loadClass(name, resolve);
        }

        void runPlugin() throws Exception {
            byte[] bytes = bytesOf("Traced$Plugin");
            defineClass(null, bytes, 0, bytes.length).getMethod("run").invoke(null);
        }
    }

    /** Waits while it is asked for the class of the given name. */
    static class SlowLoader extends ClassLoader {
        final CountDownLatch asked = new CountDownLatch(1), released = new CountDownLatch(1);
        final FutureTask<Class<?>> late = new FutureTask<>(() -> {
            byte[] bytes = bytesOf("Traced$Late");
            return defineClass(null, bytes, 0, bytes.length);
        });
        final String awaited;

        SlowLoader(String awaited) throws InterruptedException {
            this.awaited = awaited;
            new Thread(late).start();
            asked.await();
        }

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            try {
                if (name.equals(awaited)) {
                    asked.countDown();
                    released.await();
                }
            } catch (InterruptedException e) {
            }
            return super.loadClass(name, resolve);
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new ClassFileTransformer() {
            public byte[] transform(ClassLoader l, String name, Class<?> c, ProtectionDomain d, byte[] bytes) {
                return "Traced$Version".equals(name) ? replace(bytes, "agent-0", "agent-1") : null;
            }
        }, true);
    }

    /** Of virtual threads, where there are any. */
    static ExecutorService newPool() {
        try {
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        } catch (ReflectiveOperationException e) {
            return Executors.newFixedThreadPool(4);
        }
    }

    static void work(int count) {
        Store store = new Store();
        BitSet bits = new BitSet();
        for (int i = 0; i < count; i++) {
            store.put(i);
            store.put((long) i);
            ((Comparable<Store>) store).compareTo(store);
            bits.flip(1);
            if (i % 1000 == 0)
                Thread.yield();
        }
        Store.view();
    }

    static Object obey(String[] words) throws Exception {
        ExecutorService pool = newPool();
        switch (words[0]) {
        case "work":
            for (int i = 0; i < 100; i++)
                pool.execute(() -> work(Integer.parseInt(words[1])));
            break;
        case "nap":
            pool.submit(() -> {
                Thread.currentThread().setName("sleeper");
                Store.nap();
                return null;
            });
            break;
        case "index":
            return Store.bytecodeIndex();
        case "view":
            return Store.view();
        case "mix":
            Store.mix((byte) -3, 1.5f, "𝒳", -2.0, 1L << 40, pool);
            Store.mix((byte) 1, -1f, "x".repeat(1022) + "é", 0, 2, null);
            try {
                Store.mix((byte) 0, 0, null, 0, 0, "other");
            } catch (IllegalStateException expected) {
            }
            break;
        case "plugin":
            new Loader(words[1].equals("strict")).runPlugin();
            break;
        case "stall":
            slowLoader = new SlowLoader(words[1]);
            break;
        case "late":
            slowLoader.released.countDown();
            return slowLoader.late.get().getMethod("index").invoke(null);
        case "guard":
            Guard.install();
            break;
        case "break":
            try {
                return Broken.value;
            } catch (ExceptionInInitializerError expected) {
                break;
            }
        case "link":
            Unlinked.run();
            break;
        case "redefine":
            byte[] bytes = replace(bytesOf("Traced$Version"), "code-1", words[1]);
            instrumentation.redefineClasses(new ClassDefinition(Version.class, bytes));
            break;
        case "retransform":
            instrumentation.retransformClasses(Version.class);
            break;
        case "version":
            return Version.get();
        case "enter":
            waiter = new Thread(() -> {
                try {
                    Store.await();
                } catch (InterruptedException e) {
                }
            });
            waiter.start();
            entered.await();
            break;
        case "leave":
            released.countDown();
            waiter.join();
            break;
        default:
            throw new IllegalArgumentException(words[0]);
        }
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.HOURS);
        return "done";
    }

    /** Answers once the heap is full, and frees it at the next line. */
    static String fillHeap() throws Exception {
        FileOutputStream out = new FileOutputStream(FileDescriptor.out);
        FileInputStream in = new FileInputStream(FileDescriptor.in);
        byte[] done = "done\n".getBytes(), line = new byte[1];
        out.write(done, 0, 0);
        in.read(line, 0, 0);
        new OutOfMemoryError();
        for (int size = 1 << 16; size > 0; size /= 2) {
            try {
                for (;;) {
                    Object[] link = new Object[size];
                    link[0] = ballast;
                    ballast = link;
                }
            } catch (OutOfMemoryError full) {
            }
        }
        out.write(done, 0, done.length);
        in.read(line, 0, 1);
        ballast = null;
        return "done";
    }

    public static void main(String[] arguments) throws Exception {
        new Store();
        Class.forName("Traced$Unlinked", false, Traced.class.getClassLoader());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;)
            System.out.println(line.equals("fill") ? fillHeap() : obey(line.split(" ")));
    }
}
