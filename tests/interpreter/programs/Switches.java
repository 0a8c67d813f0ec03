// run: all
class Switches {
    static int dense(int key) {
        int sum = 0;
        switch (key) {
        case -2: sum += 1;
        case -1: sum += 10; break;
        case 1: return 100;
        default: sum += 1000;
        case 2: sum += 10000;
        }
        return sum;
    }

    static int sparse(int key) {
        return switch (key) {
            case Integer.MIN_VALUE -> 1;
            case -1000 -> 2;
            case 0 -> 3;
            case 2, 77 -> 4;
            case 65536 -> 5;
            case Integer.MAX_VALUE -> 6;
            default -> 7;
        };
    }

    static int atTheEnds(int key) {
        switch (key) {
        case Integer.MAX_VALUE - 2: return 1;
        case Integer.MAX_VALUE - 1: return 2;
        case Integer.MAX_VALUE: return 3;
        }
        switch (key) {
        case Integer.MIN_VALUE: return 4;
        case Integer.MIN_VALUE + 1: return 5;
        case Integer.MIN_VALUE + 2: return 6;
        }
        switch (key) {
        default: return 7;
        }
    }

    static int[] all() {
        int[] keys = {Integer.MIN_VALUE, -1000, 0, 77, 65536, Integer.MAX_VALUE};
        int[] out = new int[keys.length * 7 * 3];
        int next = 0;
        for (int near : keys) {
            for (int step = -3; step <= 3; step++) {
                out[next++] = dense(near + step);
                out[next++] = sparse(near + step);
                out[next++] = atTheEnds(near + step);
            }
        }
        return out;
    }
}
