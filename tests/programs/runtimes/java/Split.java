// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: java Split [MILLISECONDS]
// Spends three times as long under large() as under small(). It says "ready" once it is warm.
public class Split {
	static long sink;

	static long work(long x, long rounds) {
		for (long i = 0; i < rounds; i++) x = (x ^ x >>> 7) * 0x9e3779b97f4a7c15L + i; // the loop
		return x;
	}

	static long small(long x, long rounds) {
		return work(x, rounds); // the small call
	}

	static long large(long x, long rounds) {
		return work(x, 3 * rounds); // the large call
	}

	static void both(long rounds) {
		sink = large(small(sink, rounds), rounds);
	}

	public static void main(String[] args) {
		for (int i = 0; i < 20000; i++)
			both(10);
		System.out.println("ready");

		long end = System.currentTimeMillis() + (args.length > 0 ? Long.parseLong(args[0]) : 120000);

		// A fixed number of rounds could keep step with the sampling timer. Under emulation, a
		// reading of the clock holds up that timer, so there are few.
		while (sink % 256 != 0 || System.currentTimeMillis() < end)
			both(1000 + (sink >>> 51));
	}
}
