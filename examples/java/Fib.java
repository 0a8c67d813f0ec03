/**
 * Recursion, for a flame graph in which methods call methods and bytecodes:
 *
 * <pre>
 * javac -d . Fib.java
 * stubscope record -o fib.html -- stubscope exec Fib.class fib 38
 * </pre>
 */
public class Fib {
    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }
}
