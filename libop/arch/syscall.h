/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers of a thread that is blocked, as far as /proc/PID/syscall shows them. */
#ifndef OP_ARCH_SYSCALL_H
#define OP_ARCH_SYSCALL_H

#include "libop/arch/native.h"

#define OP_SYSCALL_ARGS 6

/* @args is NULL outside a system call. A register that is not shown is 0, and leads to no frame. */
struct op_regs op_arch_regs_from_syscall(const uint64_t *args, uint64_t sp, uint64_t ip,
					 unsigned int word_size);

#endif
