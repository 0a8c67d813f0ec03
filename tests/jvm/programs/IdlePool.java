import java.util.concurrent.CountDownLatch;

/** Has 200 threads that are parked and one that wants a monitor, until its input ends. */
public class IdlePool {
    static final Object MONITOR = new Object();

    static void awaitWork(CountDownLatch started) {
        started.countDown();
        while (true) java.util.concurrent.locks.LockSupport.park();
    }

    static void enterMonitor() {
        synchronized (MONITOR) {}
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        CountDownLatch started = new CountDownLatch(200);
        for (int i = 0; i < 200; i++) start("idle", () -> awaitWork(started));
        started.await();
        synchronized (MONITOR) {
            Thread locked = start("locked", IdlePool::enterMonitor);
            while (locked.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            System.out.println("ready");
            System.in.read();
        }
    }
}
