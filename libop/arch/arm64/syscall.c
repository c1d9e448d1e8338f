// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/syscall.h"

#include <errno.h>

struct op_regs op_arch_regs_from_syscall(const uint64_t *args, uint64_t sp, uint64_t ip,
					 unsigned int word_size)
{
	/* A result of 0 would make the caller of clone() look like the new thread. */
	struct op_regs regs = {
		.r = { [OP_REG_RESULT] = (uint64_t)-ENOSYS, [OP_REG_SP] = sp, [OP_REG_IP] = ip },
		.word_size = (uint8_t)word_size,
	};

	for (int i = 1; args && i < OP_SYSCALL_ARGS; i++)
		regs.r[OP_REG_X0 + i] = args[i];
	return regs;
}
