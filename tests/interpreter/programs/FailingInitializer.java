// run: value
class FailingInitializer {
    static int zero;
    static int broken = inverse(zero);

    static int inverse(int n) { return 1 / n; }
    static int value() { return 1; }
}
