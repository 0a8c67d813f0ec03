import java.util.Random;
import java.util.zip.CRC32;

/** HotSpot's side of routines.c: the same sizes, placements and output. */
public class Routines {
    static final int ARENA = 4 << 20, PLACEMENTS = 16, ROUNDS = 12;
    static final int BYTES_PER_TIMING = 4 << 20, MOST_CALLS = 20000;
    static final int[] COPY_SIZES = {8, 64, 512, 4096, 65536, 1 << 20};
    static final int[] CRC_SIZES = {4096, 65536, 1 << 20};
    static final CRC32 checksum = new CRC32();

    interface Work {
        void run(byte[] arena, int from, int to, int size, int calls);
    }

    static void copy(byte[] arena, int from, int to, int size, int calls) {
        for (int i = 0; i < calls; i++)
            System.arraycopy(arena, from, arena, to, size);
    }

    static void crc(byte[] arena, int from, int to, int size, int calls) {
        for (int i = 0; i < calls; i++)
            checksum.update(arena, from, size);
        arena[to] = (byte) checksum.getValue();
    }

    static void measure(String name, Work work, byte[] arena, int size) {
        // With -Xbatch, these calls end in C2's code.
        for (int i = 0; i < 20000; i++)
            work.run(arena, 0, ARENA / 2, Math.min(size, 4096), 10);
        int calls = Math.min(BYTES_PER_TIMING / size, MOST_CALLS);
        double sum = 0;
        for (int placement = 0; placement < PLACEMENTS; placement++) {
            int from = placement % 8 * 8;
            int to = from + ARENA / 2 + 2048 + placement / 8 * 24;
            long best = Long.MAX_VALUE;
            for (int round = 0; round < ROUNDS; round++) {
                long start = System.nanoTime();
                work.run(arena, from, to, size, calls);
                best = Math.min(best, System.nanoTime() - start);
            }
            sum += (double) best / calls;
        }
        int version = Runtime.version().feature();
        System.out.println("hotspot-" + version + " " + name + " " + size + " " + sum / PLACEMENTS);
    }

    public static void main(String[] arguments) {
        byte[] arena = new byte[ARENA];
        new Random(1).nextBytes(arena);
        for (int size : COPY_SIZES)
            measure("copy", Routines::copy, arena, size);
        for (int size : CRC_SIZES)
            measure("crc32", Routines::crc, arena, size);
    }
}
