// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/python/recipe.h"

#include "libop/arch/thread_local.h"
#include "libop/runtime/assemble.h"
#include "libop/runtime/python/object.h"

enum {
	OWNED_BY_C_STACK = 3, /* this and any higher owner marks the entry into the loop */
	IS_FUNCTION = 1, /* CO_OPTIMIZED */
	KEYS_TRIED = 8,
	KEY_BYTES = 16,
	PATH_CHECKED = 128, /* bytes, at its end */
};

/* The registers. Those that only the search for the thread needs are used again. */
enum {
	T = OP_R_SP,
	U = OP_R_FP,
	FRAME = 4,
	CFRAME,
	CODE,
	CHECK,
	FILE_NAME,
	FILE_CHECK,
	TORTOISE,
	COUNT,
	START = OP_R_CONSTANT,
	LAP,
	INTERPRETER = CODE,
	THREAD = CHECK,
	KEY = TORTOISE,
};

enum {
	NEXT_KEY,
	TRY_KEY,
	TRY_INTERPRETER,
	TRY_THREAD,
	NEXT_THREAD,
	NEXT_INTERPRETER,
	MATCHED,
	FOUND,
	VISIT,
	IN_LAP,
	PATH_END,
	PATH_WORD,
	SAME_FILE,
	AFTER_FIELDS,
	ENTRY,
	MARK,
	END,
	CYCLE,
	STOP,
};

static bool has_cframes(const struct op_python_layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}

static void load(struct op_assembler *as, uint8_t to, uint8_t base, uint32_t offset)
{
	op_asm(as, OP_DO_LOAD64, to, base, (int32_t)offset);
}

static void if_null(struct op_assembler *as, uint8_t reg, uint8_t label)
{
	op_asm_if(as, OP_DO_IF_EQUAL, reg, OP_R_ZERO, 0, label);
}

static void mix_in(struct op_assembler *as, uint8_t sum, uint8_t base, uint32_t offset)
{
	load(as, U, base, offset);
	op_asm(as, OP_DO_MIX, sum, U, 0);
}

/* The recipe for a check has the fields of the code object as its constants. */
#define GIVEN(field) (OP_R_CONSTANT + offsetof(struct op_python_code_fields, field) / 8)
#define fetch(as, is_given, op, to, at, field)                     \
	((is_given) ? op_asm(as, OP_DO_ADD, to, GIVEN(field), 0) : \
		      op_asm(as, op, to, CODE, (int32_t)(at)->code_##field))

/* Sets FILE_CHECK from the string in T, backwards from its end. CHECK is used meanwhile. */
static void sum_up_path(struct op_assembler *as, const struct op_python_layout *layout)
{
	const struct op_python_offsets *at = &layout->at;

	op_asm(as, OP_DO_ADD, FILE_NAME, T, 0);
	load(as, FILE_CHECK, T, at->str_length);
	op_asm(as, OP_DO_LOAD32, CHECK, T, (int32_t)at->str_state);
	op_asm(as, OP_DO_SHIFT, CHECK, CHECK, op_python_state_shift(layout));
	op_asm(as, OP_DO_AND, CHECK, CHECK, OP_PYTHON_IS_ASCII | OP_PYTHON_WIDTH);
	op_asm(as, OP_DO_INDEX, T, FILE_CHECK, 1);
	op_asm_if(as, OP_DO_IF_EQUAL, CHECK, OP_R_ZERO, OP_PYTHON_IS_ASCII | 1, PATH_END);
	op_asm(as, OP_DO_ADD, T, T, op_python_wide_header(layout));
	op_asm_if(as, OP_DO_IF_EQUAL, CHECK, OP_R_ZERO, 1, PATH_END);
	op_asm(as, OP_DO_INDEX, T, FILE_CHECK, 1);
	op_asm_if(as, OP_DO_IF_EQUAL, CHECK, OP_R_ZERO, 2, PATH_END);
	op_asm(as, OP_DO_INDEX, T, FILE_CHECK, 2);
	op_asm_label(as, PATH_END);
	op_asm(as, OP_DO_AND, T, T, -8);
	op_asm(as, OP_DO_ADD, CHECK, T, -PATH_CHECKED);
	op_asm_label(as, PATH_WORD);
	mix_in(as, FILE_CHECK, T, at->str_data);
	op_asm(as, OP_DO_ADD, T, T, -8);
	op_asm_if(as, OP_DO_IF_BELOW, T, FILE_NAME, 0, SAME_FILE);
	op_asm_if(as, OP_DO_IF_BELOW, CHECK, T, 0, PATH_WORD);
}

/*
 * Sets CHECK from CODE, and U to the name's sum. The allocator hands a freed object's address to the
 * next of its size, and those of its strings too. So their contents count: the name's and the path's.
 */
static void sum_up_code(struct op_assembler *as, const struct op_python_layout *layout,
			bool is_given)
{
	const struct op_python_offsets *at = &layout->at;

	fetch(as, is_given, OP_DO_LOAD64, T, at, file);
	op_asm_if(as, OP_DO_IF_EQUAL, T, FILE_NAME, 0, SAME_FILE);
	sum_up_path(as, layout);
	op_asm_label(as, SAME_FILE);
	fetch(as, is_given, OP_DO_LOAD32, CHECK, at, first_line);
	op_asm(as, OP_DO_MIX, CHECK, FILE_CHECK, 0);
	fetch(as, is_given, OP_DO_LOAD64, T, at, lines);
	op_asm(as, OP_DO_MIX, CHECK, T, 0);
	if (is_given) {
		op_asm(as, OP_DO_ADD, U, GIVEN(name_sum), 0);
	} else {
		load(as, T, CODE, at->code_name);
		load(as, U, T, at->str_length + sizeof(uint64_t));
		load(as, T, T, at->str_data);
		op_asm(as, OP_DO_MIX, U, T, 0);
	}
	op_asm(as, OP_DO_MIX, CHECK, U, 0);
}

/* The code of a module's or a class's body is freed as soon as it has run, but its names live on. */
static void put_fields_of_body(struct op_assembler *as, const struct op_python_offsets *at)
{
	op_asm(as, OP_DO_LOAD32, T, CODE, (int32_t)at->code_flags);
	op_asm(as, OP_DO_AND, T, T, IS_FUNCTION);
	op_asm_if(as, OP_DO_IF_UNEQUAL, T, OP_R_ZERO, 0, AFTER_FIELDS);
	op_asm(as, OP_DO_ADD, T, OP_R_ZERO, OP_PYTHON_FIELDS);
	op_asm_put(as, T);
	op_asm_put(as, FILE_NAME);
	fetch(as, false, OP_DO_LOAD32, T, at, first_line);
	op_asm_put(as, T);
	fetch(as, false, OP_DO_LOAD64, T, at, lines);
	op_asm_put(as, T);
	op_asm_put(as, U);
	fetch(as, false, OP_DO_LOAD64, T, at, name);
	op_asm_put(as, T);
	op_asm_label(as, AFTER_FIELDS);
}

static void load_frame(struct op_assembler *as, const struct op_python_layout *layout)
{
	load(as, has_cframes(layout) ? CFRAME : FRAME, THREAD, layout->at.thread_frame);
	if (has_cframes(layout))
		load(as, FRAME, CFRAME, layout->at.cframe_frame);
}

/* A thread's ID is its pthread_t, which is the thread pointer or lies just below it. */
static void if_other_thread(struct op_assembler *as, const struct op_python_layout *layout,
			    uint8_t label)
{
	load(as, T, THREAD, layout->at.thread_id);
	if (!op_thread_layout.id_below_max) {
		op_asm_if(as, OP_DO_IF_UNEQUAL, T, OP_R_THREAD, 0, label);
		return;
	}
	op_asm_if(as, OP_DO_IF_BELOW, OP_R_THREAD, T, 0, label);
	op_asm_if(as, OP_DO_IF_BELOW, T, OP_R_THREAD, -op_thread_layout.id_below_max, label);
}

/* A thread's state is usually under one of its first pthread keys, which saves the search. */
static void try_keys(struct op_assembler *as, const struct op_python_layout *layout)
{
	if_null(as, OP_R_THREAD, TRY_INTERPRETER);
	op_asm(as, OP_DO_ADD, KEY, OP_R_THREAD, op_thread_layout.first_key);
	op_asm_label(as, TRY_KEY);
	load(as, THREAD, KEY, 0);
	if_null(as, THREAD, NEXT_KEY);
	if_other_thread(as, layout, NEXT_KEY);
	load(as, T, THREAD, layout->at.thread_interpreter);
	op_asm_if(as, OP_DO_IF_UNEQUAL, T, INTERPRETER, 0, NEXT_KEY);
	load_frame(as, layout);
	op_asm_if(as, OP_DO_IF_UNEQUAL, FRAME, OP_R_ZERO, 0, FOUND);
	op_asm_label(as, NEXT_KEY);
	op_asm(as, OP_DO_ADD, KEY, KEY, KEY_BYTES);
	op_asm_if(as, OP_DO_IF_BELOW, KEY, OP_R_THREAD,
		  op_thread_layout.first_key + KEYS_TRIED * KEY_BYTES, TRY_KEY);
}

/* COUNT says if the thread had a state. */
static void search_threads(struct op_assembler *as, const struct op_python_layout *layout)
{
	op_asm_label(as, TRY_INTERPRETER);
	load(as, THREAD, INTERPRETER, layout->at.interpreter_threads);
	load(as, U, THREAD, layout->at.thread_next);
	/* Without a thread pointer, only a sole thread can be recognised. */
	op_asm(as, OP_DO_INDEX, U, OP_R_THREAD, 1);
	if_null(as, U, MATCHED);
	op_asm_label(as, TRY_THREAD);
	if_null(as, THREAD, NEXT_INTERPRETER);
	if_other_thread(as, layout, NEXT_THREAD);
	op_asm_label(as, MATCHED);
	op_asm(as, OP_DO_ADD, COUNT, OP_R_ZERO, 1);
	load_frame(as, layout);
	op_asm_if(as, OP_DO_IF_UNEQUAL, FRAME, OP_R_ZERO, 0, FOUND);
	op_asm_label(as, NEXT_THREAD);
	load(as, THREAD, THREAD, layout->at.thread_next);
	op_asm_goto(as, TRY_THREAD);
	op_asm_label(as, NEXT_INTERPRETER);
	load(as, INTERPRETER, INTERPRETER, layout->at.interpreter_next);
	op_asm_if(as, OP_DO_IF_UNEQUAL, INTERPRETER, OP_R_ZERO, 0, TRY_INTERPRETER);
	if_null(as, COUNT, STOP);
	op_asm_goto(as, END);
}

static void put_mark(struct op_assembler *as, uint8_t reg, int32_t plus)
{
	op_asm(as, OP_DO_ADD, U, reg, plus);
	op_asm_put(as, OP_R_ZERO);
	op_asm_put(as, U);
}

/* This is Brent's way to find a cycle. */
static void check_for_cycle(struct op_assembler *as)
{
	op_asm_if(as, OP_DO_IF_EQUAL, FRAME, TORTOISE, 0, CYCLE);
	op_asm(as, OP_DO_ADD, COUNT, COUNT, 1);
	op_asm_if(as, OP_DO_IF_BELOW, COUNT, LAP, 0, IN_LAP);
	op_asm(as, OP_DO_ADD, TORTOISE, FRAME, 0);
	op_asm(as, OP_DO_INDEX, LAP, COUNT, 1);
	op_asm_label(as, IN_LAP);
}

/* In 3.11 a flag marks the first frame of a call of the loop, whose cframe is on the native stack. */
static void leave_cframe(struct op_assembler *as, const struct op_python_offsets *at)
{
	op_asm(as, OP_DO_LOAD8, T, FRAME, (int32_t)at->frame_entry);
	load(as, FRAME, FRAME, at->frame_previous);
	if_null(as, T, VISIT);
	op_asm(as, OP_DO_ADD, CODE, CFRAME, 0);
	load(as, CFRAME, CFRAME, at->cframe_previous);
	load(as, T, CFRAME, at->cframe_frame);
	op_asm_if(as, OP_DO_IF_EQUAL, T, FRAME, 0, MARK);
	op_asm(as, OP_DO_ADD, FRAME, T, 0);
	op_asm(as, OP_DO_ADD, CODE, OP_R_ZERO, OP_PYTHON_TORN);
	op_asm_label(as, MARK);
	put_mark(as, CODE, 0);
	op_asm_goto(as, VISIT);
}

static void put_frames(struct op_assembler *as, const struct op_python_layout *layout)
{
	const struct op_python_offsets *at = &layout->at;

	op_asm_label(as, FOUND);
	op_asm_if(as, OP_DO_IF_FAULT, 0, 0, 0, VISIT); /* Those of the search do not count. */
	op_asm_label(as, VISIT);
	if_null(as, FRAME, END);
	check_for_cycle(as);
	/* From 3.12 each call of the loop links a frame without code, which is on the native stack. */
	if (layout->minor >= 12) {
		op_asm(as, OP_DO_LOAD8, T, FRAME, (int32_t)at->frame_entry);
		op_asm_if(as, OP_DO_IF_BELOW, T, OP_R_ZERO, OWNED_BY_C_STACK, MARK);
		put_mark(as, FRAME, 0);
		op_asm_goto(as, ENTRY);
		op_asm_label(as, MARK);
	}
	load(as, CODE, FRAME, at->frame_code);
	if (layout->minor >= 14)
		op_asm(as, OP_DO_AND, CODE, CODE, -8); /* Its low bits are tags. */
	sum_up_code(as, layout, false);
	op_asm(as, layout->minor >= 11 ? OP_DO_LOAD64 : OP_DO_LOAD32, T, FRAME,
	       (int32_t)at->frame_position);
	op_asm_if(as, OP_DO_IF_FAULT, 0, 0, 0, STOP);
	op_asm_put(as, CODE);
	op_asm_put(as, T);
	op_asm_put(as, CHECK);
	put_fields_of_body(as, at);
	if (layout->minor == 11) {
		leave_cframe(as, at);
		return;
	}
	op_asm_label(as, ENTRY);
	load(as, FRAME, FRAME, at->frame_previous);
	op_asm_goto(as, VISIT);
}

void op_python_stack_recipe(const struct op_python_layout *layout, uint64_t bias,
			    struct op_recipe *recipe)
{
	struct op_assembler as = { .recipe = recipe };

	recipe->constants[START - OP_R_CONSTANT] = layout->runtime + bias;
	op_asm(&as, OP_DO_ADD, COUNT, OP_R_ZERO, 0);
	load(&as, INTERPRETER, START, layout->at.runtime_interpreters);
	if_null(&as, INTERPRETER, END);
	try_keys(&as, layout);
	search_threads(&as, layout);
	put_frames(&as, layout);
	op_asm_label(&as, CYCLE);
	put_mark(&as, OP_R_ZERO, OP_PYTHON_CYCLE);
	op_asm_label(&as, END);
	put_mark(&as, OP_R_ZERO, OP_PYTHON_END);
	op_asm_label(&as, STOP);
	op_asm(&as, OP_DO_STOP, 0, 0, 0);
	op_asm_finish(&as);
}

void op_python_check_recipe(const struct op_python_layout *layout,
			    const struct op_python_code_fields *fields, struct op_recipe *recipe)
{
	struct op_assembler as = { .recipe = recipe };

	*recipe = (struct op_recipe){ 0 };
	memcpy(recipe->constants, fields, sizeof(recipe->constants));
	sum_up_code(&as, layout, true);
	op_asm_put(&as, CHECK);
	op_asm_finish(&as);
}
