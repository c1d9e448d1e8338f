// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/site.h"

#include <stdio.h>
#include <string.h>

#include "libop/base/clock.h"
#include "libop/runtime/hotspot/loop.h"
#include "libop/runtime/hotspot/method.h"

enum {
	INLINED_MAX = 128,
};

struct site_draft {
	struct op_jvm_site site;
	struct op_jvm_frame frames[INLINED_MAX];
};

static void name_stub(struct op_jvm *vm, const char *name, struct site_draft *draft)
{
	char text[sizeof((struct op_jvm_blob){ 0 }.name) + 2];

	snprintf(text, sizeof(text), "[%s]", name);
	draft->frames[0].function = op_runtime_function(vm->runtime, OP_LANGUAGE_JAVA, text, "", 0);
	draft->site.n_frames = 1;
}

static bool name_scopes(struct op_jvm *vm, const struct op_jvm_blob *blob, uint32_t innermost,
			struct site_draft *draft)
{
	struct op_jvm_scope scope = { .caller = innermost };
	uint32_t n = 0;

	for (; scope.caller; n++) {
		if (n == INLINED_MAX || vm->work-- <= 0 ||
		    !op_jvm_read_scope(vm, blob, scope.caller, &scope))
			return false;

		const struct op_jvm_method *method = op_jvm_method(vm, scope.method);

		if (!method)
			return false;
		draft->frames[n] =
			(struct op_jvm_frame){ .function = method->function,
					       .line = op_jvm_line(vm, method, scope.bci) };
		if (!n)
			draft->site.mounts = method->mounts;
	}
	draft->site.n_frames = n;
	/* Java 17 forgets the method of code that is being freed. */
	return scope.method == blob->method || !blob->method;
}

static bool name_method(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
			struct site_draft *draft)
{
	const struct op_jvm_method *method = op_jvm_method(vm, blob->method);

	if (!method)
		return false;
	draft->frames[0].function = method->function;
	if (pc < blob->body || method->first_line == method->last_line)
		draft->frames[0].line = method->first_line;
	draft->site.n_frames = 1;
	return true;
}

/* @pc is in a loop with no PcDesc. @around is the scope of the poll in a loop around it, or 0. */
static bool name_loop(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
		      uint32_t around, struct site_draft *draft)
{
	struct op_jvm_scope poll;

	if (!around) {
		draft->site.n_frames = op_jvm_frames_of_loop(vm, blob->method, draft->frames);
		return draft->site.n_frames || name_method(vm, blob, pc, draft);
	}
	if (!name_scopes(vm, blob, around, draft))
		return false;
	/* The poll's line is often that of the last call, which must not get the time of all. */
	if (op_jvm_read_scope(vm, blob, around, &poll) && op_jvm_calls_several_loops(vm, &poll))
		draft->frames[0].line = 0;
	return true;
}

static void derive_rule(struct op_jvm *vm, struct op_jvm_blob *blob,
			const struct op_frame_regs *frame, struct op_jvm_site *site)
{
	site->has_rule = op_jvm_derive_rule(vm, blob, frame, &site->rule, &site->activation);
}

static void set_rule(struct op_jvm_site *site, struct op_jvm_rule rule)
{
	site->rule = rule;
	site->has_rule = true;
}

static bool draft_compiled(struct op_jvm *vm, struct op_jvm_blob *blob,
			   const struct op_frame_regs *frame, struct site_draft *draft)
{
	struct op_jvm_site *site = &draft->site;
	uint64_t pc = frame->ip;
	uint32_t scope = frame->interrupted ? 0 : op_jvm_scope_at(vm, blob, pc);
	bool is_handler = pc >= blob->handlers && pc <= op_max(blob->deopt, blob->deopt_mh);
	bool loops = false;

	site->is_stale = pc == blob->deopt || pc == blob->deopt_mh;
	site->original_pc = blob->original_pc;
	site->is_return = scope || site->is_stale || op_jvm_follows_call(vm, blob, pc);
	/* A call that is no safepoint may be made with registers pushed, and have a PcDesc too. */
	if (scope)
		set_rule(site, op_jvm_rule_at_call(vm, blob, pc));
	else if (is_handler)
		set_rule(site, op_jvm_rule_by_size(blob->frame_size));
	else
		derive_rule(vm, blob, frame, site);
	/* A call that cannot reach its target goes by way of the method's own stubs. */
	if (OP_HAS_LINK_REGISTER && frame->interrupted && pc >= blob->stubs && !is_handler) {
		name_stub(vm, "trampoline", draft);
		return true;
	}
	if (!scope && pc >= blob->body && pc < blob->handlers)
		scope = op_jvm_scope_near(vm, blob, pc, &loops);
	if (loops)
		return name_loop(vm, blob, pc, scope, draft);
	return scope ? name_scopes(vm, blob, scope, draft) : name_method(vm, blob, pc, draft);
}

static void draft_stub(struct op_jvm *vm, struct op_jvm_blob *blob,
		       const struct op_frame_regs *frame, struct op_jvm_site *site)
{
	site->is_return = op_jvm_follows_call(vm, blob, frame->ip);
	derive_rule(vm, blob, frame, site);
	/* Its last frame lies on interpreted ones, which are still being filled in. */
	if (blob->kind == OP_JVM_DEOPTIMIZER && site->has_rule && site->rule.ip.reg == OP_REG_FP)
		site->has_rule = false;
	else if (!frame->interrupted && site->is_return && blob->is_whole_at_calls)
		set_rule(site, op_jvm_rule_at_call(vm, blob, frame->ip));
}

static void draft_interpreter(struct op_jvm *vm, const struct op_frame_regs *frame,
			      struct site_draft *draft)
{
	vm->interpreted_at = vm->interpreted_at ?: vm->time;

	struct op_jvm_blob blob = { .kind = OP_JVM_INTERPRETER,
				    .code = vm->interpreter,
				    .since = vm->interpreted_at };

	/* It pushes its return addresses itself. */
	draft->site.kind = OP_JVM_INTERPRETER;
	draft->site.is_return = true;
	derive_rule(vm, &blob, frame, &draft->site);
	if (!draft->site.has_rule && !frame->interrupted)
		set_rule(&draft->site, op_jvm_rule_of_interpreter(&draft->site.activation));
	name_stub(vm, "interpreter", draft);
}

static bool draft_blob(struct op_jvm *vm, const struct op_frame_regs *frame,
		       struct site_draft *draft)
{
	struct op_jvm_site *site = &draft->site;
	struct op_jvm_blob blob;

	if (!op_jvm_find_blob(vm, frame->ip, &blob))
		return false;
	site->blob = blob.address;
	site->kind = blob.kind;
	site->identity = blob.identity;
	site->read_at = blob.read_at;
	site->id = blob.id;
	if (blob.kind != OP_JVM_COMPILED)
		draft_stub(vm, &blob, frame, site);
	if (!op_jvm_is_nmethod(blob.kind)) {
		/* No call precedes the barrier, and it takes its stack pointer from the thread. */
		site->is_barrier = vm->version > 17 && !frame->interrupted && !site->is_return &&
				   !site->has_rule && !strncmp(blob.name, "StubRoutines", 12);
		name_stub(vm, blob.name, draft);
		return true;
	}
	vm->met_doubt = false;
	if (blob.kind == OP_JVM_COMPILED ? !draft_compiled(vm, &blob, frame, draft) :
					   !name_method(vm, &blob, frame->ip, draft))
		return false;
	/* Code can outlast its methods. If it runs again, it has not. */
	if (vm->met_doubt)
		site->named_at = op_clock_ns(CLOCK_MONOTONIC);
	/* Its parts were read at different times, so it must not have been replaced meanwhile. */
	return site->identity == op_jvm_blob_identity(vm, blob.address, true);
}

static bool draft_site(struct op_jvm *vm, const struct op_frame_regs *frame,
		       struct site_draft *draft)
{
	draft->site = (struct op_jvm_site){ 0 };
	draft->frames[0] = (struct op_jvm_frame){ 0 };
	if (op_jvm_is_interpreter(vm, frame->ip)) {
		draft_interpreter(vm, frame, draft);
	} else if (frame->ip == vm->call_return) {
		draft->site.is_return = true;
		set_rule(&draft->site, op_jvm_rule_by_frame_pointer());
		name_stub(vm, "call stub", draft);
	} else if (!draft_blob(vm, frame, draft)) {
		return false;
	}
	return vm->work > 0;
}

static bool still_holds(const struct op_jvm *vm, struct op_jvm_site *site, bool interrupted)
{
	bool is_recent = vm->time < site->seen_at + OP_NS_PER_S;

	/* To check it costs the read of a page. A stub may be freed without any count. */
	if (!site->blob || (is_recent && op_jvm_is_still(&vm->code, site->seen_at)))
		return true;
	if (site->identity == op_jvm_blob_identity(vm, site->blob, op_jvm_is_nmethod(site->kind))) {
		site->seen_at = vm->time;
		return true;
	}
	/*
	 * The last samples of a process are read after its exit. Other code may well have had an
	 * instruction at the same address, but hardly a call that ends there.
	 */
	return op_remote_is_gone(vm->memory) && !op_jvm_is_churning(vm) &&
	       (is_recent || !interrupted);
}

const struct op_jvm_site *op_jvm_site(struct op_jvm *vm, const struct op_frame_regs *frame)
{
	unsigned int memo = frame->interrupted ? OP_JVM_MEMO_INTERRUPTED : OP_JVM_MEMO_RETURN;

	if (op_jvm_within(vm->interpreter, frame->ip))
		memo += op_jvm_words_built(frame);

	uint64_t key = op_jvm_key(frame->ip, memo);
	struct op_jvm_site *site = op_memo_find(vm->runtime, key, 0);

	if (!site || !still_holds(vm, site, frame->interrupted)) {
		struct site_draft draft;

		if (site && vm->time < site->seen_at + OP_NS_PER_S)
			vm->reused_at = vm->time;
		if (vm->work <= 0 || !draft_site(vm, frame, &draft))
			return NULL;

		size_t size = draft.site.n_frames * sizeof(*draft.frames);

		site = op_memo_add(vm->runtime, key, 0, sizeof(*site) + size);
		if (!site)
			return NULL;
		*site = draft.site;
		site->seen_at = vm->time;
		site->frames = memcpy(site + 1, draft.frames, size);
	}
	return site;
}

bool op_jvm_site_is_sure(const struct op_jvm *vm, const struct op_jvm_site *site)
{
	if (vm->time < site->named_at)
		return false;
	if (vm->time >= site->read_at || op_jvm_is_still(&vm->code, vm->time))
		return true;
	if (op_jvm_is_churning(vm))
		return false;
	/* Java 17 takes two sweeps of all its code to free any, and does not count them. */
	return site->id <= vm->settled_id ||
	       ((vm->version == 17 || !vm->code.is_read) && !vm->is_overdue);
}
