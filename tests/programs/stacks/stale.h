/* SPDX-License-Identifier: GPL-2.0-or-later */
/* bystander() gives a true return address, into a function that is no longer on the stack. */
#ifndef OP_TESTS_PROGRAMS_STACKS_STALE_H
#define OP_TESTS_PROGRAMS_STACKS_STALE_H

#include "spin.h"

FUNCTION void *return_address(void)
{
	KEEP(0);
	return __builtin_return_address(0);
}

FUNCTION void *bystander(void)
{
	void *address = return_address();

	KEEP(address);
	return address;
}

#endif
