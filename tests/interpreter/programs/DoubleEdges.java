// run: all
class DoubleEdges {
    static final double[] EDGES = {
        0.0, -0.0, 1.0, -1.0, 3.0, 0.1, -5.5, 0x1p53, 1e-3, 1e7, 2e23, Double.MIN_VALUE,
        Double.MIN_NORMAL, Double.MAX_VALUE, -Double.MAX_VALUE, 1.0 / 0, -1.0 / 0, Double.NaN
    };

    static int relations(double a, double b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0)
            | (a > b ? 16 : 0) | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a > b) ? 128 : 0);
    }

    static double[] all() {
        double[] out = new double[EDGES.length * EDGES.length * 11];
        int next = 0;
        for (double a : EDGES) {
            for (double b : EDGES) {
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
                out[next++] = Math.sqrt(a);
            }
        }
        return out;
    }
}
