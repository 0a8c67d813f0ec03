import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** libc's qsort calls back into Java, for a second of the processor's time. It needs JDK 22. */
public class Upcalls {
    static final long COUNT = 1000;

    static int compare(MemorySegment one, MemorySegment other) {
        // About as long as the upcall around it takes.
        int difference = one.get(JAVA_INT, 0) - other.get(JAVA_INT, 0);
        for (int i = 0; i < 100; i++) difference = difference * 31 + (difference >>> 7);
        return difference;
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle qsort = linker.downcallHandle(
            linker.defaultLookup().find("qsort").get(),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
        var pointer = ADDRESS.withTargetLayout(JAVA_INT);
        var signature = FunctionDescriptor.of(JAVA_INT, pointer, pointer);
        MethodHandle compare =
            MethodHandles.lookup().findStatic(Upcalls.class, "compare", signature.toMethodType());
        MemorySegment stub = linker.upcallStub(compare, signature, Arena.global());
        MemorySegment numbers = Arena.global().allocate(JAVA_INT, COUNT);

        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 1_000_000_000;
        while (threads.getCurrentThreadCpuTime() < end)
            qsort.invokeExact(numbers, COUNT, JAVA_INT.byteSize(), stub);
    }
}
