/** Each turn waits longest for the division. */
public class Divide {
    static double quotient(double divisor) {
        return divide(divisor);
    }

    static double turns(double value) {
        for (int i = 0; i < 10000; i++)
            value = quotient(value) + 3;
        return value;
    }

    public static void main(String[] arguments) {
        double value = 7;
        for (int i = 0; i < 5000; i++)
            value = turns(value);
        System.out.println(value);
    }

    static double divide(double divisor) {
        return 1e9 / divisor;
    }
}
