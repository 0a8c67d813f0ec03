import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.MessageDigest;

/** Obeys one command a line, and answers each with a line. */
public class Puppet {
    static final Puppet[] nothing = new Puppet[1];
    static Instrumentation instrumentation;
    int field;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static void redefineWork(String classFile) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get(classFile));
        instrumentation.redefineClasses(new ClassDefinition(Work.class, bytes));
    }

    /** Too long for C1 to inline. */
    static void größe𝒳() {
        Work.sink += (Work.sink >> 1) * (Work.sink >> 2) + (Work.sink >> 3) * (Work.sink >> 4)
                + (Work.sink >> 5) * (Work.sink >> 6);
    }

    static void poke(long address) throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        Object same = type.getMethod("getByte", long.class).invoke(unsafe, address);
        type.getMethod("putByte", long.class, byte.class).invoke(unsafe, address, same);
    }

    /** A compiler cannot tell the type of these arrays. */
    static Object untypedFrom = new byte[100], untypedTo = new byte[100];

    static void copyUntyped() {
        System.arraycopy(untypedFrom, 0, untypedTo, 0, 100);
    }

    static void callIndirectly(int count) throws Throwable {
        MethodType type = MethodType.methodType(int.class);
        MethodHandle length = MethodHandles.lookup().findVirtual(CharSequence.class, "length", type);
        WeakReference<CharSequence> text = new WeakReference<>("text");
        for (int i = 0; i < count; i++)
            Work.sink += (int) length.invokeExact(text.get());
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

    static String obey(String[] words) throws Throwable {
        int count = words.length > 1 && words[1].matches("\\d+") ? Integer.parseInt(words[1]) : 0;
        int length = words.length > 2 ? Integer.parseInt(words[2]) : 0;
        switch (words[0]) {
        case "copy":
            Work.repeat(count, () -> Work.copy(length));
            break;
        case "untyped":
            Work.repeat(count, Puppet::copyUntyped);
            break;
        case "indirect":
            callIndirectly(count);
            break;
        case "checksum":
            Work.repeat(count, () -> Work.checksum(length));
            break;
        case "hash":
            MessageDigest sha = MessageDigest.getInstance("SHA-256");
            Work.repeat(count, () -> sha.update(Work.from, 0, 64));
            return hex(sha);
        case "add":
            Huge.add(count);
            break;
        case "inline":
            Work.repeat(count, () -> Work.outer(100));
            break;
        case "unicode":
            Work.repeat(20_000, Puppet::größe𝒳);
            break;
        case "poke":
            poke(Long.decode(words[1]));
            break;
        case "redefine":
            redefineWork(words[1]);
            break;
        case "collect":
            System.gc();
            break;
        case "fault":
            return fault();
        case "javac":
            return Javac.compile(words[1]);
        default:
            throw new IllegalArgumentException(words[0]);
        }
        return "done";
    }

    static String hex(MessageDigest digest) {
        return String.format("%064x", new BigInteger(1, digest.digest()));
    }

    public static void main(String[] arguments) throws Throwable {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;)
            System.out.println(obey(line.split(" ")));
    }
}
