import java.security.MessageDigest;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32;

/** A pretend backup, whose time goes to compiled methods, the JVM's stubs and its interpreter. */
public class Backup {
    static final int BLOCK = 1 << 16;
    static final byte[] disk = new byte[512 * BLOCK], block = new byte[BLOCK];
    static final Map<String, Integer> sizes = new HashMap<>();
    static final String[] paths = new String[20_000];
    static final CRC32 crc = new CRC32();
    static long total;

    static void read(int number) {
        for (int i = 0; i < 10; i++)
            System.arraycopy(disk, (number * 10 + i) % 512 * BLOCK, block, 0, BLOCK);
    }

    static void sign(MessageDigest sha) {
        crc.update(block);
        total += sha.digest(block)[0];
    }

    static void index(int number) {
        for (int i = 0; i < 5000; i++)
            total += sizes.get(paths[(number + i * 7919) % paths.length]);
    }

    // The demo keeps this one from the compiler.
    static void plan(int number) {
        for (int i = 1; i < 3500; i++)
            total += number % i * block[i];
    }

    public static void main(String[] arguments) throws Exception {
        MessageDigest sha = MessageDigest.getInstance("SHA-256");
        for (int i = 0; i < paths.length; i++)
            sizes.put(paths[i] = Integer.toString(i), i);
        for (int number = 0; number < 15_000; number++) {
            plan(number);
            read(number);
            sign(sha);
            index(number);
        }
    }
}
