// SPDX-License-Identifier: GPL-2.0-or-later
// The hot loop is two inlined calls deep.
#include "inlined.h"

extern "C" __attribute__((noinline)) void outer()
{
	middle();
}

int main()
{
	while (clock() < CLOCKS_PER_SEC / 20)
		outer();
}
