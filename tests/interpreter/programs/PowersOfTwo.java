// run: doubles
// run: floats
/** The values whose shortest decimals are the hardest to find. */
class PowersOfTwo {
    static double[] doubles() {
        double[] powers = new double[2098];
        powers[0] = Double.MIN_VALUE;
        for (int i = 1; i < powers.length; i++)
            powers[i] = powers[i - 1] * 2;
        return powers;
    }

    static float[] floats() {
        float[] powers = new float[277];
        powers[0] = Float.MIN_VALUE;
        for (int i = 1; i < powers.length; i++)
            powers[i] = powers[i - 1] * 2;
        return powers;
    }
}
