// run: count 0
// run: count 100000
// run: primes 60
class Sieve {
    static boolean[] composites(int limit) {
        boolean[] composite = new boolean[limit + 1];
        for (int n = 2; (long) n * n <= limit; n++)
            for (int multiple = n * n; !composite[n] && multiple <= limit; multiple += n)
                composite[multiple] = true;
        return composite;
    }

    static int count(int limit) {
        boolean[] composite = composites(limit);
        int count = 0;
        for (int n = 2; n <= limit; n++)
            count += composite[n] ? 0 : 1;
        return count;
    }

    static int[] primes(int limit) {
        boolean[] composite = composites(limit);
        int[] primes = new int[count(limit)];
        for (int n = 2, next = 0; n <= limit; n++)
            if (!composite[n])
                primes[next++] = n;
        return primes;
    }
}
