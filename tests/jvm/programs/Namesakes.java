import java.lang.management.ManagementFactory;

/** Overloads, a lambda, and threads whose names differ only behind the kernel's 15 bytes. */
public class Namesakes {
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

    static void spin(boolean first) {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 40_000_000;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 500; i++) sink = first ? date((java.util.Date) null) : date(null);
    }

    public static void main(String[] arguments) throws Exception {
        Thread[] pool = new Thread[2];
        java.util.concurrent.Semaphore go = new java.util.concurrent.Semaphore(0);
        Runnable work = () -> {
            go.acquireUninterruptibly();
            spin(true);
            Thread.currentThread().setName("long-named-worker-\u00e9\ud83d\ude00-renamed");
            spin(false);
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
