void spin_in_copy(void);

/* It begins a page, however large pages are. */
__attribute__((aligned(1 << 16), visibility("default"))) void spin_in_copy(void) {
    for (volatile int turn = 0; turn < 1000000; turn++)
        continue;
}
