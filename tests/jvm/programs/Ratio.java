import java.lang.management.ManagementFactory;

/** Works three times as long in one method as in another. With a second argument, it then waits for
 *  the end of its input. Last, it prints the JVM's arguments. */
public class Ratio {
    static long sink;

    static long spin(long x) {
        for (int i = 0; i < 20_000; i++)
            x = x * 31 + (x >>> 7);
        return x;
    }

    static void three() {
        sink = spin(spin(spin(sink)));
    }

    static void one() {
        sink = spin(sink);
    }

    /** It ends before any agent is attached. */
    static void first() {
        for (int i = 0; i < 200; i++)
            sink = spin(sink);
    }

    public static void main(String[] arguments) throws Exception {
        first();
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            three();
            one();
        }
        if (arguments.length > 1)
            System.in.read();
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
    }
}
