// run: solutions 8
class Queens {
    static int place(int all, int columns, int left, int right) {
        if (columns == all)
            return 1;
        int count = 0;
        for (int free = all & ~(columns | left | right); free != 0; free &= free - 1) {
            int bit = free & -free;
            count += place(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
        }
        return count;
    }

    static int solutions(int size) {
        return place((1 << size) - 1, 0, 0, 0);
    }
}
