// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * threaded MILLISECONDS [indirectly]: an interpreter whose operations end in computed gotos.
 * The unused part of its frame is full of the return addresses of earlier calls.
 */
#include <stdlib.h>

#include "spin.h"

static void *stale;

FUNCTION void note(void)
{
	stale = __builtin_return_address(0);
	KEEP(0);
}

FUNCTION void bystander(void)
{
	note();
	KEEP(0);
}

FUNCTION void litter(void)
{
	void *words[128];

	for (int i = 0; i < 128; i++)
		words[i] = stale;
	KEEP(words);
}

FUNCTION long interpret(const volatile char *pc, long n)
{
	static void *const operations[] = { &&add, &&mix, &&loop, &&end };
	const volatile char *start = pc;
	long registers[32];

	registers[20] = 0;
	KEEP(registers);
	goto *operations[(int)*pc++];
add:
	registers[20] += n;
	goto *operations[(int)*pc++];
mix:
	registers[20] ^= 5;
	goto *operations[(int)*pc++];
loop:
	pc = n-- ? start : pc;
	goto *operations[(int)*pc++];
end:
	return registers[20];
}

FUNCTION void outer(long (*run)(const volatile char *, long))
{
	litter();
	KEEP(run ? run("\0\1\0\1\2\3", 10000) : interpret("\0\1\0\1\2\3", 10000));
}

int main(int argc, char **argv)
{
	long (*volatile run)(const volatile char *, long) = argc > 2 ? interpret : NULL;

	bystander();
	FOR_MS(atol(argv[1]))
	outer(run);
	return 0;
}
