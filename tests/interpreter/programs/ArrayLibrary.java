import java.util.Arrays;

// run: overlapping
// run: booleans true
// run: bytes -7
// run: chars ÿ
// run: shorts -300
// run: ints -70000
// run: longs -5000000000
// run: floats -1.5
// run: doubles 1e-9
class ArrayLibrary {
    static int[] overlapping() {
        int[] a = new int[300];
        for (int i = 0; i < a.length; i++)
            a[i] = i;
        System.arraycopy(a, 0, a, 3, 200);
        System.arraycopy(a, 101, a, 100, 199);
        System.arraycopy(a, 300, a, 300, 0);
        return a;
    }

    static boolean[] booleans(boolean value) {
        boolean[] full = new boolean[5], part = new boolean[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static byte[] bytes(byte value) {
        byte[] full = new byte[5], part = new byte[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static char[] chars(char value) {
        char[] full = new char[5], part = new char[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static short[] shorts(short value) {
        short[] full = new short[5], part = new short[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static int[] ints(int value) {
        int[] full = new int[5], part = new int[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static long[] longs(long value) {
        long[] full = new long[5], part = new long[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static float[] floats(float value) {
        float[] full = new float[5], part = new float[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }

    static double[] doubles(double value) {
        double[] full = new double[5], part = new double[80];
        Arrays.fill(full, value);
        Arrays.fill(part, 9, 76, value);
        System.arraycopy(full, 1, part, 2, 3);
        part[79] = part[2];
        return part;
    }
}
