// run: sorted [5,-3,2147483647,0,-2147483648,5]
// run: sorted []
// run: scrambled 3000
class QuickSort {
    static void sort(int[] a, int low, int high) {
        if (low >= high)
            return;
        int pivot = a[(low + high) >>> 1], i = low, j = high;
        while (i <= j) {
            while (a[i] < pivot)
                i++;
            while (a[j] > pivot)
                j--;
            if (i <= j) {
                int held = a[i];
                a[i++] = a[j];
                a[j--] = held;
            }
        }
        sort(a, low, j);
        sort(a, i, high);
    }

    static int[] sorted(int[] a) {
        sort(a, 0, a.length - 1);
        return a;
    }

    static int[] scrambled(int count) {
        int[] a = new int[count];
        for (int i = 0; i < count; i++)
            a[i] = i * i * 0x9e3779b9;
        return sorted(a);
    }
}
