// run: sorted [2.5,-1e300,0.1,Infinity,7,-0.003]
class HeapSort {
    static void swap(double[] a, int i, int j) {
        double held = a[i];
        a[i] = a[j];
        a[j] = held;
    }

    static void sink(double[] a, int at, int end) {
        for (int child; (child = 2 * at + 1) < end; at = child) {
            if (child + 1 < end && a[child + 1] > a[child])
                child++;
            if (a[at] >= a[child])
                break;
            swap(a, at, child);
        }
    }

    static double[] sorted(double[] a) {
        for (int i = a.length / 2; i >= 0; i--)
            sink(a, i, a.length);
        for (int end = a.length - 1; end > 0; end--) {
            swap(a, 0, end);
            sink(a, 0, end);
        }
        return a;
    }
}
