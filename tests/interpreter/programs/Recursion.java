// run: ackermann 2 300
// run: isEven 5001
// run: factorial 25
class Recursion {
    static int ackermann(int m, int n) {
        return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
    }

    static boolean isEven(int n) {
        return n == 0 || isOdd(n - 1);
    }

    static boolean isOdd(int n) {
        return n != 0 && isEven(n - 1);
    }

    static long factorial(long n) {
        return n <= 1 ? 1 : n * factorial(n - 1);
    }
}
