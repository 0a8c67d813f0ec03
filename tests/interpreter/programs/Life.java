// run: glider 29
class Life {
    static final int SIZE = 8;

    static boolean[] glider(int generations) {
        boolean[] cells = new boolean[SIZE * SIZE];
        cells[1] = cells[SIZE + 2] = cells[2 * SIZE] = cells[2 * SIZE + 1] = true;
        cells[2 * SIZE + 2] = true;
        for (; generations > 0; generations--) {
            boolean[] next = new boolean[cells.length];
            for (int i = 0; i < cells.length; i++) {
                int alive = 0;
                for (int k = 0; k < 9; k++)
                    if (cells[(i / SIZE + k / 3 + 7) % SIZE * SIZE + (i + k % 3 + 7) % SIZE])
                        alive++;
                next[i] = alive == 3 | alive == 4 & cells[i];
            }
            cells = next;
        }
        return cells;
    }
}
