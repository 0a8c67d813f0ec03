import java.lang.reflect.Method;

/** A virtual thread that yields from a deep stack, so that it is thawed a few frames at a time. */
class Parking implements Runnable {
    static volatile long sink;

    static long work(long x) {
        for (int i = 0; i < 200_000; i++) x = x * 31 + (x >>> 7);
        return x;
    }

    static long descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        Thread.yield();
        return work(sink);
    }

    public void run() {
        for (long end = System.nanoTime() + 500_000_000; System.nanoTime() < end; )
            sink = descend(300);
    }

    public static void main(String[] arguments) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread) start.invoke(null, new Parking())).join();
    }
}
