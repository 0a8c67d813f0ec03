import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.zip.CRC32;

/** Obeys "WHAT COUNT" on four threads, and answers each line with "ok". For "warm", they take turns. */
public class Calls {
    static final Calls instance = new Calls();
    static final byte[] bytes = new byte[100];
    static long sink;
    int field;

    // JDK 8 leaves a method of under 15 bytes at tier 1. One without a branch has nothing to
    // profile, and may reach tier 4 long before its threshold.
    static int shared(int n) {
        return n % 2 == 0 ? (n * 31 + 17) * (n + 19) : n;
    }

    int own(int n) {
        return n % 2 == 0 ? (n + field) * (n - field) : n;
    }

    static void repeat(String what, int count) {
        CRC32 checksum = new CRC32();
        for (int i = 0; i < count; i++) {
            if (what.equals("checksum"))
                checksum.update(bytes);
            else
                sink += shared(i) + instance.own(i);
        }
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ok");
        for (String line; (line = input.readLine()) != null; System.out.println("ok")) {
            String[] words = line.split(" ");
            Thread[] threads = new Thread[4];
            for (int i = 0; i < threads.length; i++) {
                threads[i] = new Thread(() -> repeat(words[0], Integer.parseInt(words[1])));
                threads[i].start();
                if (words[0].equals("warm"))
                    threads[i].join();
            }
            for (Thread thread : threads)
                thread.join();
        }
    }
}
