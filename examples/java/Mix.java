import java.util.Arrays;

/**
 * Four kinds of work side by side, for a flame graph with a tower for each:
 *
 * <pre>
 * javac -d . Mix.java
 * stubscope record -o mix.html -- stubscope exec Mix.class run 20
 * </pre>
 */
public class Mix {
    static boolean[] composite = new boolean[400_000];
    static int[] numbers = new int[20_000];
    static int[] spare = new int[numbers.length];
    static long seed = 1;

    static long run(int rounds) {
        long checksum = 0;
        for (int round = 0; round < rounds; round++)
            checksum += fib(26) + countPrimes() + median() + mandelbrot(96);
        return checksum;
    }

    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static int countPrimes() {
        Arrays.fill(composite, false);
        int count = 0;
        for (int n = 2; n < composite.length; n++) {
            if (!composite[n]) {
                count++;
                strikeMultiples(n);
            }
        }
        return count;
    }

    static void strikeMultiples(int prime) {
        for (int n = 2 * prime; n < composite.length; n += prime)
            composite[n] = true;
    }

    static int random() {
        seed = seed * 6364136223846793005L + 1442695040888963407L;
        return (int) (seed >>> 44);
    }

    static int median() {
        for (int i = 0; i < numbers.length; i++)
            numbers[i] = random();
        sort(0, numbers.length);
        return numbers[numbers.length / 2];
    }

    static void sort(int from, int to) {
        if (to - from < 2)
            return;
        int middle = (from + to) >>> 1;
        sort(from, middle);
        sort(middle, to);
        merge(from, middle, to);
    }

    static void merge(int from, int middle, int to) {
        System.arraycopy(numbers, from, spare, from, to - from);
        for (int left = from, right = middle, next = from; next < to; next++) {
            boolean takeLeft = right == to || left < middle && spare[left] <= spare[right];
            numbers[next] = spare[takeLeft ? left++ : right++];
        }
    }

    static int mandelbrot(int size) {
        int steps = 0;
        for (int row = 0; row < size; row++)
            for (int column = 0; column < size; column++)
                steps += escapeTime(3.0 * column / size - 2, 2.0 * row / size - 1);
        return steps;
    }

    static int escapeTime(double real, double imaginary) {
        double x = 0, y = 0;
        int step = 0;
        for (; step < 64 && x * x + y * y <= 4; step++) {
            double nextX = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = nextX;
        }
        return step;
    }
}
