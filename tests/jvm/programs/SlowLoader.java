/** As the system class loader, holds the JVM in its start until a moment after a line of input. */
public class SlowLoader extends ClassLoader {
    public SlowLoader(ClassLoader parent) throws Exception {
        super(parent);
        System.out.println("starting");
        System.in.read();
        Thread.sleep(100);
    }
}
