import java.lang.management.ManagementFactory;

/** Overloads, a lambda, and threads whose names differ only behind the kernel's 15 bytes. */
public class Namesakes {
    static final long SPIN_NS = 50_000_000;
    static volatile long sink;

    static long mix(int value) {
        for (int i = 0; i < 999; i++) value = value * 31 + i;
        return value;
    }

    static long mix(long value, String[] unused) {
        for (int i = 0; i < 999; i++) value = value * 31 + i;
        return value;
    }

    static long date(java.util.Date unused) {
        return mix((int) sink); // calls mix(int)
    }

    static long date(java.sql.Date unused) {
        return mix(sink, null);
    }

    static long used() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    // In one method, a compiler could share code between the two loops.
    static void first() {
        for (long end = used() + SPIN_NS; used() < end; )
            for (int i = 0; i < 500; i++) sink = date((java.util.Date) null);
    }

    static void second() {
        for (long end = used() + SPIN_NS; used() < end; )
            for (int i = 0; i < 500; i++) sink = date((java.sql.Date) null);
    }

    public static void main(String[] arguments) throws Exception {
        Thread[] pool = new Thread[2];
        java.util.concurrent.Semaphore go = new java.util.concurrent.Semaphore(0);
        Runnable work = () -> {
            go.acquireUninterruptibly();
            first();
            Thread.currentThread().setName("long-named-worker-\u00e9\ud83d\ude00-renamed");
            second();
        };
        for (int i = 0; i < pool.length; i++) pool[i] = new Thread(work, "long-named-worker-" + i);
        pool[0].start();
        System.out.println("ready");
        System.in.read();
        pool[1].start();
        go.release(pool.length);
        for (Thread thread : pool) thread.join();
    }
}
