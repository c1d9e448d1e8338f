/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The vDSO of 32-bit processes, which each architecture has its own way to fetch. */
#ifndef OP_ARCH_VDSO_H
#define OP_ARCH_VDSO_H

#define OP_VDSO_MAX (256 << 10) /* bytes of any vDSO, including its data pages */

/* Returns an anonymous file that holds the running kernel's 32-bit vDSO, or -1. */
int op_arch_compat_vdso(void);

#endif
