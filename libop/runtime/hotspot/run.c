// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/run.h"

#include <string.h>

enum {
	WORD = sizeof(uint64_t),
	/* The slots of an interpreted frame, in words from its frame pointer. */
	SLOT_SENDER_SP = -1,
	SLOT_METHOD = -3,
	/* In instructions. A stub that hashes is one long unrolled loop. */
	METHOD_STEPS = 200,
	STUB_STEPS = 4000,
};

static const struct op_jvm_value no_value = { .reg = UINT16_MAX };

static struct op_jvm_value word_at(struct op_jvm_value address)
{
	address.loads++;
	return address;
}

static struct op_jvm_value slot_of(enum op_reg reg, int64_t words)
{
	return word_at(op_jvm_plus(op_jvm_in_register(reg), words * WORD));
}

struct op_jvm_rule op_jvm_rule_by_size(uint32_t size)
{
	return (struct op_jvm_rule){ .ip = slot_of(OP_REG_SP, (int64_t)size / WORD - 1),
				     .sp = op_jvm_plus(op_jvm_in_register(OP_REG_SP), size),
				     .fp = slot_of(OP_REG_SP, (int64_t)size / WORD - 2) };
}

struct op_jvm_rule op_jvm_rule_by_frame_pointer(void)
{
	return (struct op_jvm_rule){ .ip = slot_of(OP_REG_FP, 1),
				     .sp = op_jvm_plus(op_jvm_in_register(OP_REG_FP), 2L * WORD),
				     .fp = slot_of(OP_REG_FP, 0) };
}

struct op_jvm_rule op_jvm_rule_of_interpreter(struct op_jvm_activation *activation)
{
	struct op_jvm_rule rule = op_jvm_rule_by_frame_pointer();

	/* The callee's locals lie between, so the frame keeps its caller's stack pointer. */
	rule.sp = slot_of(OP_REG_FP, SLOT_SENDER_SP);
	activation->method = slot_of(OP_REG_FP, SLOT_METHOD);
	activation->bcp = slot_of(OP_REG_FP, op_jvm_machine.bcp_slot);
	return rule;
}

struct op_jvm_value op_jvm_unknown(struct op_jvm_run *run)
{
	return op_jvm_in_register(++run->last_unknown);
}

static struct op_jvm_store *find_store(struct op_jvm_path *path, const struct op_jvm_value *address)
{
	for (unsigned int i = 0; i < path->n_stores; i++)
		if (!memcmp(&path->stores[i].address, address, sizeof(*address)))
			return &path->stores[i];
	return NULL;
}

struct op_jvm_value op_jvm_load(struct op_jvm_run *run, struct op_jvm_value address)
{
	const struct op_jvm_store *found = find_store(&run->path, &address);

	if (found)
		return found->value;
	/* Neither the thread nor what is below the stack pointer was copied. */
	if (!op_jvm_is_known(&address) || address.loads == OP_JVM_LOADS_MAX ||
	    address.reg == op_jvm_machine.thread ||
	    (address.reg == OP_REG_SP && !address.loads && address.offsets[0] < 0))
		return op_jvm_unknown(run);
	return word_at(address);
}

/* The first stores of a path are those that build a frame, so later ones may be dropped. */
void op_jvm_store(struct op_jvm_run *run, struct op_jvm_value address, struct op_jvm_value value)
{
	struct op_jvm_path *path = &run->path;
	struct op_jvm_store *found = find_store(path, &address);

	if (found)
		found->value = value;
	else if (op_jvm_is_known(&value) && path->n_stores < OP_JVM_STORES_MAX)
		path->stores[path->n_stores++] = (struct op_jvm_store){ address, value };
}

/* Puts @value, which is in terms of the registers on the path, in terms of the first ones. */
static struct op_jvm_value resolve(struct op_jvm_run *run, struct op_jvm_value value)
{
	struct op_jvm_value result = op_jvm_plus(run->path.r[value.reg], value.offsets[0]);

	for (unsigned int i = 1; i <= value.loads; i++)
		result = op_jvm_plus(op_jvm_load(run, result), value.offsets[i]);
	return result;
}

enum op_jvm_outcome op_jvm_conclude(struct op_jvm_run *run, struct op_jvm_rule rule)
{
	rule = (struct op_jvm_rule){ resolve(run, rule.ip), resolve(run, rule.sp),
				     resolve(run, rule.fp) };
	if (!op_jvm_is_known(&rule.ip) || !op_jvm_is_known(&rule.fp))
		return OP_JVM_PATH_ENDS;
	run->rule = rule;
	run->has_rule = true;
	return OP_JVM_FOUND;
}

enum op_jvm_outcome op_jvm_conclude_interpreted(struct op_jvm_run *run)
{
	struct op_jvm_activation slots;

	if (op_jvm_conclude(run, op_jvm_rule_of_interpreter(&slots)) != OP_JVM_FOUND)
		return OP_JVM_PATH_ENDS;
	run->activation.method = resolve(run, slots.method);
	run->activation.bcp = resolve(run, slots.bcp);
	return OP_JVM_FOUND;
}

enum op_jvm_outcome op_jvm_conclude_whole(struct op_jvm_run *run)
{
	return op_jvm_conclude(run, op_jvm_rule_by_size(run->blob->frame_size));
}

enum op_jvm_outcome op_jvm_jump_away(struct op_jvm_run *run)
{
	if (!run->has_rule)
		op_jvm_conclude(run, op_jvm_frameless());
	return OP_JVM_PATH_ENDS;
}

enum op_jvm_outcome op_jvm_conclude_popped(struct op_jvm_run *run, enum op_reg reg)
{
	return op_jvm_conclude(run, (struct op_jvm_rule){ op_jvm_in_register(reg),
							  op_jvm_in_register(OP_REG_SP),
							  op_jvm_in_register(OP_REG_FP) });
}

static void clobber(struct op_jvm_run *run, uint64_t registers)
{
	for (enum op_reg reg = 0; reg < OP_REG_IP; reg++)
		if (registers >> reg & 1)
			run->path.r[reg] = op_jvm_unknown(run);
}

enum op_jvm_outcome op_jvm_call(struct op_jvm_run *run)
{
	if ((run->blob->is_whole_at_calls || op_jvm_scope_at(run->vm, run->blob, run->path.pc)) &&
	    op_jvm_conclude(run, op_jvm_rule_at_call(run->vm, run->blob, run->path.pc)) ==
		    OP_JVM_FOUND)
		return OP_JVM_FOUND;
	clobber(run, op_jvm_machine.clobbered);
	return OP_JVM_GOES_ON;
}

static bool is_new_target(struct op_jvm_run *run, uint64_t target)
{
	for (unsigned int i = 0; i < run->n_targets; i++)
		if (run->targets[i] == target)
			return false;
	if (run->n_targets == OP_JVM_TARGETS_MAX)
		return false;
	run->targets[run->n_targets++] = target;
	return true;
}

enum op_jvm_outcome op_jvm_branch(struct op_jvm_run *run, uint64_t target, bool is_taken)
{
	if (!op_jvm_within(run->blob->code, target))
		return is_taken ? op_jvm_jump_away(run) : OP_JVM_GOES_ON;
	if (is_taken) {
		const struct op_jvm_value *sp = &run->path.r[OP_REG_SP];

		if (sp->reg == OP_REG_SP && !sp->loads)
			run->pushed = op_max(run->pushed, sp->offsets[0]);
		run->path.pc = target;
		return is_new_target(run, target) ? OP_JVM_GOES_ON : OP_JVM_PATH_ENDS;
	}
	if (run->n_forks < OP_JVM_FORKS_MAX && is_new_target(run, target)) {
		run->forks[run->n_forks] = run->path;
		run->forks[run->n_forks++].pc = target;
	}
	return OP_JVM_GOES_ON;
}

bool op_jvm_derive_rule(struct op_jvm *vm, struct op_jvm_blob *blob,
			const struct op_frame_regs *frame, struct op_jvm_rule *out,
			struct op_jvm_activation *activation)
{
	unsigned int built = blob->kind == OP_JVM_INTERPRETER ? op_jvm_words_built(frame) : 0;
	bool is_compiled = blob->kind == OP_JVM_COMPILED;
	enum op_jvm_outcome outcome = OP_JVM_GOES_ON;
	struct op_jvm_run run;

	run.vm = vm;
	run.blob = blob;
	run.n_forks = run.n_targets = run.path.n_stores = 0;
	run.last_unknown = OP_REG_COUNT;
	run.has_rule = run.has_lost_sp = false;
	run.pushed = 0;
	run.activation = (struct op_jvm_activation){ no_value, no_value };
	run.path.pc = frame->ip;
	for (enum op_reg reg = 0; reg < OP_REG_IP; reg++)
		run.path.r[reg] = op_jvm_in_register(reg);
	clobber(&run, frame->interrupted ? op_jvm_stale_registers(vm, blob, frame->ip) :
					   op_jvm_machine.clobbered);
	/* What is pushed from here on is read back through the frame pointer. */
	if (built)
		run.path.r[OP_REG_FP] =
			op_jvm_plus(op_jvm_in_register(OP_REG_SP), (built - 1L) * WORD);
	for (int steps = is_compiled ? METHOD_STEPS : STUB_STEPS; steps && vm->work > 0; steps--) {
		outcome = run.path.pc == blob->body ? op_jvm_conclude_whole(&run) :
						      op_jvm_advance(&run);
		if (outcome == OP_JVM_FOUND || (outcome == OP_JVM_PATH_ENDS && !run.n_forks))
			break;
		if (outcome == OP_JVM_PATH_ENDS)
			run.path = run.forks[--run.n_forks];
	}
	/* An epilogue is short, and a barrier's slow path soon jumps back to the method's body. */
	if (is_compiled && !run.has_rule && !run.has_lost_sp && frame->ip >= blob->body &&
	    !op_remote_is_gone(vm->memory)) {
		run.rule = op_jvm_rule_by_size(blob->frame_size + run.pushed);
		run.has_rule = true;
	}
	if (!run.has_rule)
		return false;
	*out = run.rule;
	*activation = run.activation;
	return true;
}
