/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the single-stepping judge reads x86's registers, and sees its calls and returns. */
#include <sys/ptrace.h>
#include <sys/user.h>

static bool read_regs(pid_t tid, struct op_regs *out, bool *made_syscall)
{
	enum {
		CS_32_BIT = 0x23
	};
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, tid, 0, &r))
		return false;
	*out = (struct op_regs){ { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
				   r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
				 r.cs == CS_32_BIT ? 4 : 8 };
	*made_syscall = (int32_t)r.orig_rax >= 0;
	return true;
}

/* @top is the word on top of the stack. */
static struct move move_between(pid_t tid, const struct op_regs *last, const struct op_regs *now,
				uint64_t top)
{
	uint64_t ip = now->r[OP_REG_IP], sp = now->r[OP_REG_SP], word = now->word_size;

	return (struct move){
		.is_call = sp == last->r[OP_REG_SP] - word &&
			   top - last->r[OP_REG_IP] - 2 < OP_INSN_MAX && ip != top,
		.has_jumped = ip - last->r[OP_REG_IP] > OP_INSN_MAX,
		.may_return = true,
		.returns_to = top,
		.sp_after_return = sp + word,
	};
}

/* Every instruction can be stepped. */
static void assist(pid_t tid)
{
}
