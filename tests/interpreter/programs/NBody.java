// run: positionsAfter 2000
class NBody {
    static final double[] mass = {40, 0.04, 0.011, 0.002};
    static final double[] position = {0, 0, 0, 5, -1, -0.1, 8, 4, -0.4, 13, -15, 0.2};
    static final double[] velocity = {0, 0, 0, 0.6, 2.8, 0, -1, 1.8, 0.01, 1.1, 0.9, -0.01};

    static void attract(int i, int j, double step) {
        double squared = 0;
        for (int axis = 0; axis < 3; axis++) {
            double apart = position[3 * i + axis] - position[3 * j + axis];
            squared += apart * apart;
        }
        double pull = step / (squared * Math.sqrt(squared));
        for (int axis = 0; axis < 3; axis++) {
            double apart = position[3 * i + axis] - position[3 * j + axis];
            velocity[3 * i + axis] -= apart * mass[j] * pull;
            velocity[3 * j + axis] += apart * mass[i] * pull;
        }
    }

    static double[] positionsAfter(int steps) {
        while (steps-- > 0) {
            for (int i = 0; i < mass.length; i++)
                for (int j = i + 1; j < mass.length; j++)
                    attract(i, j, 0.01);
            for (int i = 0; i < position.length; i++)
                position[i] += 0.01 * velocity[i];
        }
        return position;
    }
}
