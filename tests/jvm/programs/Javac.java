import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.net.URI;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.Arrays;
import javax.tools.*;

/** Runs javac, and digests the classes instead of writing thousands of files. */
class Javac extends ForwardingJavaFileManager<StandardJavaFileManager> {
    final MessageDigest digest = MessageDigest.getInstance("SHA-256");
    int classes;

    Javac(StandardJavaFileManager files) throws Exception {
        super(files);
    }

    @Override
    public JavaFileObject getJavaFileForOutput(
            Location location, String name, JavaFileObject.Kind kind, FileObject source) {
        classes++;
        return new SimpleJavaFileObject(URI.create(name), kind) {
            @Override
            public OutputStream openOutputStream() {
                return new DigestOutputStream(new ByteArrayOutputStream(), digest);
            }
        };
    }

    /** The number of classes, and the digest of their bytes. */
    static String compile(String source) throws Exception {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        Javac output = new Javac(compiler.getStandardFileManager(null, null, null));
        Iterable<? extends JavaFileObject> sources = output.fileManager.getJavaFileObjects(source);
        if (!compiler.getTask(null, output, null, Arrays.asList("-proc:none"), null, sources).call())
            return "failed";
        return output.classes + " " + Puppet.hex(output.digest);
    }
}
