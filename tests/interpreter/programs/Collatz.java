// run: longest 5000
class Collatz {
    static long[] longest(long limit) {
        long best = 0, bestSteps = -1;
        for (long start = 1; start < limit; start++) {
            long steps = 0;
            for (long n = start; n != 1; steps++)
                n = n % 2 == 0 ? n / 2 : 3 * n + 1;
            if (steps > bestSteps) {
                best = start;
                bestSteps = steps;
            }
        }
        return new long[] {best, bestSteps};
    }
}
