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
	*made_syscall = instruction_at(tid, r.pc - 4) == 0xd4000001;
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

/* A step between an exclusive load and its store makes the store fail for ever, so this does it. */
static void assist(pid_t tid)
{
	struct user_regs_struct r;
	struct iovec regs = { &r, sizeof(r) };

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &regs))
		return;

	uint32_t bits = instruction_at(tid, r.pc);
	uint64_t value = (bits & 31) == 31 ? 0 : r.regs[bits & 31];
	struct iovec from = { &value, 1U << (bits >> 30) };

	if ((bits & 0x3fe07c00) != 0x08007c00)
		return;
	process_vm_writev(tid, &from, 1,
			  &(struct iovec){ (void *)r.regs[bits >> 5 & 31], from.iov_len }, 1, 0);
	r.regs[bits >> 16 & 31] = 0;
	r.pc += 4;
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &regs);
}
