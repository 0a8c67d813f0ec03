import java.util.ArrayList;

/** Some of its methods need what the interpreter lacks. */
class Partly {
    static String name = "set by the initializer";
    static int counter;

    static int pure(int n) { return n + 1; }
    static int counts() { return ++counter; }
    static int allocates() { return new ArrayList<Integer>().size(); }
    static int measures() { return "text".length(); }
    static int rarely(int n) { return n == 7 ? middle() : n; }
    static int middle() { return allocates(); }
    static int nests() { return (new int[2][2])[0][0]; }
    static double sine() { return Math.sin(1); }
    static void prints() { System.out.println(1); }
    static synchronized void locks() {}
    static native void outside();
    static int takes(String text) { return 0; }
    int instance() { return 0; }

    static int catches(int n) {
        try {
            return 1 / n;
        } catch (ArithmeticException e) {
            return 0;
        }
    }
}

class Parent {
    static { Child.inherited = 5; }
}

class Child extends Parent {
    static final int[] TABLE = {7};
    static int inherited;

    static int reads() { return inherited; }
    static int looksUp() { return TABLE[0]; }
}

interface Contract {
    int SET = Signer.signed = 9;

    default void act() {}
}

class Signer implements Cloneable, Contract {
    static int signed;

    static int reads() { return signed; }
}
