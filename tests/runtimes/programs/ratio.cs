// Heavy does three times the work of Light. Runs for the seconds of processor time given.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Ratio {
    [DllImport("libc")]
    static extern long clock();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Heavy(long total) {
        for (int i = 0; i < 300000; i++) total = total * total ^ i;
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Light(long total) {
        for (int i = 0; i < 100000; i++) total = total * total ^ i;
        return total;
    }

    static void Main(string[] arguments) {
        Console.WriteLine("started");
        long total = 3, end = clock() + 1000000 * long.Parse(arguments[0]);
        while (clock() < end) total = Light(Heavy(total));
    }
}
