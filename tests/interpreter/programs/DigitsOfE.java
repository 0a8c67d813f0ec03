import java.util.Arrays;

// run: digits 200
class DigitsOfE {
    static char[] digits(int count) {
        int[] fraction = new int[count + 2];
        Arrays.fill(fraction, 1);
        char[] digits = new char[count];
        for (int i = 0; i < count; i++) {
            int carry = 0;
            for (int base = fraction.length - 1; base >= 2; base--) {
                carry += fraction[base] * 10;
                fraction[base] = carry % base;
                carry /= base;
            }
            digits[i] = (char) ('0' + carry);
        }
        return digits;
    }
}
