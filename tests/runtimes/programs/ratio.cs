// Heavy does three times the work of Light. Runs for the seconds of processor time given.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Ratio {
    [DllImport("libc")]
    static extern long clock();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Heavy(long total, int turns) {
        for (int i = 0; i < 3 * turns; i++) total = total * total ^ i;
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Light(long total, int turns) {
        for (int i = 0; i < turns; i++) total = total * total ^ i;
        return total;
    }

    static void Main(string[] arguments) {
        Console.WriteLine("started");
        long total = 3, end = clock() + 1000000 * long.Parse(arguments[0]);
        // Rounds of one length could keep step with the timer.
        for (int turns = 100000; clock() < end; turns = 50000 + turns * 7919 % 100003)
            total = Light(Heavy(total, turns), turns);
    }
}
