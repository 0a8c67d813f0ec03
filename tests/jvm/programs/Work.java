import java.security.MessageDigest;
import java.util.zip.CRC32;

/** Copies arrays, computes CRC32 and SHA-256, interprets, and runs inlined methods. */
public class Work {
    static final byte[] from = new byte[1 << 16], to = new byte[1 << 16];
    static long sink;

    static void copy(int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static void checksum(int length) {
        CRC32 crc = new CRC32();
        crc.update(from, 0, length);
        sink += crc.getValue();
    }

    static long inner(long x) {
        return (x ^ x >>> 29) * 0x9e3779b97f4a7c15L; // the line of inner
    }

    static long middle(long x) {
        return inner(inner(x) + 1);
    }

    static void outer(int count) {
        long x = sink;
        for (int i = 0; i < count; i++)
            x = middle(x);
        sink = x;
    }

    static void repeat(int times, Runnable step) {
        for (int i = 0; i < times; i++)
            step.run();
    }

    public static void main(String[] arguments) throws Exception {
        int scale = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 6;
        MessageDigest sha = MessageDigest.getInstance("SHA-256");
        repeat(scale * 80_000, () -> copy(from.length));
        repeat(scale * 30_000, () -> checksum(from.length));
        repeat(scale * 30_000, () -> sha.update(from, 0, 4096));
        repeat(scale * 100, () -> sink += Huge.add(100_000));
        repeat(scale * 30_000, () -> outer(1000));
    }
}
