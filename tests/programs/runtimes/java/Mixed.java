// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: java Mixed ROUNDS
// Spends its time between frames: in tiny calls, stubs, barriers, exceptions and signal handlers.
import java.security.MessageDigest;
import java.util.function.IntSupplier;

public class Mixed {
	static final IntSupplier[] SUPPLIERS = { () -> 1, () -> 2, () -> 3, () -> 4 };
	static final Exception THROWN = new Exception();
	static Object[] kept = new Object[100000];
	static volatile int sink;

	static void calls() {
		for (int i = 0; i < 30000; i++)
			sink = SUPPLIERS[i & 3].getAsInt();
	}

	static void allocates(int round) {
		for (int i = 0; i < 5000; i++)
			kept[(round * 5000 + i * 7) % kept.length] = new int[i & 63];
		System.arraycopy(kept, 1, kept, 0, 20000);
	}

	static void hashes() throws Exception {
		for (String name : new String[] { "MD5", "SHA-1", "SHA-512" })
			sink = MessageDigest.getInstance(name).digest(new byte[20000])[0];
	}

	static int thrower(int depth) throws Exception {
		if (depth == 0)
			throw THROWN;
		return thrower(depth - 1) + 1;
	}

	static void throwing() {
		for (int i = 0; i < 20; i++) {
			try {
				thrower(5);
			} catch (Exception e) {
				sink++;
			}
		}
	}

	static void faults(int[] none) {
		try {
			sink = none.length;
		} catch (NullPointerException e) {
			sink++;
		}
	}

	public static void main(String[] args) throws Exception {
		for (int i = 0; i < Integer.parseInt(args[0]); i++) {
			calls();
			allocates(i);
			hashes();
			throwing();
			faults(null);
		}
	}
}
