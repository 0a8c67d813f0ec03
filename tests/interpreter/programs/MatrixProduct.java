// run: hilbertSquared 12
class MatrixProduct {
    static float[] multiply(float[] left, float[] right, int n) {
        float[] product = new float[n * n];
        for (int row = 0; row < n; row++)
            for (int column = 0; column < n; column++)
                for (int k = 0; k < n; k++)
                    product[row * n + column] += left[row * n + k] * right[k * n + column];
        return product;
    }

    static float[] hilbertSquared(int n) {
        float[] hilbert = new float[n * n];
        for (int i = 0; i < hilbert.length; i++)
            hilbert[i] = 1f / (i / n + i % n + 1);
        return multiply(hilbert, hilbert, n);
    }
}
