// SPDX-License-Identifier: GPL-2.0-or-later
/* Names a frame as the backtraces of Ruby 3.4 do, as in "block in Foo#bar". */
#include <stdio.h>
#include <string.h>

#include "libop/runtime/ruby/lines.h"
#include "libop/runtime/ruby/objects.h"

#define NAMING_PARTS 4

struct ruby_memo {
	uint32_t function; /* 0 if it could not be read */
	uint32_t n_words;
	uint64_t code;
	uint32_t lines[];
};

struct ruby_function {
	struct op_ruby_text qualifier, method, label, base_label, file;
	uint32_t first_line;
};

static bool is_memo(struct op_runtime *runtime, uint64_t object, uint32_t type)
{
	return (op_ruby_flags(runtime, object) & OP_RUBY_MEMO_TYPE) == type;
}

static bool read_method(struct op_runtime *runtime, uint64_t method, struct ruby_function *out)
{
	struct op_remote *memory = runtime->memory;
	uint64_t definition = op_remote_u64(memory, method + OP_RUBY_METHOD_DEFINITION);

	return is_memo(runtime, method, OP_RUBY_MEMO_METHOD) &&
	       op_ruby_id_name(runtime, op_remote_u64(memory, definition + OP_RUBY_DEFINITION_ID),
			       &out->method) &&
	       op_ruby_qualifier(runtime, op_remote_u64(memory, method + OP_RUBY_METHOD_OWNER),
				 &out->qualifier);
}

/* The path is a string, or a pair of it and the real path, which may be nil. */
static bool read_file(struct op_runtime *runtime, uint64_t path, struct op_ruby_text *out)
{
	return op_ruby_string(runtime, path, out) ||
	       op_ruby_string(runtime, op_ruby_element(runtime, path, 1), out) ||
	       op_ruby_string(runtime, op_ruby_element(runtime, path, 0), out);
}

static bool read_location(struct op_runtime *runtime, uint64_t body, struct ruby_function *out)
{
	const struct op_ruby_version *v = ((const struct op_ruby_layout *)runtime->layout)->version;
	struct op_remote *memory = runtime->memory;
	int32_t line = (int32_t)op_remote_u32(memory, body + v->first_line);

	out->first_line = line > 0 ? (uint32_t)line >> v->is_first_line_tagged : 0;
	return op_ruby_string(runtime, op_remote_u64(memory, body + OP_RUBY_BODY_LABEL),
			      &out->label) &&
	       op_ruby_string(runtime, op_remote_u64(memory, body + OP_RUBY_BODY_BASE_LABEL),
			      &out->base_label) &&
	       read_file(runtime, op_remote_u64(memory, body + OP_RUBY_BODY_PATH), &out->file);
}

static bool cut_suffix(const char *text, const char *suffix, size_t *length)
{
	size_t n = strlen(text), cut = strlen(suffix);

	*length = n - op_min(n, cut);
	return !strcmp(text + *length, suffix);
}

/*
 * A label ends with the base label, or since 3.4 with "<compiled>" in eval(). The base label is the
 * method's name, unless the code is outside any, or is the block of a define_method.
 */
static uint32_t number_of(struct op_runtime *runtime, const struct ruby_function *f)
{
	const char *label = f->label.bytes, *base = f->base_label.bytes;
	char name[3 * OP_RUNTIME_NAME_MAX];
	size_t length;

	if (cut_suffix(label, base, &length) || cut_suffix(label, "<compiled>", &length)) {
		snprintf(name, sizeof(name), "%.*s%s%s", (int)length, label,
			 strcmp(base, f->method.bytes) ? "" : f->qualifier.bytes, base);
		name[OP_RUNTIME_NAME_MAX - 1] = '\0';
		label = name;
	}
	return op_runtime_function(runtime, OP_LANGUAGE_RUBY, label, f->file.bytes, f->first_line);
}

static bool holds_pc(struct op_runtime *runtime, uint64_t body, uint64_t pc)
{
	return (pc - op_remote_u64(runtime->memory, body + OP_RUBY_BODY_CODE)) / sizeof(pc) <=
	       op_remote_u32(runtime->memory, body + OP_RUBY_BODY_WORDS);
}

/* Gives the body of its iseq, or 0 for a method in C. */
static bool read_function(struct op_runtime *runtime, const struct op_ruby_frame *frame,
			  struct ruby_function *out, uint64_t *body)
{
	*body = 0;
	if (op_ruby_check(runtime, frame) != frame->check ||
	    (frame->method && !read_method(runtime, frame->method, out)))
		return false;
	if (frame->flags & OP_RUBY_C_FRAME) {
		out->label = out->base_label = out->method;
		return frame->method;
	}
	*body = op_remote_u64(runtime->memory, frame->iseq + OP_RUBY_ISEQ_BODY);
	if (!is_memo(runtime, frame->iseq, OP_RUBY_MEMO_ISEQ) ||
	    !read_location(runtime, *body, out))
		return false;
	/* The collector may free a method's code before its entry. */
	if (op_ruby_checks_code(frame) || !strcmp(out->base_label.bytes, out->method.bytes))
		return true;
	return !op_ruby_frame_is(frame, OP_RUBY_KIND_METHOD) && holds_pc(runtime, *body, frame->pc);
}

static const struct ruby_memo *add_memo(struct op_runtime *runtime,
					const struct op_ruby_frame *frame, uint64_t key)
{
	struct ruby_function function = { 0 };
	uint64_t body;

	if (!read_function(runtime, frame, &function, &body))
		return NULL;

	uint32_t n = body ? op_remote_u32(runtime->memory, body + OP_RUBY_BODY_WORDS) : 0;

	n = n <= OP_RUBY_WORDS_MAX ? n : 0;

	struct ruby_memo *memo =
		op_memo_add(runtime, key, frame->check, sizeof(*memo) + n * sizeof(*memo->lines));

	if (!memo || (n && !op_ruby_read_lines(runtime, body, memo->lines, n)))
		return NULL;
	memo->n_words = n;
	memo->code = n ? op_remote_u64(runtime->memory, body + OP_RUBY_BODY_CODE) : 0;
	memo->function = number_of(runtime, &function);
	return memo;
}

/* Garbage can make each frame of each stack as dear as the limits allow, and yield no memo. */
static const struct ruby_memo *learn(struct op_runtime *runtime, const struct op_ruby_frame *frame,
				     uint64_t key)
{
	struct op_ruby_state *state = runtime->state;

	if (!op_ration_allows(&state->naming, NAMING_PARTS, OP_NS_PER_S))
		return NULL;

	uint64_t began = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const struct ruby_memo *memo = add_memo(runtime, frame, key);

	op_ration_charge(&state->naming, NAMING_PARTS,
			 op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	return memo;
}

uint32_t op_ruby_name(struct op_runtime *runtime, const struct op_ruby_frame *frame, uint32_t *line)
{
	uint64_t key = frame->flags & OP_RUBY_C_FRAME ? frame->method : frame->iseq;
	const struct ruby_memo *memo = op_memo_find(runtime, key, frame->check);

	*line = 0;
	if (!memo || !memo->function)
		memo = learn(runtime, frame, key);
	if (!memo)
		return op_runtime_unknown(OP_LANGUAGE_RUBY);

	/* The program counter has passed the instruction that is running. */
	uint64_t passed = (frame->pc - memo->code) / sizeof(uint64_t);

	if (memo->n_words && passed <= memo->n_words)
		*line = memo->lines[passed ? passed - 1 : 0];
	return memo->function;
}
