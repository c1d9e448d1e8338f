// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: java Judge LIBRARY STOPS
// Once it has read a line, it makes random chains of calls. At the end of some it prints the JVM's
// own backtrace, as a folded stack, and spins. The others warm the code up, so the tiers are mixed.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Random;
import java.util.function.LongUnaryOperator;

public class Judge {
	static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.SHOW_HIDDEN_FRAMES);
	static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
	static final LongUnaryOperator[] OPERATORS = { new Inner(), way -> next(way), Judge::next };
	static final MethodHandle HANDLE;
	static final Method REFLECTED;
	static boolean stops;
	static volatile long sink;

	static {
		try {
			HANDLE = MethodHandles.lookup().findStatic(Judge.class, "next",
				MethodType.methodType(long.class, long.class));
			REFLECTED = Judge.class.getDeclaredMethod("next", long.class);
		} catch (ReflectiveOperationException e) {
			throw new AssertionError(e);
		}
	}

	static class Inner implements LongUnaryOperator {
		public long applyAsLong(long way) {
			return next(way) + 1;
		}
	}

	static native long throughC(long way);

	static synchronized long locked(long way) {
		return next(way) + 2;
	}

	static long manyArguments(int a, int b, int c, int d, int e, int f, int g, double h, long way) {
		return next(way) + a + b + c + d + e + f + g + (long)h;
	}

	static long indirect(long way, boolean byHandle) {
		try {
			if (byHandle)
				return (long)HANDLE.invokeExact(way);
			return (Long)REFLECTED.invoke(null, way);
		} catch (Throwable e) {
			throw new AssertionError(e);
		}
	}

	// Each three bits of the way choose a call.
	static long next(long way) {
		int choice = (int)way & 7;

		if (way == 1)
			return end();
		way >>= 3;
		if (choice < 3)
			return OPERATORS[choice].applyAsLong(way);
		if (choice == 3)
			return throughC(way);
		if (choice == 4)
			return locked(way);
		if (choice == 5)
			return manyArguments(1, 2, 3, 4, 5, 6, 7, 8, way);
		return indirect(way, choice == 6);
	}

	// The first stop deoptimizes whatever has inlined this.
	static long end() {
		return stops ? stop() : 0;
	}

	static long stop() {
		ArrayDeque<String> frames = new ArrayDeque<>();

		WALKER.forEach(frame -> frames.push(frame.getClassName().replaceAll("(\\$\\d+)?/0x.*", "") + "." +
			frame.getMethodName() + ":" + Math.max(frame.getLineNumber(), 0)));
		frames.removeLast();
		System.out.println(String.join(";", frames));
		for (long until = THREADS.getCurrentThreadCpuTime() + 2000000; THREADS.getCurrentThreadCpuTime() < until;)
			for (int i = 0; i < 1000; i++)
				sink++;
		return 0;
	}

	public static void main(String[] args) throws Exception {
		Random random = new Random(1);

		System.load(args[0]);
		System.err.println("ready");
		System.in.read();
		for (int i = 0; i < Integer.parseInt(args[1]); i++) {
			for (int warming = i; warming >= 0; warming--) {
				stops = warming == 0;
				next(1 << 18 | random.nextInt(1 << 18));
			}
		}
		// The last samples are read while it still lives.
		Thread.sleep(200);
	}
}
