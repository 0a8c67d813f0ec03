// run: all
class IntEdges {
    static final int[] EDGES = {
        0, 1, -1, 2, 3, 4, 5, -7, 31, 32, 33, 127, -128, 128, 32767, -32768, 65535, 65536,
        Integer.MAX_VALUE, Integer.MIN_VALUE, Integer.MIN_VALUE + 1
    };

    static int relations(int a, int b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0)
            | (a > b ? 16 : 0) | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a > b) ? 128 : 0);
    }

    static int[] all() {
        int[] out = new int[EDGES.length * EDGES.length * 18];
        int next = 0;
        for (int a : EDGES) {
            for (int b : EDGES) {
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
                out[next++] = signs(a);
                out[next++] = (b += 127) + (b -= 128) + (b += 32767) + (b -= 32768);
            }
        }
        return out;
    }

    static int signs(int a) {
        return (a == 0 ? 1 : 0) | (a != 0 ? 2 : 0) | (a < 0 ? 4 : 0) | (a <= 0 ? 8 : 0)
            | (a > 0 ? 16 : 0) | (a >= 0 ? 32 : 0);
    }
}
