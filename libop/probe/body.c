// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/body.h"

#include "libop/base/search.h"

/* What a byte is known to be. Both are set where instructions overlap. */
enum mark {
	STARTS = 1 << 0, /* the first byte of an instruction */
	INSIDE = 1 << 1 /* a later byte of one */
};

#define GO_CHECK_MAX 8 /* the most instructions in Go's stack check */

struct scan {
	struct op_body *body;
	const uint8_t *code;
	uint8_t *marks; /* for each byte */
	unsigned int word_size;
	bool has_call, has_indirect_jump;
};

static bool contains(const struct op_body *body, uint64_t address)
{
	return address - body->start < body->size;
}

static bool is_direct_jump(const struct op_insn *insn)
{
	return insn->kind == OP_INSN_BRANCH || insn->kind == OP_INSN_JUMP;
}

static bool decode(const struct scan *s, uint64_t at, struct op_body_insn *out)
{
	out->address = s->body->start + at;
	return op_insn_decode(s->code + at, s->body->size - at, out->address, s->word_size,
			      &out->insn);
}

static op_must_check struct op_error *add_insn(struct scan *s, const struct op_body_insn *found)
{
	uint8_t *marks = s->marks + (found->address - s->body->start);

	for (int i = 0; i < found->insn.length; i++)
		marks[i] |= i ? INSIDE : STARTS;
	return op_vec_push(&s->body->insns, *found);
}

/* Decodes from @at up to an unconditional jump, a return, a trap or known code. */
static op_must_check struct op_error *follow(struct scan *s, uint64_t at)
{
	struct op_body_insn found;

	for (; at < s->body->size; at += found.insn.length) {
		if (s->marks[at] & STARTS || !decode(s, at, &found))
			return NULL;
		OP_TRY(add_insn(s, &found));
		s->has_call |= found.insn.kind == OP_INSN_CALL;
		s->has_indirect_jump |= found.insn.kind == OP_INSN_JUMP_COMPUTED;
		if (found.insn.kind >= OP_INSN_JUMP)
			return NULL;
	}
	s->body->falls_through = true;
	return NULL;
}

/* Whether a linear sweep agrees with what follow() has found, and meets nothing like data. */
static bool sweep_agrees(const struct scan *s)
{
	struct op_body_insn found;

	for (uint64_t at = 0; at < s->body->size; at += found.insn.length) {
		if (!decode(s, at, &found) || (found.insn.unlikely && !(s->marks[at] & STARTS)))
			return false;
		for (int i = 1; i < found.insn.length; i++)
			if (s->marks[at + i] & STARTS)
				return false;
		if (contains(s->body, found.insn.refers_to) &&
		    !s->marks[found.insn.refers_to - s->body->start])
			return false;
	}
	return true;
}

/* Adds the code that only tables lead to: the cases of a switch, and exception handlers. */
static op_must_check struct op_error *add_unreached(struct scan *s)
{
	struct op_body_insn found;

	for (uint64_t at = 0; at < s->body->size; at++)
		if (!s->marks[at] && decode(s, at, &found))
			OP_TRY(add_insn(s, &found));
	return NULL;
}

OP_DEFINE_ORDER(by_address, struct op_body_insn, op_cmp(a->address, b->address))

struct op_error *op_body_init(struct op_body *body, const uint8_t *code, size_t size,
			      uint64_t start, unsigned int word_size)
{
	op_auto_free uint8_t *marks = calloc(size + 1, 1);
	struct scan s = { .body = body, .code = code, .marks = marks, .word_size = word_size };

	*body = (struct op_body){ .start = start, .size = size };
	OP_TRY_ALLOC(marks);
	OP_TRY(follow(&s, 0));
	for (size_t i = 0; i < body->insns.n; i++)
		if (is_direct_jump(&body->insns.v[i].insn) &&
		    contains(body, body->insns.v[i].insn.target))
			OP_TRY(follow(&s, body->insns.v[i].insn.target - start));
	/* If a function with calls seems to fall through, its last call probably never returns. */
	body->falls_through &= !s.has_call;
	if ((s.has_call || s.has_indirect_jump) && sweep_agrees(&s))
		OP_TRY(add_unreached(&s));
	op_vec_each(found, &body->insns)
		found->insn.probeable &= !(marks[found->address - start] & INSIDE);
	op_vec_sort(&body->insns, by_address);
	return NULL;
}

void op_body_deinit(struct op_body *body)
{
	op_vec_deinit(&body->insns);
}

const struct op_body_insn *op_body_at(const struct op_body *body, uint64_t address)
{
	const struct op_body_insn key = { .address = address };

	return body->insns.n ?
		       bsearch(&key, body->insns.v, body->insns.n, sizeof(key), by_address) :
		       NULL;
}

static const struct op_body_insn *next(const struct op_body *body, const struct op_body_insn *at)
{
	return op_body_at(body, at->address + at->insn.length);
}

static const struct op_body_insn *skip_go_check(const struct op_body *body,
						const struct op_body_insn *first)
{
	const struct op_body_insn *at = first;

	for (int i = 0;
	     i < GO_CHECK_MAX && at && !at->insn.moves_stack && at->insn.kind < OP_INSN_JUMP; i++) {
		bool checks = at->insn.checks_go_stack;

		at = next(body, at);
		/* The assembler may put padding in front of the branch. */
		if (checks && at && at->insn.kind == OP_INSN_PLAIN)
			at = next(body, at);
		if (checks && at && at->insn.kind == OP_INSN_BRANCH)
			return next(body, at);
	}
	return first;
}

static bool jumps_into(const struct op_body *body, uint64_t low, uint64_t high)
{
	op_vec_each(at, &body->insns)
		if (is_direct_jump(&at->insn) && at->insn.target >= low && at->insn.target <= high)
			return true;
	return false;
}

const struct op_body_insn *op_body_entry(const struct op_body *body, bool is_go, bool *loops)
{
	const struct op_body_insn *first = op_body_at(body, body->start), *at;

	if (is_go && jumps_into(body, body->start, body->start))
		first = skip_go_check(body, first);
	for (at = first; at && !at->insn.probeable; at = next(body, at))
		if (at->insn.kind != OP_INSN_PLAIN || at->insn.moves_stack)
			return NULL;
	*loops = at && jumps_into(body, first->address, at->address);
	return at;
}
