// run: all
class LongEdges {
    static final long[] EDGES = {
        0, 1, -1, 2, -7, 32, 63, 64, 65, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 32,
        0xffffffffL, Long.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE + 1
    };

    static int relations(long a, long b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0)
            | (a > b ? 16 : 0) | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a > b) ? 128 : 0);
    }

    static long[] all() {
        long[] out = new long[EDGES.length * EDGES.length * 16];
        int next = 0;
        for (long a : EDGES) {
            for (long b : EDGES) {
                out[next++] = a + b;
                out[next++] = a - b;
                out[next++] = a * b;
                out[next++] = -a;
                out[next++] = relations(a, b);
                out[next++] = Math.abs(a);
                out[next++] = Math.min(a, b);
                out[next++] = Math.max(a, b);
                out[next++] = b == 0 ? 0 : a / b;
                out[next++] = b == 0 ? 0 : a % b;
                out[next++] = a & b;
                out[next++] = a | b;
                out[next++] = a ^ b;
                out[next++] = a << b;
                out[next++] = a >> b;
                out[next++] = a >>> b;
            }
        }
        return out;
    }
}
