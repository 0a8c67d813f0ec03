/** Usage: Workloads javac|deep started|attached. Attached, it warms up and waits for a line. */
public class Workloads {
    static final int DEPTH = 500;
    static long sink = 1;

    static void spin(int steps) {
        for (long i = 1; i < steps * 200; i++)
            sink += Long.MAX_VALUE / i;
    }

    // Their shares differ, so that the top 20 are no matter of chance.
    static void a() { spin(2); b(); }
    static void b() { spin(2); c(); }
    static void c() { spin(2); d(); }
    static void d() { spin(2); e(); }
    static void e() { spin(2); f(); }
    static void f() { spin(2); g(); }
    static void g() { spin(2); h(); }
    static void h() { spin(2); i(); }
    static void i() { spin(2); j(); }
    static void j() { spin(2); k(); }
    static void k() { spin(2); l(); }
    static void l() { spin(2); m(); }
    static void m() { spin(2); n(); }
    static void n() { spin(2); o(); }
    static void o() { spin(2); p(); }
    static void p() { spin(2); q(); }
    static void q() { spin(2); r(); }
    static void r() { spin(2); s(); }
    static void s() { spin(2); t(); }
    static void t() { spin(2); }

    static void descend(int depth) {
        if (depth > 1)
            descend(depth - 1);
        else
            a();
    }

    static void run(String workload, String source, int rounds) {
        if (workload.equals("deep"))
            for (int i = 0; i < rounds; i++)
                descend(DEPTH);
        else if (com.sun.tools.javac.Main.compile(new String[] {"-d", "classes", source}) != 0)
            System.exit(1);
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[1].equals("attached")) {
            run(arguments[0], "Workloads.java", 10_000);
            System.out.println("ready");
            System.in.read();
        }
        run(arguments[0], "Generated.java", 60_000);
    }
}
