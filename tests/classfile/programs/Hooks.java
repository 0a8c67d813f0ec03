package java.lang;

/** What hooking_agent.c calls. All of java.base calls it too, so only a logged call uses the library. */
public final class Hooks {
    private static final int LOGGED = -1;
    public static long entries, wrongStarts;
    /** Such as "(7 (8 )9 !ArithmeticException": two entries, a return and a throw. */
    public static String log = "";
    public static boolean failsReturns;
    private static long depth;

    public static void count() { entries++; }

    public static long enter(int id) { return id == LOGGED ? logEntry("") : start(id); }
    public static long enter(int value, int id) { return id == LOGGED ? logEntry(value) : start(id); }
    public static long enter(long value, int id) { return id == LOGGED ? logEntry(value) : start(id); }
    public static long enter(float value, int id) { return id == LOGGED ? logEntry(value) : start(id); }
    public static long enter(double value, int id) { return id == LOGGED ? logEntry(value) : start(id); }
    public static long enter(Object value, int id) { return id == LOGGED ? logEntry(value) : start(id); }
    public static long enter(int a, long b, double c, Object d, float e, int id) {
        return logEntry(a + "," + b + "," + c + "," + d + "," + e);
    }

    public static void returned(int id, long start) { if (isLogged(id, start)) logReturn("", start); }
    public static void returned(int value, int id, long start) { if (isLogged(id, start)) logReturn(value, start); }
    public static void returned(long value, int id, long start) { if (isLogged(id, start)) logReturn(value, start); }
    public static void returned(float value, int id, long start) { if (isLogged(id, start)) logReturn(value, start); }
    public static void returned(double value, int id, long start) { if (isLogged(id, start)) logReturn(value, start); }
    public static void returned(Object value, int id, long start) { if (isLogged(id, start)) logReturn(value, start); }

    public static void thrown(Object exception, int id, long start) {
        if (isLogged(id, start)) logExit("!" + exception.getClass().getSimpleName(), start);
    }

    private static long start(int id) {
        entries++;
        return ~(long) id << 20;
    }

    private static boolean isLogged(int id, long start) {
        if (id != LOGGED && start != ~(long) id << 20) wrongStarts++;
        return id == LOGGED;
    }

    private static long logEntry(Object value) {
        log += " (" + value;
        return ++depth;
    }

    private static void logReturn(Object value, long start) {
        logExit(")" + value, start);
        if (failsReturns) throw new StackOverflowError();
    }

    /** An exit that follows a missed one has a caret. */
    private static void logExit(String text, long start) {
        log += (start == depth ? " " : " ^") + text;
        depth = start - 1;
    }
}
