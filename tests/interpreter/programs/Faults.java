import java.util.Arrays;

// run: divide 0
// run: remainder 0
// run: divideLong 0
// run: remainderLong 0
// run: load 3
// run: load -1
// run: store 2147483647
// run: store -2147483648
// run: length null
// run: loadFrom null
// run: storeInto null
// run: make -1
// run: make 2147483647
// run: forever 0
// run: roomy 0
// run: copy -1 0 1
// run: copy 0 -1 1
// run: copy 0 0 -1
// run: copy 3 0 2
// run: copy 0 5 2
// run: copy 1 1 2147483647
// run: copy 5 0 0
// run: copyAcross
// run: copyInto null
// run: fill 3 2
// run: fill -1 2
// run: fill 0 5
// run: fillAll null
class Faults {
    static int divide(int by) { return 1 + quotient(7, by); }
    static int quotient(int n, int by) {
        long padding = 3;
        return (int) padding
            + n / by;
    }

    static int remainder(int by) { return 7 % by; }
    static long divideLong(long by) { return 7 / by; }
    static long remainderLong(long by) { return 7 % by; }
    static double load(int index) { return (new double[3])[index]; }
    static void store(int index) { (new byte[3])[index] = 1; }
    static int length(int[] a) { return a.length; }
    static long loadFrom(long[] a) { return a[0]; }
    static void storeInto(float[] a) { a[0] = 1; }
    static int make(int length) { return new long[length].length; }
    static int forever(int n) { return forever(n + 1) + 1; }
    static long roomy(long n) { long a = n, b = a, c = b, d = c, e = d; return a + roomy(e); }

    static void copy(int from, int to, int count) {
        System.arraycopy(new int[4], from, new int[6], to, count);
    }

    static void copyAcross() { System.arraycopy(new int[1], 0, new float[1], 0, 1); }
    static void copyInto(int[] a) { System.arraycopy(new int[1], 0, a, 0, 0); }
    static void fill(int from, int to) { Arrays.fill(new long[4], from, to, 1); }
    static void fillAll(char[] a) { Arrays.fill(a, 'x'); }
}
