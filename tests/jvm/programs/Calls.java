import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.security.MessageDigest;

/**
 * Calls of every kind, in a call graph that test_stacks.py knows. It prints "ready", reads a line,
 * and then works for as many milliseconds of processor time as its argument says.
 */
class Calls {
    static volatile long sink;

    static long leaf(long x) {
        for (int i = 0; i < 20; i++) x = x * 31 + (x >>> 7);
        return x;
    }

    interface Step { long take(long x); }
    static class Up implements Step { public long take(long x) { return x + 1; } }
    static class Down implements Step { public long take(long x) { return x - 1; } }
    static class Twice implements Step { public long take(long x) { return leaf(x) * 2; } }
    static final Step[] STEPS = {new Up(), new Down(), new Twice()};

    static long dispatch(long x) {
        for (int i = 0; i < 300; i++) x = STEPS[i % 3].take(x);
        return x;
    }

    /** Some of its arguments are on the stack, which the adapters rearrange. */
    static long wide(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return leaf(a + b + c + d + e + f + g + h + i);
    }

    static long interpreted(long x, long b, long c, long d, long e, long f, long g, long h) {
        return wide(x, b, c, d, e, f, g, h, x);
    }

    static long adapt(long x) {
        for (int i = 0; i < 60; i++) x = interpreted(x, 1, 2, 3, 4, 5, 6, 7);
        return x;
    }

    static final RuntimeException PROBLEM = new RuntimeException();

    static long fail(long x) {
        if (leaf(x) != 0) throw PROBLEM;
        return x;
    }

    static long recover(long x) {
        for (int i = 0; i < 40; i++) {
            try {
                x = fail(x);
            } catch (RuntimeException expected) {
                x++;
            }
        }
        return x;
    }

    static final byte[] BYTES = new byte[256];
    static String text = new String(new char[4000]).replace('\0', 'a') + "needle";
    static String needle = "needle";
    static MessageDigest sha512;

    /** On x86-64, both align sp and keep the old one only in the stack. */
    static long intrinsics(long x) {
        sha512.update(BYTES);
        return x + text.indexOf(needle);
    }

    /** Calls `up` through JNI. */
    static native long down(long x);

    static long up(long x) { return dispatch(x); }

    static MethodHandle handle;

    static long target(long x) { return leaf(x); }

    static long throughHandle(long x) throws Throwable {
        for (int i = 0; i < 60; i++) x = (long) handle.invokeExact(x);
        return x;
    }

    static long round(long x) throws Throwable {
        return throughHandle(down(intrinsics(recover(adapt(dispatch(x))))));
    }

    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    static void repeat(long milliseconds) throws Throwable {
        long end = THREADS.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
        while (THREADS.getCurrentThreadCpuTime() < end) sink = round(sink);
    }

    static class Base { long value() { return 1; } }
    static class Late extends Base { long value() { return 2; } }
    static Base base = new Base();

    /** Loading a second subclass deoptimizes the caller, whose frame stays while this works. */
    static void invalidate(long milliseconds) throws Throwable {
        if (milliseconds == 0) return;
        Class.forName("Calls$Late");
        repeat(milliseconds);
    }

    static long victim(long milliseconds) throws Throwable {
        invalidate(milliseconds);
        return base.value();
    }

    public static void main(String[] arguments) throws Throwable {
        System.loadLibrary("jvm_calls");
        sha512 = MessageDigest.getInstance("SHA-512");
        MethodType type = MethodType.methodType(long.class, long.class);
        handle = MethodHandles.lookup().findStatic(Calls.class, "target", type);
        for (int i = 0; i < 30_000; i++) sink = victim(0);
        System.out.println("ready");
        System.in.read();
        long milliseconds = Long.parseLong(arguments[0]);
        repeat(milliseconds / 2);
        victim(milliseconds / 2);
    }
}
