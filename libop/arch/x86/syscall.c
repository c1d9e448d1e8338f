// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/syscall.h"

#include <errno.h>

struct op_regs op_arch_regs_from_syscall(const uint64_t *args, uint64_t sp, uint64_t ip,
					 unsigned int word_size)
{
	static const uint8_t of_64[OP_SYSCALL_ARGS] = { OP_REG_DI,  OP_REG_SI, OP_REG_DX,
							OP_REG_R10, OP_REG_R8, OP_REG_R9 };
	static const uint8_t of_32[OP_SYSCALL_ARGS] = { OP_REG_BX, OP_REG_CX, OP_REG_DX,
							OP_REG_SI, OP_REG_DI, OP_REG_BP };
	/* A result of 0 would make the caller of clone() look like the new thread. */
	struct op_regs regs = {
		.r = { [OP_REG_AX] = (uint64_t)-ENOSYS, [OP_REG_SP] = sp, [OP_REG_IP] = ip },
		.word_size = (uint8_t)word_size,
	};

	for (int i = 0; args && i < OP_SYSCALL_ARGS; i++)
		regs.r[word_size == 4 ? of_32[i] : of_64[i]] = args[i];
	return regs;
}
