// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: java Tree
// Each method of the tree is called only by the one whose name it continues, as fab is by fa. So a
// stack shows by itself whether it lacks a frame or has one too many. It says "ready" once it is warm.
import java.util.function.IntUnaryOperator;

public class Tree {
	static final Exception THROWN = new Exception();
	static final IntUnaryOperator[] OPERATORS = { Tree::fba, Tree::fbb, Tree::fbc };
	static final int[] NUMBERS = new int[24];
	static volatile Object kept;
	static double real;

	static int faa(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
		return a + j;
	}

	static int fa(int x) {
		return faa(x, 1, 2, 3, 4, 5, 6, 7, 8, x) + 1;
	}

	static int fba(int x) {
		return x + 1;
	}

	static int fbb(int x) {
		return x + 2;
	}

	static int fbc(int x) {
		return x + 3;
	}

	static int fb(int x) {
		for (IntUnaryOperator operator : OPERATORS)
			x = operator.applyAsInt(x);
		return x;
	}

	static synchronized void fc(int x) {
		kept = new int[2][x & 3];
		System.arraycopy(NUMBERS, 1, NUMBERS, 0, 16 + (x & 3));
		real = Math.sin(x & 7) + Math.log(x | 1);
	}

	static void fda() throws Exception {
		throw THROWN;
	}

	static void fd() {
		try {
			fda();
		} catch (Exception e) {
			real = Runtime.getRuntime().maxMemory();
		}
	}

	static void f(int x) {
		fc(fb(fa(x)));
		fd();
	}

	public static void main(String[] args) {
		for (int i = 0;; i++) {
			f(i);
			if (i == 20000)
				System.out.println("ready");
		}
	}
}
