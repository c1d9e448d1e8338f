// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/uprobe_fixup.h"

#include "libop/arch/native.h"

enum {
	OFFSET_BITS = 32,
	LENGTHS_MAX = 1 << 18
};

/* A key for the image and file offset at @address; 0 if nothing is mapped there. */
static uint64_t key_of(const struct op_process *process, uint64_t address)
{
	const struct op_mapping *map = op_address_space_find(&process->space, address);

	return map ? (uint64_t)op_image_serial(map->image) << OFFSET_BITS ^
			       (address - map->start + map->offset) :
		     0;
}

struct op_error *op_uprobe_note_hit(struct op_map *lengths, struct op_thread *thread,
				    const struct op_record *record, uint8_t length)
{
	const struct op_regs *regs = &record->sample.regs;
	uint64_t key = key_of(thread->process, regs->r[OP_REG_IP]);

	thread->probed.ip = regs->r[OP_REG_IP];
	thread->probed.sp = regs->r[OP_REG_SP];
	thread->probed.length = length;
	/* A reopened image has a new serial number, so stale keys would pile up without a limit. */
	if (lengths->n >= LENGTHS_MAX)
		op_map_deinit(lengths);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return key ? op_map_set(lengths, key, (void *)(uintptr_t)(length ?: 1)) : NULL;
}

/*
 * Whether the thread is in the kernel because it hit a breakpoint. If the probed instruction is
 * as short as the breakpoint, the IP is the same once it has been executed. Only the stack pointer,
 * which a push or a pop moves, can then tell the two cases apart.
 */
static bool is_trapped(const struct op_map *lengths, const struct op_thread *thread,
		       const struct op_regs *regs)
{
	uint64_t before = regs->r[OP_REG_IP] - OP_BREAKPOINT_IP_OFFSET,
		 moved = regs->r[OP_REG_SP] - thread->probed.sp;
	uintptr_t length = (uintptr_t)op_map_get(lengths, key_of(thread->process, before));

	if (length != OP_BREAKPOINT_SIZE)
		return length;
	return thread->probed.ip != before ||
	       (moved != regs->word_size && -moved != regs->word_size);
}

/*
 * Whether the thread has run the copy at @ip. Where an instruction fills its slot, the end of one is
 * the start of the next, and only a move of the stack pointer tells. Nothing else matters to a stack.
 */
static bool has_stepped(const struct op_thread *thread, const struct op_regs *regs, uint64_t ip)
{
	if (thread->probed.length < OP_STEP_SLOT_SIZE)
		return ip % OP_STEP_SLOT_SIZE;
	return regs->word_size && regs->r[OP_REG_SP] != thread->probed.sp;
}

bool op_uprobe_fix_sample(const struct op_map *lengths, const struct op_thread *thread,
			  const struct op_record *record, struct op_record *fixed)
{
	const struct op_sample_record *sample = &record->sample;
	uint64_t ip = sample->in_kernel ? sample->regs.r[OP_REG_IP] : sample->ip;

	if (!lengths->n || (sample->in_kernel && !sample->regs.word_size))
		return false;
	/* The kernel's out-of-line slots fill one page. */
	if (thread->process->uprobe_slots && ip - thread->process->uprobe_slots < op_page_size() &&
	    thread->probed.ip)
		ip = thread->probed.ip +
		     (has_stepped(thread, &sample->regs, ip) ? thread->probed.length : 0);
	else if (sample->in_kernel && is_trapped(lengths, thread, &sample->regs))
		ip -= OP_BREAKPOINT_IP_OFFSET;
	else
		return false;
	*fixed = *record;
	fixed->sample.regs.r[OP_REG_IP] = ip;
	if (!sample->in_kernel)
		fixed->sample.ip = ip;
	return true;
}
