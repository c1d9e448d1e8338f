// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/readers.h"

#include "libop/runtime/hotspot/method.h"
#include "libop/runtime/hotspot/site.h"

enum {
	WORD = sizeof(uint64_t),
	/* A virtual thread's entry has a few words, and below it are one method's arguments. */
	ENTRY_WORDS_MAX = 320,
	PACE_MS = 25,
};

/* Sets @end to OP_END_COPY if the value lies beyond the copy of the stack. */
static bool evaluate(const struct op_step_over *over, const struct op_jvm_value *value,
		     uint64_t *out, enum op_stack_end *end)
{
	if (!op_jvm_is_known(value))
		return false;

	uint64_t x = value->reg == OP_REG_SP ? over->frame.sp :
		     value->reg == OP_REG_FP ? over->frame.fp :
					       over->regs->r[value->reg];

	x += value->offsets[0];
	for (unsigned int i = 1; i <= value->loads; i++) {
		if (x - over->frame.sp > OP_FRAME_MAX)
			return false;
		if (!op_memory_read(over->memory, x, WORD, &x)) {
			*end = OP_END_COPY;
			return false;
		}
		x += value->offsets[i];
	}
	*out = x;
	return true;
}

static bool value_of(const struct op_step_over *over, const struct op_jvm_value *value,
		     uint64_t *out)
{
	return evaluate(over, value, out, &(enum op_stack_end){ 0 });
}

static void add_unknown(struct op_jvm *vm, const struct op_step_over *over)
{
	op_runtime_add_frame(vm->runtime, over->index, op_runtime_unknown(OP_LANGUAGE_JAVA), 0);
}

static void add_interpreted(struct op_jvm *vm, const struct op_step_over *over,
			    struct op_jvm_activation activation)
{
	uint64_t address, bcp = over->regs->r[op_jvm_machine.bcp];

	vm->met_doubt = false;

	const struct op_jvm_method *method =
		value_of(over, &activation.method, &address) ? op_jvm_method(vm, address) : NULL;

	if (!method || vm->met_doubt) {
		add_unknown(vm, over);
		return;
	}
	/* The register is saved in the frame only for calls. A prologue has neither. */
	if ((!over->frame.interrupted || !op_jvm_within(method->bytecodes, bcp)) &&
	    !value_of(over, &activation.bcp, &bcp))
		bcp = method->bytecodes.start;

	uint32_t line = op_jvm_within(method->bytecodes, bcp) ?
				op_jvm_line(vm, method, (uint32_t)(bcp - method->bytecodes.start)) :
				0;

	op_runtime_add_frame(vm->runtime, over->index, method->function, line);
}

static void add_frames(struct op_jvm *vm, const struct op_step_over *over,
		       const struct op_jvm_site *site)
{
	if (site->kind == OP_JVM_INTERPRETER && op_jvm_is_known(&site->activation.method)) {
		add_interpreted(vm, over, site->activation);
		return;
	}
	if (site->is_stale) {
		struct op_frame_regs original = { 0 };
		uint64_t blob = site->blob;

		op_memory_read(over->memory, over->frame.sp + site->original_pc, WORD,
			       &original.ip);
		original.ip = op_unsigned_address(original.ip);
		site = op_jvm_heap_of(vm, original.ip) ? op_jvm_site(vm, &original) : NULL;
		site = site && site->blob == blob ? site : NULL;
	}
	if (!site || !op_jvm_site_is_sure(vm, site)) {
		add_unknown(vm, over);
		return;
	}
	for (uint32_t i = 0; i < site->n_frames; i++)
		op_runtime_add_frame(vm->runtime, over->index, site->frames[i].function,
				     site->frames[i].line);
}

static enum op_stack_end apply(const struct op_step_over *over, const struct op_jvm_rule *rule,
			       struct op_frame_regs *caller)
{
	enum op_stack_end end = OP_END_REWRITTEN;

	*caller = (struct op_frame_regs){ .sp = over->frame.sp,
					  .is_sp_loose = !op_jvm_is_known(&rule->sp) };
	if (OP_HAS_LINK_REGISTER && over->frame.is_sp_loose && rule->ip.reg == OP_REG_SP)
		return OP_END_NO_RULE;
	if (!evaluate(over, &rule->ip, &caller->ip, &end) ||
	    !evaluate(over, &rule->fp, &caller->fp, &end) ||
	    (!caller->is_sp_loose && !evaluate(over, &rule->sp, &caller->sp, &end)))
		return end;
	caller->ip = op_unsigned_address(caller->ip);

	/* On arm64 an interpreted callee takes over the room for operands that its caller has left. */
	if (OP_HAS_LINK_REGISTER && caller->sp <= over->frame.sp &&
	    (over->frame.interrupted || caller->fp > over->frame.fp)) {
		caller->is_sp_loose |= caller->sp < over->frame.sp;
		caller->sp = over->frame.sp;
		return OP_END_NOT_YET;
	}

	/* So that a walk cannot go round, a caller needs a frame, or a register to keep its link in. */
	bool keeps_link = OP_HAS_LINK_REGISTER && !rule->ip.loads && caller->ip != over->frame.ip;

	if (caller->sp - over->frame.sp > OP_FRAME_MAX ||
	    (caller->sp == over->frame.sp && !over->frame.interrupted && !keeps_link))
		return OP_END_BAD_RULE;
	return OP_END_NOT_YET;
}

/* Whether a frame of this @kind can have been called from @caller. */
static enum op_stack_end check_caller(struct op_jvm *vm, enum op_jvm_blob_kind kind,
				      const struct op_frame_regs *caller)
{
	/* C code calls Java only through a stub. The unwinder checks such a caller. */
	if (!op_jvm_heap_of(vm, caller->ip))
		return kind == OP_JVM_STUB && !caller->is_sp_loose ? OP_END_NOT_YET :
								     OP_END_BAD_RULE;

	const struct op_jvm_site *site = op_jvm_site(vm, caller);

	if (!site)
		return OP_END_NO_RULE;
	if (kind == OP_JVM_DEOPTIMIZER && site->kind != OP_JVM_COMPILED)
		return OP_END_REWRITTEN;
	if (caller->is_sp_loose && site->kind != OP_JVM_INTERPRETER &&
	    caller->ip != vm->call_return)
		return OP_END_REWRITTEN;
	/* A poll for a safepoint is no call. */
	return site->is_return || site->is_barrier || kind == OP_JVM_SAFEPOINT ? OP_END_NOT_YET :
										 OP_END_BAD_RULE;
}

static bool is_mounting(struct op_jvm *vm, const struct op_step_over *over)
{
	const struct op_jvm_site *site =
		op_jvm_heap_of(vm, over->frame.ip) ? op_jvm_site(vm, &over->frame) : NULL;
	const struct op_jvm_method *method;
	uint64_t address;

	if (!site || site->kind != OP_JVM_INTERPRETER)
		return site && site->mounts;
	return value_of(over, &site->activation.method, &address) &&
	       (method = op_jvm_method(vm, address)) && method->mounts;
}

/*
 * A virtual thread that is resumed gets only its newest frames back from the heap. They lie on the
 * frame of its entry, whose size the JVM does not state, but whose caller is always the same method.
 */
static enum op_stack_end pass_barrier(struct op_jvm *vm, struct op_step_over *over)
{
	struct op_step_over carrier = *over;

	add_unknown(vm, over);
	for (uint32_t words = 2; words < ENTRY_WORDS_MAX; words++) {
		struct op_jvm_rule rule = op_jvm_rule_by_size(words * WORD);
		enum op_stack_end end = apply(over, &rule, &carrier.frame);

		if (end != OP_END_NOT_YET)
			return end;
		if (is_mounting(vm, &carrier)) {
			over->frame = carrier.frame;
			return OP_END_NOT_YET;
		}
	}
	return OP_END_NO_RULE;
}

static enum op_stack_end step_over(struct op_jvm *vm, struct op_step_over *over)
{
	const struct op_jvm_site *site = op_jvm_site(vm, &over->frame);
	struct op_frame_regs caller;

	if (!site) {
		add_unknown(vm, over);
		return OP_END_NO_RULE;
	}
	if (site->is_barrier)
		return pass_barrier(vm, over);

	enum op_jvm_blob_kind kind = site->kind;
	enum op_stack_end end =
		site->has_rule ? apply(over, &site->rule, &caller) : OP_END_REWRITTEN;

	add_frames(vm, over, site);
	if (end == OP_END_NOT_YET)
		end = check_caller(vm, kind, &caller);
	if (end == OP_END_NOT_YET)
		over->frame = caller;
	return end;
}

static bool step(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		 struct op_step_over *over, enum op_stack_end *end)
{
	struct op_jvm *vm = runtime->state;

	if (!op_jvm_heap_of(vm, over->frame.ip))
		return false;
	if (sample->time != vm->time || !vm->time)
		op_jvm_begin(vm, sample);
	*end = step_over(vm, over);
	return true;
}

const struct op_runtime_reader op_hotspot_reader = {
	.name = "HotSpot",
	.marker = "gHotSpotVMStructs",
	.layout_size = sizeof(struct op_jvm_file),
	.state_size = sizeof(struct op_jvm),
	.pace_ms = PACE_MS,
	.open = op_jvm_open,
	.attach = op_jvm_attach,
	.step = step,
};
