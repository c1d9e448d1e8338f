// SPDX-License-Identifier: GPL-2.0-or-later
/* With -DLIBRARY, an empty function; otherwise a loop that calls it through the PLT. */
#ifdef LIBRARY
void empty(void)
{
}
#else
#include "spin.h"

void empty(void);

FUNCTION void caller(void)
{
	FOR_MS(100)
	for (int i = 0; i < 100000; i++)
		empty();
}

int main(void)
{
	caller();
	return 0;
}
#endif
