import java.lang.management.ManagementFactory;
import java.util.Scanner;
import java.util.stream.IntStream;

/** For each line "THREADS CALLS", prints the threads' processor time for a call of work. */
public class Calls {
    static volatile long sink;

    static long work(long state, int step) { return state * 31 + step; }

    static long batch(long state) {
        for (int step = 0; step < 1000; step++) state = work(state, step);
        return state;
    }

    static double nanosecondsACall(long calls) {
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime(), state = sink;
        for (long done = 0; done < calls; done += 1000) state = batch(state);
        sink = state;
        return (double) (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start) / calls;
    }

    public static void main(String[] arguments) {
        for (Scanner input = new Scanner(System.in); input.hasNext(); ) {
            int threads = input.nextInt();
            long calls = input.nextLong();
            System.out.println(IntStream.range(0, threads).parallel()
                    .mapToDouble(unused -> nanosecondsACall(calls)).average().getAsDouble());
        }
    }
}
