// SPDX-License-Identifier: GPL-2.0-or-later
#include "arch.h"

#include <asm/cpu_entry_area.h>
#include <asm/desc.h>
#include <asm/unwind.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

bool op_is_64bit(struct pt_regs *regs)
{
	return user_64bit_mode(regs);
}

unsigned long op_user_sp(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? regs->sp : (u32)regs->sp;
}

unsigned long op_thread_pointer(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? current->thread.fsbase :
				       get_desc_base(&current->thread.tls_array[0]);
}

unsigned long op_goroutine(struct pt_regs *regs)
{
	return regs->r14;
}

void op_put_kept_regs(u64 *to, struct pt_regs *regs)
{
	to[0] = regs->r14;
	to[1] = regs->r15;
}

void op_put_regs(u64 *to, struct pt_regs *regs)
{
	const u64 values[OP_ENTRY_N_REGS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};
	bool is_64bit = user_64bit_mode(regs);

	for (int i = 0; i < OP_ENTRY_N_REGS; i++)
		to[i] = is_64bit ? values[i] : (u32)values[i];
}

static bool within(unsigned long address, const void *start, size_t size)
{
	return address - (unsigned long)start <= size;
}

/* The entry code may have saved or restored half of the registers. */
bool op_nmi_is_untimely(const struct pt_regs *regs)
{
	return regs->sp < TASK_SIZE_MAX || within(regs->sp, task_pt_regs(current), sizeof(*regs)) ||
	       within(regs->sp, cpu_entry_stack(smp_processor_id()), sizeof(struct entry_stack));
}

unsigned long op_read_user(void *to, unsigned long from, unsigned long size)
{
	return copy_from_user_nmi(to, (const void __user *)from, size);
}

/* Starts unwinding at the caller of the frame at @ip, as unwind_start() does with registers. */
static __always_inline void start_walk(struct unwind_state *state, struct pt_regs *regs, u64 ip)
{
	/* Software events come with only a few synthesised registers, which lack this flag. */
	if (regs && regs->flags & X86_EFLAGS_FIXED) {
		unwind_start(state, current, regs, NULL);
		return;
	}
	unwind_start(state, current, NULL, NULL);
	while (!unwind_done(state) && unwind_get_return_address(state) != ip)
		if (!unwind_next_frame(state))
			state->error = true;
	unwind_next_frame(state);
}

bool op_kernel_callers(struct op_kernel_chain *chain, struct pt_regs *regs)
{
	struct unwind_state state;

	for (start_walk(&state, regs, chain->addresses[0]); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		struct pt_regs *saved = unwind_get_entry_regs(&state, NULL);
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			return saved && user_mode(saved);
		/*
		 * Readers subtract 1 from each return address. The address of an interrupted
		 * instruction is exact, so 1 is added to it here.
		 */
		if (!op_chain_add(chain, address + (saved && saved->ip == address)))
			return false;
	}
	return !unwind_error(&state);
}

bool op_kprobe_awaits_jump(const struct kprobe *probe)
{
	return READ_ONCE(*probe->addr) == INT3_INSN_OPCODE;
}
