// Spends a twentieth of a second each in a C++ function, the vDSO and the kernel.
#include <ctime>
#include <unistd.h>

namespace geometry {
template <typename Number> struct Grid {
    __attribute__((noinline)) static void fill() {
        for (volatile Number i = 0; i < 200000; i = i + 1) {
        }
    }
};
} // namespace geometry

static void read_clock() {
    timespec now;
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void enter_kernel() {
    for (int i = 0; i < 1000; i++)
        getppid();
}

int main() {
    void (*const phases[])() = {geometry::Grid<long>::fill, read_clock, enter_kernel};
    for (auto phase : phases)
        for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
            phase();
}
