/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the single-stepping judge reads arm64's registers, and sees its calls and returns. */
#include <sys/ptrace.h>
#include <sys/user.h>

static uint32_t instruction_at(pid_t tid, uint64_t address)
{
	return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, 0);
}

static bool read_regs(pid_t tid, struct op_regs *out, bool *made_syscall)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &r, sizeof(r) }))
		return false;
	*out = (struct op_regs){ .word_size = 8 };
	memcpy(out->r, &r, sizeof(out->r));
	/* A step over execve() ends at the new entry point, which has no frame pointer. */
	*made_syscall = instruction_at(tid, r.pc - 4) == 0xd4000001 || !r.regs[29];
	return true;
}

static struct move move_between(pid_t tid, const struct op_regs *last, const struct op_regs *now,
				uint64_t top)
{
	uint64_t from = last->r[OP_REG_IP], step = now->r[OP_REG_IP] - from;
	bool has_jumped = step && step != 4;
	uint32_t bits = has_jumped ? instruction_at(tid, from) : 0;

	return (struct move){
		.is_call = bits >> 26 == 0x25 || (bits & 0xfefff000) == 0xd63f0000,
		.has_jumped = has_jumped,
		/* A leaf jumps with its caller's stack pointer, so only ret and "br x30" count. */
		.may_return = (bits & 0xfffff000) == 0xd65f0000 || bits == 0xd61f03c0,
		.returns_to = now->r[OP_REG_LINK],
		.sp_after_return = now->r[OP_REG_SP],
	};
}
