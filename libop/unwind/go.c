// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/go.h"

#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/base/cleanup.h"

enum go_role {
	ORDINARY,
	ROOT, /* it is the outermost frame */
	SWITCH, /* it runs its callees on another stack */
	CALLBACK, /* C code enters Go through it */
	INJECTED, /* a signal handler faked a call of it from the interrupted instruction */
};

static enum go_role role_of(const struct op_go_function *function)
{
	static const struct {
		const char *name;
		enum go_role role;
	} roles[] = {
		{ "runtime.goexit", ROOT },
		{ "runtime.mstart", ROOT },
		{ "runtime.rt0_go", ROOT },
		/* These restart the thread's system stack, and never return to the goroutine. */
		{ "runtime.mcall", ROOT },
		{ "runtime.morestack", ROOT },
		{ "runtime.systemstack", SWITCH },
		{ "runtime.asmcgocall", SWITCH },
		{ "runtime.asyncPreempt", INJECTED },
		{ "runtime.sigpanic", INJECTED },
		{ "runtime.sigpanic0", INJECTED },
		{ "crosscall2", CALLBACK },
		{ "runtime.sigtramp", ORDINARY },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(roles); i++)
		if (!strcmp(function->name, roles[i].name))
			return roles[i].role;
	return function->is_outermost ? ROOT : function->switches_stack ? SWITCH : ORDINARY;
}

bool op_go_rule(struct op_pclntab *table, uint64_t vaddr, unsigned int word,
		struct op_rule_draft *draft)
{
	struct op_rule *out = &draft->rule;
	struct op_go_function function;
	uint32_t depth;

	if (!op_pclntab_find(table, vaddr, &function))
		return false;

	enum go_role role = role_of(&function);

	if (role == ROOT) {
		*out = op_rule_end(OP_END_COMPLETE);
		out->flags = OP_RULE_FP_CHAIN;
		return true;
	}
	if (!op_pclntab_depth(table, &function, vaddr, &depth))
		return false;
	*out = op_arch_go_rule(depth, op_min(depth, op_pclntab_frame_size(table, &function)), word);
	if (role == INJECTED)
		op_arch_go_injected(draft);
	/* The caller's stack was not copied. Only the saved frame pointer leads there. */
	if (role == SWITCH)
		*out = (struct op_rule){ .kind = OP_RULE_END,
					 .end = OP_END_COPY,
					 .saved = { out->saved[0] } };
	/* In a callback, a cleared frame pointer leads here, past all the frames of Go in between. */
	if (role != CALLBACK || !OP_GO_CLEARS_FRAME_POINTER)
		out->flags |= OP_RULE_FP_CHAIN;
	return true;
}
