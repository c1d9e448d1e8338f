// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises the code that takes on another frame's registers: longjmp(), fibers and exceptions. */
#include "libop/arch/arm64/path.h"
#include "libop/base/cleanup.h"

enum {
	LEAP_LENGTH = 40 * OP_A64_SIZE, /* either side of the write of the stack pointer */
	LANDING_INSNS = 3, /* from the last move of the stack pointer to the return */
};

/* GCC makes a function that uses __builtin_eh_return() save x0 to x3, and no other arguments. */
bool op_arch_may_land_exceptions(uint64_t saved_columns, unsigned int word)
{
	return (saved_columns & 0xff) == 0x0f;
}

/* Such a function ends by adding the distance to the handler's frame, or 0 if it just returns. */
static bool adds_register_to_sp(const struct op_a64_insn *insn)
{
	return insn->kind == OP_A64_ADD_SCALED && insn->rd == OP_REG_SP && insn->imm > 0;
}

bool op_arch_only_lands(struct op_code_window *code, struct op_code_range function, uint64_t offset)
{
	bool has_landed = false;
	enum op_a64_outcome outcome;
	struct op_a64_search s;

	for (unsigned int i = 1; i <= LANDING_INSNS; i++) {
		const struct op_a64_insn insn = op_a64_at(code, offset - i * OP_A64_SIZE);

		if (op_a64_transfers(&insn))
			break;
		if (adds_register_to_sp(&insn))
			return true;
	}
	op_a64_search_init(&s, code, function, offset);
	do {
		const struct op_a64_insn insn = op_a64_at(code, s.path.at);

		outcome = op_a64_step(&s);
		if (adds_register_to_sp(&insn) &&
		    !op_a64_is_stack_address(s.path.regs[OP_REG_SP])) {
			has_landed = true;
			outcome = OP_A64_JOINS;
		}
		if (outcome != OP_A64_CONTINUES && outcome != OP_A64_JOINS)
			return false;
	} while (op_a64_go_on(&s, outcome));
	return has_landed;
}

/* Whether it is "mov sp, xN", from other than the frame pointer. */
static bool copies_to_sp(uint32_t bits)
{
	return (bits & 0xfffffc1f) == 0x9100001f && (bits >> 5 & 31) < OP_REG_FP;
}

static bool has_copy_to_sp(struct op_code_window *code, uint64_t from, uint64_t to)
{
	for (uint64_t at = from; at < to; at += OP_A64_SIZE)
		if (copies_to_sp(op_a64_bits_at(code, at)))
			return true;
	return false;
}

/* A leap may check what it restores, so only what cannot run on ends its run. */
static bool ends_run(const struct op_a64_insn *insn)
{
	return op_a64_transfers(insn) && insn->kind != OP_A64_BRANCH;
}

/* Runs @p from the start of the code that runs straight on to @offset, up to there. */
static void run_up_to(struct op_a64_path *p, struct op_code_window *code, uint64_t lowest,
		      uint64_t offset)
{
	op_a64_path_init(p, lowest);
	while (p->at < offset) {
		const struct op_a64_insn insn = op_a64_at(code, p->at);

		op_a64_execute(p, &insn);
		if (ends_run(&insn))
			op_a64_path_init(p, p->at);
	}
}

static uint64_t lowest_start(struct op_code_range range, uint64_t offset)
{
	return offset -
	       (op_min(offset - range.start, (uint64_t)LEAP_LENGTH) & -(uint64_t)OP_A64_SIZE);
}

bool op_arch_is_leaping(struct op_code_window *code, struct op_code_range function, uint64_t offset,
			const struct op_rule *rule)
{
	uint64_t lowest = lowest_start(function, offset);
	uint64_t highest = op_min(function.end, offset + LEAP_LENGTH);
	struct op_a64_path p;

	if (!has_copy_to_sp(code, lowest, highest))
		return false;
	/* What is copied may be made just before, as by alloca(). */
	run_up_to(&p, code, lowest_start(function, lowest), offset);

	/* The rule holds for as long as the registers that it reads are this frame's. */
	bool has_lost_fp = !rule->saved[0] || rule->base == OP_REG_FP;
	bool has_lost_link = !op_rule_return_slot(rule);

	has_lost_fp &= p.regs[OP_REG_FP].base == OP_A64_FOREIGN;
	has_lost_link &= p.regs[OP_REG_LINK].base == OP_A64_FOREIGN;
	if (!has_lost_fp && !has_lost_link && !p.has_switched)
		return false;
	while (p.at < op_min(function.end, offset + 2 * LEAP_LENGTH)) {
		const struct op_a64_insn insn = op_a64_at(code, p.at);

		if (ends_run(&insn))
			return p.has_switched && !op_a64_is_call(&insn) &&
			       !op_a64_is_stack_address(p.regs[OP_REG_SP]);
		op_a64_execute(&p, &insn);
	}
	return false;
}

bool op_arch_follows_switch(struct op_code_window *code, struct op_code_range range,
			    uint64_t offset)
{
	struct op_a64_path p;

	run_up_to(&p, code, lowest_start(range, offset), offset);
	return p.has_switched;
}
