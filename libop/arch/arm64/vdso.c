// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/vdso.h"

/* Only a 32-bit process is given that vDSO, so it has to be read from one. */
int op_arch_compat_vdso(void)
{
	return -1;
}
