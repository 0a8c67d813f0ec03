// run: mixed true -128 é -32768 7 9223372036854775807 1.5 -2.25
// run: narrowByte 200
// run: narrowChar 8364
// run: narrowShort 40000
// run: nothing
// run: orNull false
// run: orNull true
// run: twice(I)I 21
// run: twice(D)D NaN
// run: twice 3 4
// run: longs 1 -2
// run: floats 1 2 3 4
// run: doubles 1 2
// run: shifted 1 2 3
// run: arrays [1] [2] null []
class Signatures {
    static double mixed(boolean z, byte b, char c, short s, int i, long j, float f, double d) {
        return (z ? b : -b) + c * 3 + s * 5 + i * 7 + j / 1e15 + f * 11 + d * 13;
    }

    static byte narrowByte(int n) { return (byte) n; }
    static char narrowChar(int n) { return (char) n; }
    static short narrowShort(int n) { return (short) n; }
    static void nothing() { twice(1); twice(1.0); }
    static long[] orNull(boolean some) { return some ? new long[2] : null; }
    static int twice(int n) { return 2 * n; }
    static double twice(double n) { return 2 * n; }
    static int twice(int a, int b) { a = twice(a); return a - twice(b); }

    // Each of these loads and stores its type in the first four locals.
    static long longs(long a, long b) { a += b; b -= a; return a * b; }
    static double doubles(double a, double b) { a += b; b -= a; return a * b; }
    static double shifted(int i, long a, long b) { a += b; b -= a; return a * b + shifted(a, b); }
    static double shifted(long a, long b) { return odd(0, a, b); }
    static double odd(int i, double a, double b) { a += b; b -= a; return a * b; }

    static float floats(float a, float b, float c, float d) {
        a += b; b *= c; c -= d; d /= a;
        return a + b * c - d;
    }

    static int[] arrays(int[] a, int[] b, int[] c, int[] d) {
        c = a; a = b; b = d; d = c;
        Object either = a.length > 0 ? a : new long[1];
        System.arraycopy(either, 0, d, 0, 1);
        return b.length == 0 ? d : null;
    }
}
