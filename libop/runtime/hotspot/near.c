// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the point that the JIT has described, and that best stands for one that it has not. */
#include "libop/runtime/hotspot/run.h"

enum {
	/* In instructions. */
	NEAR_STEPS = 400,
	DETOUR_STEPS = 24,
};

static bool is_direct(const struct op_jvm_insn *insn)
{
	return insn->kind == OP_JVM_INSN_JUMP || insn->kind == OP_JVM_INSN_BRANCH;
}

/* Returns the scope of the call that comes straight after @pc, as on the way to a trap. */
static uint32_t scope_of_detour(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc)
{
	struct op_jvm_insn insn;

	for (int i = 0; i < DETOUR_STEPS && op_jvm_decode(vm, blob, pc, &insn); i++) {
		pc += insn.length;
		if (insn.kind == OP_JVM_INSN_CALL)
			return op_jvm_scope_at(vm, blob, pc);
		if (insn.kind > OP_JVM_INSN_POLL)
			break;
	}
	return 0;
}

/* Whether the code at @pc soon comes to @loop, and passes no other poll on the way. */
static bool leads_to(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc,
		     struct op_jvm_range loop)
{
	uint64_t fork = 0;
	struct op_jvm_insn insn;

	for (int i = 0, begun = 0; pc && i < 3 * DETOUR_STEPS && !op_jvm_within(loop, pc); i++) {
		if (i == begun + DETOUR_STEPS || !op_jvm_decode(vm, blob, pc, &insn) ||
		    insn.kind == OP_JVM_INSN_CALL || insn.kind == OP_JVM_INSN_RETURN ||
		    (i && insn.kind == OP_JVM_INSN_POLL && op_jvm_scope_at(vm, blob, pc))) {
			pc = fork;
			fork = 0;
			begun = i;
			continue;
		}
		pc += insn.length;
		if (!is_direct(&insn))
			continue;

		uint64_t target = pc + insn.distance;

		if (insn.kind == OP_JVM_INSN_JUMP || op_jvm_within(loop, target))
			pc = target;
		else if (!fork)
			fork = target;
	}
	return op_jvm_within(loop, pc);
}

/*
 * Unless the JVM runs with DebugNonSafepoints, only calls, polls and traps have a PcDesc. The next
 * one by address may belong to any part of the method, so this takes the next one that the code
 * comes to or passes. What follows a loop says nothing about it, unless it leads back there.
 */
uint32_t op_jvm_scope_near(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc, bool *loops)
{
	struct op_jvm_range loop = { 0 }; /* the innermost one around the instruction */
	uint64_t at = pc, turned = 0; /* the last branch by which it went round a loop */
	bool has_left = false, has_jumped = false;
	struct op_jvm_insn insn;

	for (int i = 0; i < NEAR_STEPS && op_jvm_decode(vm, blob, at, &insn); i++) {
		/* The PcDesc at the target of a jump is that of the call before it, or of a poll. */
		bool is_own = !has_jumped || insn.kind == OP_JVM_INSN_POLL;
		uint32_t scope = is_own ? op_jvm_scope_at(vm, blob, at) : 0;

		if (scope)
			return !has_left || leads_to(vm, blob, at, loop) ? scope : 0;

		bool is_jump = insn.kind == OP_JVM_INSN_JUMP;

		*loops |= has_left || (i && at == pc);
		at += insn.length;
		has_jumped = false;
		if (insn.kind == OP_JVM_INSN_RETURN || insn.kind == OP_JVM_INSN_JUMP_COMPUTED)
			break;
		if (!is_direct(&insn))
			continue;

		uint64_t target = at + insn.distance;

		if (!is_jump && !has_left && (scope = scope_of_detour(vm, blob, target)))
			return scope;
		if (!is_jump && at == turned) {
			has_left = true;
		} else if (is_jump || (target <= pc && at > pc && !turned)) {
			if (!is_jump) {
				loop = (struct op_jvm_range){ target, at };
				turned = at;
			}
			at = target;
			has_jumped = true;
		}
	}
	return 0;
}
