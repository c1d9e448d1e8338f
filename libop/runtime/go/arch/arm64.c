// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/arm64/decode.h"
#include "libop/arch/arm64/encoding.h"
#include "libop/runtime/go/layout.h"

static struct op_a64_insn insn_at(const uint8_t *code, size_t at)
{
	return op_a64_decode(op_a64_word(code + at));
}

static bool changes_stack(const struct op_a64_insn *insn)
{
	return insn->kind == OP_A64_ADD && insn->rd == OP_REG_SP && insn->rn != OP_REG_SP;
}

static bool loads_from(const struct op_a64_insn *insn, unsigned int base)
{
	return insn->kind == OP_A64_LOAD && !insn->is_pair && insn->rn == base;
}

/* Returns 0 for the wrapper that has the same name, since that stays on its stack. */
static uint64_t return_after_change(const uint8_t *code, size_t size, uint64_t address)
{
	bool has_changed = false;

	for (size_t at = 0; at + OP_A64_SIZE <= size; at += OP_A64_SIZE) {
		struct op_a64_insn insn = insn_at(code, at);

		has_changed |= changes_stack(&insn);
		if (has_changed && insn.kind == OP_A64_CALL_REGISTER)
			return address + at + OP_A64_SIZE;
	}
	return 0;
}

/* systemstack() loads g.m, then m.gsignal, m.g0 and m.curg, and at last the new g.sched.sp. */
static void learn_fields(struct op_go_layout *layout, const uint8_t *code, size_t size)
{
	unsigned int m = OP_A64_ZERO;

	for (size_t at = 0; at + OP_A64_SIZE <= size; at += OP_A64_SIZE) {
		struct op_a64_insn insn = insn_at(code, at);

		if (changes_stack(&insn))
			break;
		if (loads_from(&insn, m)) {
			layout->m_gsignal = layout->m_gsignal ?: (int32_t)insn.imm;
			layout->m_curg = (int32_t)insn.imm;
		} else if (loads_from(&insn, OP_REG_GOROUTINE) && m == OP_A64_ZERO) {
			layout->g_m = (int32_t)insn.imm;
			m = insn.rd;
		} else if (loads_from(&insn, OP_REG_GOROUTINE)) {
			layout->g_sched_sp = (int32_t)insn.imm;
		}
	}
	layout->frame_record = -OP_A64_WORD;
}

/* load_g() begins with a branch for programs that have no C code. */
static void learn_tls(struct op_go_layout *layout, const uint8_t *code, size_t size,
		      uint64_t address)
{
	for (size_t at = OP_A64_SIZE; at <= size && !layout->has_tls_g; at += OP_A64_SIZE)
		if (insn_at(code, at - OP_A64_SIZE).kind == OP_A64_BRANCH)
			layout->has_tls_g = op_thread_local_in(code + at, size - at, address + at,
							       &layout->tls_g);
}

void op_go_layout_learn(struct op_go_layout *layout, const char *name, const uint8_t *code,
			size_t size, uint64_t address)
{
	uint64_t after_change = return_after_change(code, size, address);

	if (!strcmp(name, "runtime.load_g")) {
		learn_tls(layout, code, size, address);
	} else if (after_change && !strcmp(name, "runtime.asmcgocall")) {
		layout->in_asmcgocall = after_change;
	} else if (after_change && !strcmp(name, "runtime.systemstack")) {
		layout->in_systemstack = after_change;
		learn_fields(layout, code, size);
	}
}
