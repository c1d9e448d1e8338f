// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: java -Xbatch -XX:CompileCommand=dontinline,Recompile::* Recompile
// Has two methods of the same size compiled and thrown away in turn, so that each takes over the
// other's address. No class is unloaded. Only ping() calls inPing(), and only pong() calls inPong().
// A line of input is a number of rounds, or 0 to run the last method again. It is echoed when done.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

public class Recompile {
	static final MethodHandle[] TARGETS = { MethodHandles.constant(int.class, 1),
		MethodHandles.constant(int.class, 2) };
	static final MutableCallSite SITE = new MutableCallSite(TARGETS[0]);
	static final MethodHandle STEP = SITE.dynamicInvoker();
	static volatile int sink;
	static int round;

	static void spin(int step) {
		for (int i = 0; i < 20; i++)
			sink += step;
	}

	static void inPing() throws Throwable {
		spin((int)STEP.invokeExact());
	}

	static void inPong() throws Throwable {
		spin((int)STEP.invokeExact());
	}

	static void ping() throws Throwable {
		for (int i = 0; i < 30000; i++)
			inPing();
	}

	static void pong() throws Throwable {
		for (int i = 0; i < 30000; i++)
			inPong();
	}

	static void run() throws Throwable {
		if (round % 2 == 0)
			ping();
		else
			pong();
	}

	public static void main(String[] args) throws Throwable {
		BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

		for (String line; (line = input.readLine()) != null;) {
			int rounds = Integer.parseInt(line);

			for (int i = 0; i < rounds; i++) {
				SITE.setTarget(TARGETS[++round % 2]);
				System.gc();
				System.gc();
				run();
			}
			for (int i = 0; rounds == 0 && i < 10; i++)
				run();
			System.out.println(line);
		}
	}
}
