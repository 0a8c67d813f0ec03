// run: afterSteps 300
// run: sameArray
// run: 𝑥größe
class Statics implements Cloneable {
    static final long CONSTANT = 1L << 40;
    static boolean flag = true;
    static byte tiny = 100;
    static char letter = 65500;
    static short small = 32700;
    static int whole;
    static long big = CONSTANT;
    static float single = 0.1f;
    static double wide;
    static int[] squares = new int[5], unset;

    static {
        for (int i = 0; i < squares.length; i++)
            wide += squares[i] = square(i);
    }

    static void check() {
        assert whole >= 0;
    }

    static int 𝑥größe() {
        return whole;
    }

    static int square(int n) {
        whole++;
        return n * n;
    }

    static double[] afterSteps(int steps) {
        for (int i = 0; i < steps; i++) {
            flag ^= i % 7 == 0;
            whole += tiny++ + letter++ + small++;
            wide += big-- * (single *= 1.01f);
        }
        return new double[] {flag ? 1 : 0, tiny, letter, small, whole, big, single, wide};
    }

    static boolean[] sameArray() {
        int[] other = squares;
        return new boolean[] {other == squares, other != squares, other == unset, other != unset,
                              unset == null, unset != null, other == null, other != null};
    }
}
