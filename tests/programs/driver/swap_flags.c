// SPDX-License-Identifier: GPL-2.0-or-later
/* Exits 1 if the processor offers cmpxchg16b, and that sets a flag which no arithmetic can set. */
#include <cpuid.h>

#define ARITHMETIC_FLAGS 0x8d5UL

int main(void)
{
	static __int128 cell;
	unsigned long before, after, low = 0, high = 0, value = 0;
	unsigned int a, b, c, d;

	__cpuid(1, a, b, c, d);
	if (!(c & bit_CMPXCHG16B))
		return 0;
	/* QEMU 7.2 takes the operand of the addition for the flags that popf has left. */
	__asm__ volatile("lea -128(%%rsp), %%rsp\n pushf\n mov (%%rsp), %[before]\n popf\n"
			 "add %[operand], %%rbx\n xor %[cell], %%rbx\n cmpxchg16b %[cell]\n"
			 "pushf\n pop %[after]\n lea 128(%%rsp), %%rsp"
			 : [before] "=&r"(before), [after] "=r"(after), [cell] "+m"(cell),
			   "+a"(low), "+d"(high), "+b"(value)
			 : [operand] "r"(0x12300000UL), "c"(0UL)
			 : "cc");
	return !!((before ^ after) & ~ARITHMETIC_FLAGS);
}
