// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The recipe that copies a fiber's control frames.
 *
 * A method's definition has a serial number, which is never reused, and it keeps its own code and
 * that of its blocks alive. The check of any other code has what its name and lines depend on.
 * That includes the text of its path and label, since new code may get every address of dead code.
 */
#include "libop/runtime/ruby/objects.h"

#define TEXT_CHECKED 128 /* bytes, at the end of a string */

enum ruby_register {
	ZERO = OP_R_ZERO,
	A = 2,
	B,
	FRAME,
	END,
	ENV,
	FLAGS,
	METHOD,
	BODY,
	CHECK,
	TEXT,
	LENGTH,
	IN_EVAL = OP_R_CONSTANT + 1, /* LENGTH has the place of the first constant */
};

enum ruby_label {
	AT_FRAME,
	AT_ENV,
	AT_CANDIDATE,
	AT_OUTER,
	AT_NOT_EVAL,
	AT_NO_METHOD,
	AT_METHOD,
	AT_CODE,
	AT_PUT,
	AT_END,
	AT_STOP,
	AT_PATH,
	/* mix_text() uses five for each of the two. */
	AT_PATH_TEXT,
	AT_LABEL_TEXT = AT_PATH_TEXT + 5,
};

static void mix(struct op_assembler *as, uint8_t base, int32_t offset)
{
	op_asm(as, OP_DO_LOAD64, A, base, offset);
	op_asm(as, OP_DO_MIX, CHECK, A, 0);
}

/* A block's environment leads out to its method's. $~ and $_ move the entry into an svar. */
static void find_method(struct op_assembler *as)
{
	op_asm_label(as, AT_ENV);
	op_asm(as, OP_DO_LOAD64, METHOD, ENV, OP_RUBY_ENV_METHOD);
	op_asm_label(as, AT_CANDIDATE);
	op_asm_if(as, OP_DO_IF_EQUAL, METHOD, ZERO, 0, AT_OUTER);
	op_asm(as, OP_DO_LOAD32, A, METHOD, 0);
	op_asm(as, OP_DO_AND, A, A, OP_RUBY_MEMO_TYPE);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, OP_RUBY_MEMO_METHOD, AT_METHOD);
	op_asm(as, OP_DO_LOAD64, METHOD, METHOD, OP_RUBY_SVAR_METHOD);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, OP_RUBY_MEMO_SVAR, AT_CANDIDATE);
	op_asm_label(as, AT_OUTER);
	op_asm(as, OP_DO_LOAD32, B, ENV, OP_RUBY_ENV_FLAGS);
	op_asm(as, OP_DO_AND, A, B, OP_RUBY_KIND);
	op_asm_if(as, OP_DO_IF_UNEQUAL, A, ZERO, OP_RUBY_KIND_EVAL, AT_NOT_EVAL);
	op_asm(as, OP_DO_INDEX, FLAGS, IN_EVAL, 1);
	op_asm_label(as, AT_NOT_EVAL);
	op_asm(as, OP_DO_AND, A, B, OP_RUBY_LOCAL);
	op_asm_if(as, OP_DO_IF_UNEQUAL, A, ZERO, 0, AT_NO_METHOD);
	op_asm(as, OP_DO_LOAD64, ENV, ENV, OP_RUBY_ENV_OUTER);
	op_asm(as, OP_DO_AND, ENV, ENV, ~3);
	op_asm_if(as, OP_DO_IF_UNEQUAL, ENV, ZERO, 0, AT_ENV);
	op_asm_label(as, AT_NO_METHOD);
	op_asm(as, OP_DO_ADD, METHOD, ZERO, 0);
	op_asm(as, OP_DO_ADD, CHECK, ZERO, 0);
	op_asm(as, OP_DO_AND, A, FLAGS, OP_RUBY_C_FRAME);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, 0, AT_CODE);
	op_asm_goto(as, AT_PUT);
}

static void check_method(struct op_assembler *as)
{
	op_asm(as, OP_DO_LOAD64, CHECK, METHOD, OP_RUBY_METHOD_OWNER);
	op_asm(as, OP_DO_LOAD64, B, METHOD, OP_RUBY_METHOD_DEFINITION);
	mix(as, B, OP_RUBY_DEFINITION_SERIAL);
}

/*
 * Mixes in the string in B, as op_ruby_bytes() finds it. A static one is known by its address, since
 * a forked worker may never have touched its page.
 */
static void mix_text(struct op_assembler *as, const struct op_ruby_version *v, uint8_t labels)
{
	const uint8_t at_embedded = labels, at_found = labels + 1, at_short = labels + 2;
	const uint8_t at_word = labels + 3, at_done = labels + 4;

	op_asm(as, OP_DO_LOAD64, LENGTH, B, OP_RUBY_LENGTH);
	op_asm(as, OP_DO_LOAD64, TEXT, B, OP_RUBY_STRING_POINTER);
	op_asm(as, OP_DO_LOAD32, A, B, 0);
	op_asm(as, OP_DO_AND, A, A, OP_RUBY_STATIC);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, OP_RUBY_USER1, at_found);
	op_asm_if(as, OP_DO_IF_UNEQUAL, A, ZERO, OP_RUBY_STATIC, at_embedded);
	op_asm(as, OP_DO_MIX, CHECK, TEXT, 0);
	op_asm_goto(as, at_done);
	op_asm_label(as, at_embedded);
	op_asm(as, OP_DO_ADD, TEXT, B, v->embedded_bytes);
	if (v->embedded_bytes == OP_RUBY_LENGTH) {
		op_asm(as, OP_DO_LOAD32, LENGTH, B, 0);
		op_asm(as, OP_DO_SHIFT, LENGTH, LENGTH, OP_RUBY_STRING_LENGTH_SHIFT);
		op_asm(as, OP_DO_AND, LENGTH, LENGTH, OP_RUBY_STRING_LENGTH_MASK);
	}
	op_asm_label(as, at_found);
	op_asm(as, OP_DO_MIX, CHECK, LENGTH, 0);
	op_asm(as, OP_DO_ADD, B, TEXT, 0);
	op_asm(as, OP_DO_INDEX, B, LENGTH, 1);
	op_asm_if(as, OP_DO_IF_BELOW, LENGTH, ZERO, TEXT_CHECKED, at_short);
	op_asm(as, OP_DO_ADD, TEXT, B, -TEXT_CHECKED);
	op_asm_label(as, at_short);
	op_asm(as, OP_DO_AND, TEXT, TEXT, ~7);
	op_asm_label(as, at_word);
	mix(as, TEXT, 0);
	op_asm(as, OP_DO_ADD, TEXT, TEXT, sizeof(uint64_t));
	op_asm_if(as, OP_DO_IF_BELOW, TEXT, B, 0, at_word);
	op_asm_label(as, at_done);
}

static void check_code(struct op_assembler *as, const struct op_ruby_version *v)
{
	op_asm(as, OP_DO_LOAD64, BODY, FRAME, OP_RUBY_FRAME_ISEQ);
	op_asm(as, OP_DO_LOAD64, BODY, BODY, OP_RUBY_ISEQ_BODY);
	mix(as, BODY, 0);
	mix(as, BODY, OP_RUBY_BODY_CODE);
	mix(as, BODY, v->first_line);
	op_asm(as, OP_DO_LOAD64, B, BODY, OP_RUBY_BODY_PATH);
	op_asm(as, OP_DO_LOAD32, A, B, 0);
	op_asm(as, OP_DO_AND, A, A, OP_RUBY_TYPE);
	op_asm_if(as, OP_DO_IF_UNEQUAL, A, ZERO, OP_RUBY_ARRAY, AT_PATH);
	op_asm(as, OP_DO_LOAD64, B, B, OP_RUBY_ARRAY_EMBEDDED);
	op_asm_label(as, AT_PATH);
	mix_text(as, v, AT_PATH_TEXT);
	op_asm(as, OP_DO_LOAD64, B, BODY, OP_RUBY_BODY_LABEL);
	mix_text(as, v, AT_LABEL_TEXT);
}

static void put_field(struct op_assembler *as, int32_t offset)
{
	op_asm(as, OP_DO_LOAD64, A, FRAME, offset);
	op_asm_put(as, A);
}

static void put_frame(struct op_assembler *as, const struct op_ruby_version *v)
{
	op_asm(as, OP_DO_LOAD64, ENV, FRAME, OP_RUBY_FRAME_ENV);
	op_asm(as, OP_DO_LOAD32, FLAGS, ENV, OP_RUBY_ENV_FLAGS);
	op_asm_if(as, OP_DO_IF_EQUAL, FLAGS, ZERO, 0, AT_STOP);
	put_field(as, OP_RUBY_FRAME_PC);
	put_field(as, OP_RUBY_FRAME_ISEQ);
	find_method(as);
	op_asm_label(as, AT_METHOD);
	check_method(as);
	op_asm_if(as, OP_DO_IF_BELOW, FLAGS, IN_EVAL, 0, AT_PUT);
	op_asm_label(as, AT_CODE);
	check_code(as, v);
	op_asm_label(as, AT_PUT);
	op_asm_put(as, FLAGS);
	op_asm_put(as, METHOD);
	op_asm_put(as, CHECK);
}

void op_ruby_recipe(struct op_runtime *runtime, struct op_recipe *recipe)
{
	const struct op_ruby_layout *layout = runtime->layout;
	const struct op_ruby_state *state = runtime->state;
	struct op_assembler assembler = { .recipe = recipe }, *as = &assembler;

	recipe->constants[IN_EVAL - OP_R_CONSTANT] = OP_RUBY_IN_EVAL;
	op_asm_load_tls(as, B, &state->context);
	op_asm(as, OP_DO_LOAD64, END, B, OP_RUBY_EC_STACK);
	op_asm_put(as, END);
	op_asm(as, OP_DO_LOAD64, A, B, OP_RUBY_EC_STACK_WORDS);
	op_asm(as, OP_DO_INDEX, END, A, sizeof(uint64_t));
	op_asm(as, OP_DO_LOAD64, FRAME, B, OP_RUBY_EC_FRAME);
	op_asm_if(as, OP_DO_IF_FAULT, 0, 0, 0, AT_STOP);
	op_asm_if(as, OP_DO_IF_BELOW, END, FRAME, 1, AT_END);
	op_asm_label(as, AT_FRAME);
	put_frame(as, layout->version);
	op_asm(as, OP_DO_ADD, FRAME, FRAME, layout->version->frame_bytes);
	op_asm_if(as, OP_DO_IF_BELOW, FRAME, END, 0, AT_FRAME);
	op_asm_label(as, AT_END);
	op_asm_if(as, OP_DO_IF_UNEQUAL, FRAME, END, 0, AT_STOP);
	op_asm_put(as, ZERO);
	op_asm_label(as, AT_STOP);
	op_asm(as, OP_DO_STOP, 0, 0, 0);
	op_asm_finish(as);
}

static uint64_t mixed(struct op_remote *memory, uint64_t check, uint64_t address)
{
	return check * OP_RECIPE_MIX + op_remote_u64(memory, address);
}

static uint64_t mixed_text(struct op_runtime *runtime, uint64_t check, uint64_t string)
{
	struct op_span text;

	if (!op_ruby_bytes(runtime, string, &text))
		return 0;
	if ((op_ruby_flags(runtime, string) & OP_RUBY_STATIC) == OP_RUBY_STATIC)
		return check * OP_RECIPE_MIX + text.offset;

	uint64_t end = text.offset + text.size;
	uint64_t at = (end - op_min(text.size, (uint64_t)TEXT_CHECKED)) & ~7ULL, left = end - at;
	uint64_t done = 0;

	check = check * OP_RECIPE_MIX + text.size;
	do
		check = mixed(runtime->memory, check, at + done);
	while ((done += sizeof(uint64_t)) < left);
	return check;
}

uint64_t op_ruby_check(struct op_runtime *runtime, const struct op_ruby_frame *frame)
{
	const struct op_ruby_layout *layout = runtime->layout;
	struct op_remote *memory = runtime->memory;
	uint64_t check = 0, at;

	if (frame->method) {
		at = op_remote_u64(memory, frame->method + OP_RUBY_METHOD_DEFINITION);
		check = mixed(memory, op_remote_u64(memory, frame->method + OP_RUBY_METHOD_OWNER),
			      at + OP_RUBY_DEFINITION_SERIAL);
	}
	if (!op_ruby_checks_code(frame))
		return check;

	uint64_t body = op_remote_u64(memory, frame->iseq + OP_RUBY_ISEQ_BODY);

	check = mixed(memory, check, body);
	check = mixed(memory, check, body + OP_RUBY_BODY_CODE);
	check = mixed(memory, check, body + layout->version->first_line);
	at = op_remote_u64(memory, body + OP_RUBY_BODY_PATH);
	check = mixed_text(runtime, check, op_ruby_element(runtime, at, 0) ?: at);
	return mixed_text(runtime, check, op_remote_u64(memory, body + OP_RUBY_BODY_LABEL));
}
