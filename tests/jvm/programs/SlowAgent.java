import java.lang.management.ManagementFactory;

/** A Java agent that works, and then holds up the JVM's start for longer than any event is late. */
public class SlowAgent {
    public static void premain(String options) throws Exception {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 50_000_000;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end)
            Work.outer(10_000);
        Thread.sleep(1100);
    }

    public static void main(String[] arguments) {}
}
