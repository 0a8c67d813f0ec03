// run: toIntegers
// run: toFloats
// run: toDoubles
class Conversions {
    static final double[] REALS = {
        0.0, -0.0, 0.99, -0.99, 2.5, -2.5, 200.7, 70000.1, 0x1p31, 0x1p31 - 1, -0x1p31, -0x1p31 - 1,
        0x1p63, 0x1p63 - 1024, -0x1p63, 1e19, -1e19, 1e39, 1e-46, 1.0 / 0, -1.0 / 0, Double.NaN
    };
    static final long[] WHOLES = {
        0, -1, 128, 255, 32768, 65536, 16777217, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 31,
        (1L << 53) + 1, (1L << 60) + (1L << 36) + 1, Long.MAX_VALUE, Long.MIN_VALUE
    };

    static long[] toIntegers() {
        long[] out = new long[4 * (REALS.length + WHOLES.length)];
        int next = 0;
        for (double real : REALS) {
            out[next++] = (int) real;
            out[next++] = (long) real;
            out[next++] = (int) (float) real;
            out[next++] = (long) (float) real;
        }
        for (long whole : WHOLES) {
            out[next++] = (int) whole;
            out[next++] = (short) whole;
            out[next++] = (char) whole;
            out[next++] = (byte) whole;
        }
        return out;
    }

    static float[] toFloats() {
        float[] out = new float[REALS.length + 2 * WHOLES.length];
        int next = 0;
        for (double real : REALS)
            out[next++] = (float) real;
        for (long whole : WHOLES) {
            out[next++] = whole;
            out[next++] = (int) whole;
        }
        return out;
    }

    static double[] toDoubles() {
        double[] out = new double[REALS.length + 2 * WHOLES.length];
        int next = 0;
        for (double real : REALS)
            out[next++] = (float) real;
        for (long whole : WHOLES) {
            out[next++] = whole;
            out[next++] = (int) whole;
        }
        return out;
    }
}
