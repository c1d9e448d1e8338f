// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: java Churn
// Loads, compiles and unloads two classes of the same size, so that each takes over the other's
// addresses. Only ping() calls Ping, and only pong() calls Pong. Each round has a new thread.
// A line of input is a number of rounds, or 0 to run the last class again. The answer is how many
// classes have been unloaded.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntUnaryOperator;

public class Churn extends ClassLoader {
	static volatile int sink;
	static IntUnaryOperator loaded;
	static boolean isPing;

	public static class Ping implements IntUnaryOperator {
		static int inPing(int x) {
			for (int i = 0; i < 50; i++)
				x = x * 31 + (x >> 3);
			return x;
		}

		public int applyAsInt(int x) {
			return inPing(x) + new int[x & 15].length;
		}
	}

	public static class Pong implements IntUnaryOperator {
		static int inPong(int x) {
			for (int i = 0; i < 50; i++)
				x = x * 37 + (x >> 5);
			return x;
		}

		public int applyAsInt(int x) {
			return inPong(x) + new int[x & 15].length;
		}
	}

	static IntUnaryOperator load(String name) throws Exception {
		byte[] bytes = Files.readAllBytes(Path.of(name + ".class"));

		return (IntUnaryOperator)new Churn().defineClass(name, bytes, 0, bytes.length)
			.getConstructor().newInstance();
	}

	static void ping(IntUnaryOperator operator) {
		for (int i = 0; i < 30000; i++)
			sink = operator.applyAsInt(i);
	}

	static void pong(IntUnaryOperator operator) {
		for (int i = 0; i < 30000; i++)
			sink = operator.applyAsInt(i);
	}

	static void run() throws Exception {
		Thread thread = new Thread(isPing ? () -> ping(loaded) : () -> pong(loaded));

		thread.start();
		thread.join();
	}

	static void round() throws Exception {
		loaded = null;
		System.gc();
		isPing = !isPing;
		loaded = load(isPing ? "Churn$Ping" : "Churn$Pong");
		run();
	}

	public static void main(String[] args) throws Exception {
		BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

		for (String line; (line = input.readLine()) != null;) {
			int rounds = Integer.parseInt(line);

			for (int i = 0; i < rounds; i++)
				round();
			for (int i = 0; rounds == 0 && i < 10; i++)
				run();
			System.out.println(ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
		}
	}
}
