// SPDX-License-Identifier: GPL-2.0-or-later
/* main, one, two, three, four, spin. */
#include "spin.h"

FUNCTION void four(void)
{
	spin();
	KEEP(4);
}

FUNCTION void three(void)
{
	four();
	KEEP(3);
}

FUNCTION void two(void)
{
	three();
	KEEP(2);
}

FUNCTION void one(void)
{
	two();
	KEEP(1);
}

int main(void)
{
	FOR_MS(40)
	one();
	return 0;
}
