// SPDX-License-Identifier: GPL-2.0-or-later
// Loops of constant length, which the JIT inlines and leaves without a safepoint.
public class Loops {
	static long sink;
	final int[] numbers = new int[600];

	static long mix(long x, int rounds) {
		for (int i = 0; i < rounds; i++) // the loop of mix
			x = (x ^ x >>> 7) * 0x9e3779b97f4a7c15L + i;
		return x;
	}

	long sum(long x, int count) {
		for (int i = 0; i < count; i++) // the loop of sum
			x = (x ^ x >>> 7) * 0x9e3779b97f4a7c15L + numbers[i];
		return x;
	}

	static long ofStatic(long x) {
		x++;
		return mix(x, 600); // the call of mix
	}

	long ofVirtual(long x) {
		x++;
		return sum(x, 600); // the call of sum
	}

	static void both(long x) {
		while ((x & 15) != 0) {
			x = mix(x, 300);
			x = mix(x, 300); // the second call
		}
	}

	void run(int times) {
		for (int i = 0; i < times; i++) {
			sink = ofVirtual(ofStatic(sink));
			if (i % 8 == 0)
				both(sink);
		}
	}

	public static void main(String[] args) {
		new Loops().run(100000);
	}
}
