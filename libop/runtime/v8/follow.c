// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/follow.h"

#include <string.h>

#include "libop/base/cleanup.h"

enum {
	INTERPRETER_REACH = 1024,
};

struct op_v8_rule op_v8_load(const struct op_v8_path *p, int32_t at)
{
	for (unsigned int i = 1; i <= op_min(p->n_slots, (unsigned int)OP_V8_SLOTS_MAX); i++)
		if (p->slots[(p->n_slots - i) % OP_V8_SLOTS_MAX].at == at)
			return p->slots[(p->n_slots - i) % OP_V8_SLOTS_MAX].value;
	return p->is_sp_lost || at < 0 ? OP_V8_LOST :
					 (struct op_v8_rule){ .kind = OP_V8_ON_STACK, .at = at };
}

void op_v8_store(struct op_v8_path *p, int32_t at, struct op_v8_rule value)
{
	p->slots[p->n_slots % OP_V8_SLOTS_MAX].at = at;
	p->slots[p->n_slots++ % OP_V8_SLOTS_MAX].value = value;
}

enum op_v8_outcome op_v8_decide(struct op_v8_search *s, struct op_v8_rule rule)
{
	s->result = rule;
	return rule.kind == OP_V8_MISLAID ? OP_V8_ENDS : OP_V8_DECIDES;
}

enum op_v8_outcome op_v8_has_frame(struct op_v8_search *s)
{
	return op_v8_decide(s, (struct op_v8_rule){ .kind = OP_V8_IN_FRAME });
}

static bool is_new(struct op_v8_search *s, uint64_t offset)
{
	for (unsigned int i = 0; i < s->n_visited; i++)
		if (s->visited[i] == offset)
			return false;
	s->visited[s->n_visited++] = offset;
	return true;
}

enum op_v8_outcome op_v8_branch(struct op_v8_search *s, struct op_v8_path *p, uint64_t target,
				bool is_taken)
{
	if (is_taken) {
		p->offset = target;
		return is_new(s, target) ? OP_V8_GOES_ON : OP_V8_ENDS;
	}
	if (s->n_branches < OP_V8_BRANCHES_MAX && is_new(s, target)) {
		s->branches[s->n_branches] = *p;
		s->branches[s->n_branches++].offset = target;
	}
	return OP_V8_GOES_ON;
}

struct op_v8_rule op_v8_rule_at(struct op_code_window *code, uint64_t offset, bool is_builtin)
{
	struct op_v8_search s;
	struct op_v8_path path = { .offset = offset };

	s.code = code;
	s.is_builtin = is_builtin;
	s.n_branches = s.n_visited = 0;
	s.result = (struct op_v8_rule){ .kind = OP_V8_IN_FRAME };
	for (int i = 0; i < OP_REG_IP; i++)
		path.regs[i] = (struct op_v8_rule){ .kind = OP_V8_IN_REGISTER, .at = i };
	for (int i = 0; i < OP_V8_STEPS_MAX; i++) {
		enum op_v8_outcome outcome = op_v8_advance(&s, &path);

		if (outcome == OP_V8_DECIDES || (outcome == OP_V8_ENDS && !s.n_branches))
			break;
		if (outcome == OP_V8_ENDS)
			path = s.branches[--s.n_branches];
	}
	return s.result;
}

bool op_v8_find_interpreter(const uint8_t *builtins, size_t size, struct op_span *out)
{
	const uint8_t *at =
		memmem(builtins, size, op_v8_machine.dispatch, op_v8_machine.dispatch_size);

	if (!at || at - builtins < INTERPRETER_REACH)
		return false;
	/* A second copy may follow it. Its other neighbours have no frames with a context. */
	*out = (struct op_span){ .offset = (uint64_t)(at - builtins) - INTERPRETER_REACH,
				 .size = 3ULL * INTERPRETER_REACH };
	return true;
}
