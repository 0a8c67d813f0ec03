// Functions of each sort that is named in its own way, all inlined.
#include <algorithm>
#include <vector>

#define INLINED inline __attribute__((always_inline))

volatile long sink;

namespace shapes {
template <typename T> struct Grid {
    INLINED T at(T index) const {
        return index * 31 + sink;
    }
};

namespace {
struct Hidden {
    INLINED static long twice(long value) {
        return value * sink;
    }
};
} // namespace
} // namespace shapes

INLINED static long scale(int value) {
    return value * sink + 1;
}

INLINED static long scale(double value) {
    return static_cast<long>(value) + sink;
}

// So that both overloads exist out of line too.
long (*volatile scale_int)(int) = scale;
long (*volatile scale_double)(double) = scale;

int main(int count, char **) {
    std::vector<long> values(static_cast<size_t>(count) * 100);
    for (long &value : values)
        value = shapes::Grid<long>().at(count) + shapes::Hidden::twice(count) + scale(count) +
                scale(count * 0.5);
    std::sort(values.begin(), values.end());
    return values[1] == 1;
}
