// SPDX-License-Identifier: GPL-2.0-or-later
// Virtual threads that keep leaving their carriers. It needs Java 21.
import java.util.concurrent.Executors;

public class Virtual {
	static volatile long sink;

	static void spin() {
		for (int i = 0; i < 10000; i++)
			sink++;
	}

	static void descend(int depth) {
		if (depth > 0)
			descend(depth - 1);
		else
			Thread.yield();
		spin();
	}

	public static void main(String[] args) {
		try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
			for (int i = 0; i < 50; i++)
				executor.submit(() -> {
					for (int round = 0; round < 50; round++)
						descend(5);
				});
		}
	}
}
