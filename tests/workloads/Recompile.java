// The "JVM" workload: a long-lived compiler that builds the same sources again, as a build server does.
// Usage: java Recompile.java DIRECTORY SOURCE...
import java.util.ArrayList;
import java.util.List;
import javax.tools.ToolProvider;

public class Recompile {
	public static void main(String[] arguments) {
		List<String> words = new ArrayList<>(List.of(arguments));

		words.add(0, "-d");
		while (ToolProvider.getSystemJavaCompiler().run(null, null, null, words.toArray(new String[0])) == 0)
			;
		System.exit(1);
	}
}
