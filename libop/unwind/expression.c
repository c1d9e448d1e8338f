// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/expression.h"

#include <dwarf.h>

enum {
	VALUES_MAX = 16,
	RUN_MAX = 8 * OP_STEPS_MAX, /* the limit on steps executed, since an expression may loop */
};

struct machine {
	const struct op_memory *memory;
	const struct op_regs *regs;
	uint64_t cfa;
	uint64_t values[VALUES_MAX];
	unsigned int n;
	bool invalid; /* the expression is malformed or unsupported */
	bool unreadable; /* it needs bytes that were not copied */
};

static void push(struct machine *m, uint64_t value)
{
	if (m->n == VALUES_MAX)
		m->invalid = true;
	else
		m->values[m->n++] = m->regs->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct machine *m, uint64_t depth)
{
	if (depth < m->n)
		return m->values[m->n - 1 - depth];
	m->invalid = true;
	return 0;
}

static uint64_t pop(struct machine *m)
{
	uint64_t value = peek(m, 0);

	m->n -= m->n > 0;
	return value;
}

static int64_t as_signed(const struct machine *m, uint64_t value)
{
	return m->regs->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t load(struct machine *m, uint64_t address, uint64_t size)
{
	uint64_t value = 0;

	if (!size || size > m->regs->word_size)
		m->invalid = true;
	else if (!op_memory_read_any(m->memory, address, size, &value) &&
		 !op_memory_read_red_zone(m->memory, address, size, &value))
		m->unreadable = true;
	return value;
}

static uint64_t binary(struct machine *m, uint16_t atom, uint64_t a, uint64_t b)
{
	int64_t left = as_signed(m, a), right = as_signed(m, b);

	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return left >> op_min(b, 63U);
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_ge:
		return left >= right;
	default:
		break;
	}
	if (atom == DW_OP_div && b)
		return right == -1 ? -a : (uint64_t)(left / right);
	if (atom == DW_OP_mod && b)
		return a % b;
	m->invalid = true;
	return 0;
}

/* Moves the top value down by @depth places. */
static void rotate(struct machine *m, unsigned int depth)
{
	uint64_t top = peek(m, 0);

	peek(m, depth);
	if (m->invalid)
		return;

	uint64_t *slot = &m->values[m->n - 1 - depth];

	memmove(slot + 1, slot, depth * sizeof(*slot));
	*slot = top;
}

/* Returns how many steps to skip. */
static int64_t operate(struct machine *m, const struct op_step *step)
{
	uint64_t top;

	switch (step->atom) {
	case DW_OP_consts:
		push(m, step->number);
		break;
	case DW_OP_bregx:
		push(m, m->regs->r[step->reg] + step->number);
		break;
	case DW_OP_call_frame_cfa:
		push(m, m->cfa);
		break;
	case DW_OP_plus_uconst:
		push(m, pop(m) + step->number);
		break;
	case DW_OP_deref:
		push(m, load(m, pop(m), m->regs->word_size));
		break;
	case DW_OP_deref_size:
		push(m, load(m, pop(m), step->number));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(m, peek(m, step->atom == DW_OP_over));
		break;
	case DW_OP_pick:
		push(m, peek(m, step->number));
		break;
	case DW_OP_drop:
		pop(m);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(m, step->atom == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_abs:
		top = pop(m);
		push(m, as_signed(m, top) < 0 ? -top : top);
		break;
	case DW_OP_neg:
		push(m, -pop(m));
		break;
	case DW_OP_not:
		push(m, ~pop(m));
		break;
	case DW_OP_bra:
		return pop(m) ? step->number : 0;
	case DW_OP_skip:
		return step->number;
	case DW_OP_nop:
		break;
	default:
		top = pop(m);
		push(m, binary(m, step->atom, pop(m), top));
	}
	return 0;
}

/*
 * Compilers often leave a register's rule in force after the epilogue has restored the register.
 * Its slot is then outside what is left of the frame, and the register itself has the value.
 */
static bool is_restored(const struct machine *m, const struct op_step *step, uint64_t slot)
{
	return step->reg != OP_REG_IP && step->reg != OP_REG_SP &&
	       (slot < m->regs->r[OP_REG_SP] || slot >= m->cfa);
}

static void assign(struct machine *m, const struct op_step *step, bool interrupted,
		   struct op_regs *caller)
{
	uint64_t result = pop(m);

	if (step->atom == OP_STEP_SET_CFA)
		m->cfa = caller->r[OP_REG_SP] = result;
	else if (step->atom == OP_STEP_SET)
		caller->r[step->reg] = result;
	else if (!interrupted || !is_restored(m, step, result))
		caller->r[step->reg] = load(m, result, m->regs->word_size);
	m->n = 0;
	/* Only the CFA, SP and IP are essential. Any other unreadable register becomes 0. */
	if (m->unreadable && step->atom != OP_STEP_SET_CFA && step->reg != OP_REG_IP &&
	    step->reg != OP_REG_SP) {
		caller->r[step->reg] = 0;
		m->unreadable = false;
	}
}

enum op_stack_end op_program_run(const struct op_step *steps, const struct op_memory *memory,
				 bool interrupted, struct op_regs *regs)
{
	struct machine m = { .memory = memory, .regs = regs };
	struct op_regs caller = *regs;

	for (unsigned int run = 0; steps->atom != OP_STEP_STOP; run++, steps++) {
		if (steps->atom < OP_STEP_SET_CFA) {
			steps += operate(&m, steps);
		} else {
			assign(&m, steps, interrupted, &caller);
			if (m.unreadable)
				return OP_END_COPY;
		}
		if (m.invalid || run == RUN_MAX)
			return OP_END_BAD_RULE;
	}
	*regs = caller;
	return OP_END_NOT_YET;
}
