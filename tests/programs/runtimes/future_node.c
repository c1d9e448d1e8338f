// SPDX-License-Identifier: GPL-2.0-or-later
/* Exports what a V8 of version 99.1 would, and spins for a tenth of a second. */
#include <time.h>

int v8dbg_SmiTag, v8dbg_TaggedSize = 8;
int major_version __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor_version __asm__("_ZN2v88internal7Version6minor_E") = 1;

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		;
	return 0;
}
