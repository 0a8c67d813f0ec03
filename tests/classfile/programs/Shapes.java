/** The shapes of code that javac writes. Each public method is a case, which Cases runs. */
public class Shapes {
    static final Object LOCK = new Object();

    static class Base {
        Base(int divisor) { divisor = 1 / divisor; }
        Base(int unused, Base other) {}
    }

    static class Derived extends Base {
        Derived(int step) {
            super(step == 1 ? 1 / (step - 1) : step - 2);
            if (step == 3) throw new IllegalStateException();
        }

        Derived(float step) {
            this(0, new Base(step > 0 ? 1 : 0));
            throw new IllegalStateException();
        }

        Derived(double step) {
            super(0, new Base(1));
            throw new IllegalStateException();
        }

        Derived(int unused, Base other) { super(0, other); }
    }

    interface Defaults {
        default char letter() { return 'a'; }
        static boolean yes() { return true; }
    }

    double parameters(int a, long b, double c, String d, float e) {
        while (a > 0) a--; // a branch to the first instruction
        return b + c + e;
    }

    static long factorial(long n) { return n < 2 ? 1 : n * factorial(n - 1); }

    static int table(int key) {
        switch (key) {
            case 0: return 10;
            case 1: return 11;
            case 2: switch (key * 1000) { case 5: return 5; case 2000: return 12; default: return 0; }
            default: return -1;
        }
    }

    static float caught(int divisor) {
        try {
            return 1 / divisor;
        } catch (ArithmeticException e) {
            return -1;
        } finally {
            if (divisor == 2) throw new IllegalStateException();
        }
    }

    static synchronized int locked(int divisor) {
        synchronized (LOCK) {
            for (int i = 0; i < 2; i++) if (i == divisor - 1) return i;
            return 1 / divisor;
        }
    }

    static String uninitialized(boolean which) {
        if (which) return "early";
        return new String(which ? "a" : "b");
    }

    static int scopes(String parameter, int step) {
        if (step == 0) return parameter.length();
        { java.util.List<String> first = null; if (step == 1) return first.size(); }
        String second = null;
        return second.length();
    }

    public static void everyParameter() { new Shapes().parameters(3, 1L << 40, 0.5, "text", 2); }
    public static void recursion() { factorial(3); }
    public static void switches() { for (int key = 0; key < 4; key++) table(key); }
    public static void handlers() { for (int divisor = 0; divisor < 3; divisor++) caught(divisor); }
    public static void monitors() { locked(2); locked(0); }
    public static void newAcrossBranch() { uninitialized(false); }
    public static void interfaces() { new Defaults() {}.letter(); Defaults.yes(); }
    public static void throwBeforeSuper() { new Derived(1); }
    public static void throwInSuper() { new Derived(2); }
    public static void throwAfterSuper() { new Derived(3); }
    public static void throwInArgumentOfThis() { new Derived(0f); }
    public static void throwAfterNestedSuper() { new Derived(0.0); }
    public static void nullParameter() { scopes(null, 0); }
    public static void nullInFirstScope() { scopes(null, 1); }
    public static void nullInSecondScope() { scopes(null, 2); }
}
