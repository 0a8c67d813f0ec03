/* As divide.js. */
static inline double quotient(double divisor) {
    return 1e9 / divisor;
}

int main(int count, char **arguments) {
    double value = count;
    for (int i = 0; i < 60000000; i++)
        value = quotient(value) + 3;
    return value < 0 || !arguments;
}
