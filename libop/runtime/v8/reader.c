// SPDX-License-Identifier: GPL-2.0-or-later
/* Steps over the frames of V8's builtins and generated code, and adds their functions. */
#include "libop/runtime/readers.h"
#include "libop/runtime/v8/bytecode.h"
#include "libop/runtime/v8/code.h"
#include "libop/runtime/v8/recipe.h"
#include "libop/runtime/v8/wasm.h"

#define AT_ONCE_NS (20 * OP_NS_PER_MS)

/* The native frame in hand. */
struct v8_frame {
	struct op_runtime *rt;
	const struct op_runtime_sample *sample;
	struct op_step_over *over;
	uint64_t address; /* within the instruction that runs, or that made the call */
	struct op_mapping map;
	struct op_v8_rule rule;
	bool has_rule; /* if not, the frame pointer may be that of its caller */
};

static bool contains(struct op_span span, uint64_t offset)
{
	return offset - span.offset < span.size;
}

/* Reads a slot of the frame that the frame pointer addresses. It is 0 if not yet pushed. */
static uint64_t slot(const struct v8_frame *f, int offset)
{
	uint64_t address = f->over->frame.fp + (uint64_t)offset, value = 0;

	if (address >= f->over->frame.sp)
		op_memory_read(f->over->memory, address, OP_V8_WORD, &value);
	return value;
}

static bool has_marker(const struct v8_frame *f, int32_t frame_type)
{
	return f->rule.kind == OP_V8_IN_FRAME &&
	       slot(f, OP_V8_FP_MARKER) == 2 * (uint64_t)frame_type;
}

/* Whether the frame pointer addresses a frame of JavaScript, which may be that of a builtin. */
static bool has_closure(const struct v8_frame *f)
{
	return op_v8_is_object(slot(f, OP_V8_FP_MARKER)) &&
	       op_v8_is_object(slot(f, OP_V8_FP_CLOSURE));
}

static struct op_v8_clues clues_of(const struct v8_frame *f)
{
	const struct op_step_over *over = f->over;

	struct op_v8_clues clues = {
		.time = f->sample->time,
		.is_overdue = f->sample->is_overdue,
		.closure = slot(f, OP_V8_FP_CLOSURE),
		.closures = { slot(f, OP_V8_FP_CLOSURE),
			      over->frame.interrupted ? over->regs->r[op_v8_machine.closure] : 0 },
		/* Older baseline code keeps its feedback in the place of the offset. */
		.feedback = { slot(f, OP_V8_FP_FEEDBACK), slot(f, OP_V8_FP_BYTECODE_OFFSET) },
	};

	op_v8_take_words(f->sample, &clues);
	return clues;
}

static void add_frame(const struct v8_frame *f, uint32_t function)
{
	if (function != OP_NONE)
		op_runtime_add_frame(f->rt, f->over->index, function, 0);
}

static void add_unknown(const struct v8_frame *f)
{
	add_frame(f, op_runtime_unknown(OP_LANGUAGE_JAVASCRIPT));
}

/* A handler saves the offset in the frame only before a call. Until then a register has it. */
static void add_interpreted(const struct v8_frame *f)
{
	const struct op_v8_state *state = op_v8_state(f->rt);
	uint64_t bytecode = slot(f, OP_V8_FP_BYTECODE), saved = slot(f, OP_V8_FP_BYTECODE_OFFSET);
	uint32_t bias = (uint32_t)op_v8_layout(f->rt)->bytecode_data - 1;
	struct op_v8_clues clues = clues_of(f);

	if (!has_closure(f) || !op_v8_is_object(bytecode))
		return;

	const struct op_v8_unit *unit = op_v8_bytecode_unit(f->rt, bytecode, &clues);
	uint32_t offset = (uint32_t)op_v8_smi(saved) - bias;

	if (!unit) {
		add_unknown(f);
		return;
	}
	if (f->over->index == 1 && state->leaf_bytecode == bytecode &&
	    state->leaf_offset - bias < unit->size)
		offset = (uint32_t)state->leaf_offset - bias;
	op_v8_add_frames(f->rt, unit, offset < unit->size ? offset : 0, f->over->index);
}

/* The SharedFunctionInfo of the frame's closure, if that is still a closure. */
static uint64_t function_of(const struct v8_frame *f, const struct op_v8_clues *clues)
{
	return clues->shared ?:
		       op_v8_field(f->rt, clues->closure, op_v8_layout(f->rt)->closure_shared);
}

/* Whether the frame has the function of a unit that is up to date. */
static bool has_function(const struct v8_frame *f, const struct op_v8_unit *unit)
{
	struct op_v8_clues clues = clues_of(f);

	return op_v8_is_of_frame(unit, &clues) ||
	       (!clues.identity && function_of(f, &clues) == unit->shared);
}

/* Some builtins take over the frame of an unoptimised function, as to return from it. */
static bool add_taken_over(const struct v8_frame *f)
{
	uint64_t bytecode = slot(f, OP_V8_FP_BYTECODE);
	const struct op_v8_unit *unit =
		has_closure(f) ? op_memo_find(f->rt, bytecode, OP_V8_MEMO_BYTECODE) : NULL;
	struct op_v8_clues clues = clues_of(f);

	/* In a builtin's own frame, that slot may be left from an earlier call. */
	if (!unit || !has_function(f, unit))
		return false;
	unit = op_v8_bytecode_unit(f->rt, bytecode, &clues);
	if (unit)
		add_frame(f, unit->function);
	return unit;
}

/* Makes the rule OP_V8_MISLAID unless it leads to code. */
static uint64_t frameless_return(struct v8_frame *f)
{
	const struct op_step_over *over = f->over;
	uint64_t address = 0;

	if (f->rule.kind == OP_V8_IN_FRAME)
		return 0;
	if (f->rule.kind == OP_V8_IN_REGISTER && over->frame.interrupted)
		address = over->regs->r[f->rule.at];
	if (f->rule.kind == OP_V8_ON_STACK)
		op_memory_read(over->memory, over->frame.sp + (uint64_t)f->rule.at, OP_V8_WORD,
			       &address);
	address = op_unsigned_address(address);
	if (!op_address_space_find(over->space, address - 1))
		f->rule.kind = OP_V8_MISLAID;
	return address;
}

static enum op_stack_end leave(struct v8_frame *f)
{
	const struct op_rule by_frame_pointer = op_rule_by_frame_pointer(OP_V8_WORD);
	struct op_frame_regs *regs = &f->over->frame;
	uint64_t address = frameless_return(f);
	enum op_stack_end end = OP_END_NOT_YET;

	if (f->rule.kind == OP_V8_IN_FRAME || f->rule.kind == OP_V8_MISLAID) {
		if (regs->fp < regs->sp)
			return OP_END_NO_RULE;
		end = op_step_plainly(f->over->memory, &by_frame_pointer, regs, OP_V8_WORD);
	} else {
		regs->ip = address;
		regs->lr = 0;
		regs->interrupted = false;
		if (OP_HAS_LINK_REGISTER)
			regs->sp += (uint64_t)f->rule.popped;
		else if (f->rule.kind == OP_V8_ON_STACK)
			regs->sp += (uint64_t)f->rule.at + OP_V8_WORD;
	}
	/* Where C calls V8, the registers that it preserves may lie above the link register. */
	regs->is_sp_loose |= OP_HAS_LINK_REGISTER;
	return end;
}

static size_t read_image(void *image, uint64_t offset, void *to, size_t size)
{
	return op_image_read(image, offset, to, size);
}

static size_t read_process(void *memory, uint64_t address, void *to, size_t size)
{
	return op_remote_read(memory, address, to, size) ? size : 0;
}

static struct op_v8_rule builtin_rule(const struct v8_frame *f, uint64_t offset)
{
	struct op_v8_rule *known = op_memo_find(f->rt, offset, OP_V8_MEMO_RULE), rule;
	struct op_code_window code;

	if (known)
		return *known;
	op_code_window_init(&code,
			    (struct op_file_reader){ .read = read_image, .data = f->map.image },
			    OP_V8_WORD);
	rule = op_v8_rule_at(&code, offset, true);
	known = op_memo_add(f->rt, offset, OP_V8_MEMO_RULE, sizeof(rule));
	if (known)
		*known = rule;
	return rule;
}

/* Stepping by the frame pointer passes over the caller's frame, so its function is added here. */
static void add_passed_over(const struct v8_frame *f)
{
	if (has_closure(f) && !add_taken_over(f))
		add_unknown(f);
}

/* Without its symbol, a builtin such as forEach still has the name of its closure. */
static void add_stripped(const struct v8_frame *f)
{
	if (!op_v8_layout(f->rt)->is_stripped || !has_closure(f))
		return;

	struct op_v8_clues clues = clues_of(f);
	struct op_v8_function function;

	if (op_v8_function(f->rt, function_of(f, &clues), &function) && !function.outline)
		add_frame(f, function.number);
}

static void name_builtin(struct v8_frame *f, uint64_t offset)
{
	f->rule = builtin_rule(f, offset);
	frameless_return(f);
	if (f->rule.kind == OP_V8_MISLAID)
		add_passed_over(f);
	else if (f->rule.kind != OP_V8_IN_FRAME)
		return;
	else if (contains(op_v8_layout(f->rt)->interpreter, offset))
		add_interpreted(f);
	else if (!add_taken_over(f))
		add_stripped(f);
}

/*
 * Code that was first read after the sample may have taken the place of what ran then. It has not,
 * if the frame's closure is one of its function. Without a closure, it must have been read at once.
 */
static bool is_confirmed(const struct v8_frame *f, const struct op_v8_unit *unit,
			 const struct op_v8_clues *clues)
{
	if (!unit->shared)
		return true;
	if (f->rule.kind != OP_V8_IN_FRAME || !clues->closure)
		return unit->learned_at < clues->time + AT_ONCE_NS;
	return !op_v8_is_refuted(unit, clues) &&
	       (clues->identity || unit->learned_at < clues->time || has_function(f, unit));
}

static bool name_heap_code(struct v8_frame *f)
{
	int regexp = op_v8_layout(f->rt)->version.major == 10 ? op_v8_machine.old_regexp_argument :
								op_v8_machine.regexp_argument;
	struct op_v8_code_query query = { .address = f->address,
					  .lowest = f->map.start,
					  .clues = clues_of(f),
					  .regexp = slot(f, regexp) };
	uint64_t start;

	if (f->rule.kind != OP_V8_IN_FRAME)
		query.clues.closure = query.clues.shared = query.clues.identity = 0;

	const struct op_v8_unit *unit = op_v8_code_unit(f->rt, &query, &start);

	if (!unit)
		return false;
	/* With a link register, baseline code sets the frame pointer before it calls the builtin. */
	if (!OP_HAS_LINK_REGISTER && f->over->frame.interrupted &&
	    f->address - start < unit->prologue_size)
		f->rule = (struct op_v8_rule){ .kind = OP_V8_ON_STACK };
	if (unit->is_interpreter && f->rule.kind == OP_V8_IN_FRAME)
		add_interpreted(f);
	else if (is_confirmed(f, unit, &query.clues))
		op_v8_add_frames(f->rt, unit, (uint32_t)(f->address - start), f->over->index);
	else
		add_unknown(f);
	return true;
}

/* Returns false if the code does not seem to be V8's. */
static bool name_generated(struct v8_frame *f)
{
	const struct op_v8_layout *layout = op_v8_layout(f->rt);
	uint32_t function = op_runtime_unknown(OP_LANGUAGE_WASM);

	if (has_marker(f, layout->frame_type.wasm)) {
		op_v8_wasm_function(f->rt, f->address, slot(f, OP_V8_FP_CLOSURE), &function);
	} else if (has_marker(f, layout->frame_type.wasm_to_js)) {
		function = op_runtime_function(f->rt, OP_LANGUAGE_WASM, "wasm-to-js", "", 0);
	} else if (name_heap_code(f)) {
		return true;
	} else if (f->rule.kind == OP_V8_IN_FRAME && has_closure(f)) {
		if (!f->has_rule || !add_taken_over(f))
			add_unknown(f);
		return true;
	} else if (!op_v8_wasm_function(f->rt, f->address, 0, &function)) {
		return false;
	}
	add_frame(f, function);
	return true;
}

/* Generated code has a frame whenever it makes a call. Returns false if the rule is not known. */
static bool find_generated_rule(struct v8_frame *f)
{
	struct op_code_window code;

	f->rule = (struct op_v8_rule){ .kind = OP_V8_IN_FRAME };
	if (!f->over->frame.interrupted)
		return true;
	op_code_window_init(&code,
			    (struct op_file_reader){ .read = read_process, .data = f->rt->memory },
			    OP_V8_WORD);
	if (!op_code_window_at(&code, f->address))
		return false;
	f->rule = op_v8_rule_at(&code, f->address, false);
	return true;
}

static bool step_generated(struct v8_frame *f)
{
	f->has_rule = find_generated_rule(f);
	frameless_return(f);
	if (!name_generated(f))
		return false;
	if (f->rule.kind == OP_V8_MISLAID)
		add_passed_over(f);
	return f->has_rule;
}

static bool step(struct op_runtime *rt, const struct op_runtime_sample *sample,
		 struct op_step_over *over, enum op_stack_end *end)
{
	struct v8_frame f = { .rt = rt,
			      .sample = sample,
			      .over = over,
			      .address = over->frame.ip - !over->frame.interrupted };

	if (!op_address_space_lookup(over->space, f.address, &f.map))
		return false;

	uint64_t offset = over->frame.ip - f.map.start + f.map.offset;
	bool is_builtin = f.map.image == rt->image && contains(op_v8_layout(rt)->builtins, offset);

	if (!over->index) {
		op_v8_state(rt)->leaf_bytecode =
			is_builtin ? over->regs->r[op_v8_machine.bytecode] : 0;
		op_v8_state(rt)->leaf_offset = over->regs->r[op_v8_machine.bytecode_offset];
	}
	if (is_builtin)
		name_builtin(&f, offset);
	else if (op_image_kind(f.map.image) != OP_IMAGE_JIT || !step_generated(&f))
		return false;
	*end = leave(&f);
	return true;
}

/* V8 maps its builtins again near the code of each thread, so they may be at any address. */
static bool attach(struct op_runtime *rt)
{
	rt->managed_end = UINT64_MAX;
	return true;
}

const struct op_runtime_reader op_v8_reader = {
	.name = "V8",
	.marker = "v8dbg_SmiTag",
	.layout_size = sizeof(struct op_v8_layout),
	.state_size = sizeof(struct op_v8_state),
	.pace_ms = 5,
	.open = op_v8_open,
	.attach = attach,
	.recipe = op_v8_recipe,
	.step = step,
};
