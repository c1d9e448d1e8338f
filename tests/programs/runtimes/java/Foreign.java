// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts with the C library's qsort() and a comparison in Java. It needs Java 21.
import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Random;

public class Foreign {
	static int compare(MemorySegment a, MemorySegment b) {
		return Integer.compare(a.get(ValueLayout.JAVA_INT, 0), b.get(ValueLayout.JAVA_INT, 0));
	}

	public static void main(String[] args) throws Throwable {
		Linker linker = Linker.nativeLinker();
		AddressLayout element = ValueLayout.ADDRESS.withTargetLayout(ValueLayout.JAVA_INT);
		FunctionDescriptor comparison = FunctionDescriptor.of(ValueLayout.JAVA_INT, element, element);
		MethodHandle sort = linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
			FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG,
				ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
		MemorySegment callback = linker.upcallStub(
			MethodHandles.lookup().findStatic(Foreign.class, "compare", comparison.toMethodType()),
			comparison, Arena.global());
		int[] numbers = new Random(1).ints(200000).toArray();
		MemorySegment memory = Arena.global().allocate(4L * numbers.length, 4);

		memory.copyFrom(MemorySegment.ofArray(numbers));
		sort.invokeExact(memory, (long)numbers.length, 4L, callback);
	}
}
