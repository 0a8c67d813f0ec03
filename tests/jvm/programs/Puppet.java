import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Path;

/** Obeys one command a line, and answers each with a line. */
public class Puppet {
    static final Puppet[] nothing = new Puppet[1];
    static Instrumentation instrumentation;
    int field;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static void redefineWork(String classFile) throws Exception {
        byte[] bytes = Files.readAllBytes(Path.of(classFile));
        instrumentation.redefineClasses(new ClassDefinition(Work.class, bytes));
    }

    /** Too long for C1 to inline. */
    static void größe𝒳() {
        Work.sink += (Work.sink >> 1) * (Work.sink >> 2) + (Work.sink >> 3) * (Work.sink >> 4)
                + (Work.sink >> 5) * (Work.sink >> 6);
    }

    static void poke(long address) throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        var instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        Object same = type.getMethod("getByte", long.class).invoke(unsafe, address);
        type.getMethod("putByte", long.class, byte.class).invoke(unsafe, address, same);
    }

    /** The JVM finds both by way of SIGSEGV. */
    static String fault() {
        try {
            Work.sink += nothing[0].field;
        } catch (NullPointerException expected) {
            try {
                recurse();
            } catch (StackOverflowError alsoExpected) {
                return "done";
            }
        }
        return "missed";
    }

    static int recurse() {
        return recurse() + 1;
    }

    static String obey(String[] words) throws Exception {
        switch (words[0]) {
        case "copy" -> {
            int length = Integer.parseInt(words[2]);
            Work.repeat(Integer.parseInt(words[1]), () -> Work.copy(length));
        }
        case "checksum" -> {
            int length = Integer.parseInt(words[2]);
            Work.repeat(Integer.parseInt(words[1]), () -> Work.checksum(length));
        }
        case "hash" -> {
            var sha = java.security.MessageDigest.getInstance("SHA-256");
            Work.repeat(Integer.parseInt(words[1]), () -> sha.update(Work.from, 0, 64));
            return java.util.HexFormat.of().formatHex(sha.digest());
        }
        case "add" -> Huge.add(Integer.parseInt(words[1]));
        case "inline" -> Work.repeat(Integer.parseInt(words[1]), () -> Work.outer(100));
        case "unicode" -> Work.repeat(20_000, Puppet::größe𝒳);
        case "poke" -> poke(Long.decode(words[1]));
        case "redefine" -> redefineWork(words[1]);
        case "collect" -> System.gc();
        case "fault" -> {
            return fault();
        }
        case "javac" -> {
            return Javac.compile(words[1]);
        }
        default -> throw new IllegalArgumentException(words[0]);
        }
        return "done";
    }

    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;)
            System.out.println(obey(line.split(" ")));
    }
}
