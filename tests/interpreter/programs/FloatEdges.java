// run: all
class FloatEdges {
    static final float[] EDGES = {
        0f, -0f, 1f, -1f, 2f, 0.1f, -5.5f, 16777216f, 1e-3f, 1e7f, Float.MIN_VALUE,
        Float.MIN_NORMAL, Float.MAX_VALUE, -Float.MAX_VALUE, 1f / 0, -1f / 0, Float.NaN
    };

    static int relations(float a, float b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0)
            | (a > b ? 16 : 0) | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a > b) ? 128 : 0);
    }

    static float[] all() {
        float[] out = new float[EDGES.length * EDGES.length * 10];
        int next = 0;
        for (float a : EDGES) {
            for (float b : EDGES) {
                out[next++] = a + b;
                out[next++] = a - b;
                out[next++] = a * b;
                out[next++] = -a;
                out[next++] = relations(a, b);
                out[next++] = Math.abs(a);
                out[next++] = Math.min(a, b);
                out[next++] = Math.max(a, b);
                out[next++] = a / b;
                out[next++] = a % b;
            }
        }
        return out;
    }
}
