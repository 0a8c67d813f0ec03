import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.IntUnaryOperator;

/** The benchmark's methods. On a JVM, main prints the result and the microseconds of one call. */
public class Work {
    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static int loop(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                sum += i * j ^ j;
        return sum;
    }

    static int sieve(int limit) {
        boolean[] composite = new boolean[limit + 1];
        int count = 0;
        for (int n = 2; n <= limit; n++) {
            if (composite[n])
                continue;
            count++;
            for (int multiple = n + n; multiple <= limit; multiple += n)
                composite[multiple] = true;
        }
        return count;
    }

    public static void main(String[] args) {
        IntUnaryOperator method = switch (args[0]) {
            case "fib" -> Work::fib;
            case "loop" -> Work::loop;
            default -> Work::sieve;
        };
        int argument = Integer.parseInt(args[1]);
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        int result = method.applyAsInt(argument);
        long microseconds = (threads.getCurrentThreadCpuTime() - start) / 1000;
        System.out.println(result + " " + microseconds);
    }
}
