// SPDX-License-Identifier: GPL-2.0-or-later
/* V8's reader on any memory, and its parsers of source, translations and machine code on any bytes. */
#include "libop/runtime/readers.h"
#include "libop/runtime/v8/classes.h"
#include "libop/runtime/v8/tiers.h"
#include "libop/runtime/v8/translation.h"
#include "libop/runtime/v8/wasm.h"
#include "libop/runtime/v8/wasm_names.h"
#include "tests/fuzz/runtime_input.h"

/* The input is padded to this size, so that its start is at this address too. */
#define HEAP 0x10000

static const struct op_v8_layout newer = {
	.version = { .code_data = 8,
		     .code_positions = 16,
		     .bytecode_positions = 24,
		     .scope_position = 32,
		     .wasm_code_size = 32,
		     .wasm_code_index = 56,
		     .builtin_kind = 2,
		     .safepoints_length = 4,
		     .operands = "643321343331003311101111111111111111101111121" },
	.type = { 200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214 },
	.frame_type = { 4, 5 },
	.baseline_kind = 10,
	.instructions = 32,
	.code_start = 40,
	.code_flags = 52,
	.code_size = 56,
	.bytecode_data = 64,
	.closure_shared = 32,
	.shared_name = 24,
	.shared_script = 40,
	.shared_flags = 56,
	.scope_locals = 5,
	.regexp_source = 32,
	.regexp_data_source = 16,
	.deopt = { 3, 7, 8 },
};

static bool has_no_more(struct op_v8_source *source)
{
	(void)source;
	return false;
}

static void find_classes(const uint8_t *data, size_t size)
{
	op_auto_free uint16_t *units = calloc(size + 1, sizeof(*units));
	struct op_v8_classes classes = { 0 };

	if (!units)
		abort();
	for (size_t i = 0; i < size; i++)
		units[i] = data[i] < 0xd8 ? data[i] : data[i] << 8;
	op_v8_find_classes(&(struct op_v8_source){ .next = units,
						   .end = units + size,
						   .end_position = (uint32_t)size,
						   .refill = has_no_more },
			   &classes);
	op_vec_each(method, &classes.methods)
		if (data[method->position] != '(' || method->class_name >= classes.names.n)
			abort();
	op_vec_deinit(&classes.methods);
	op_vec_deinit(&classes.names);
}

static void follow_code(const uint8_t *data, size_t size)
{
	struct fuzzed_memory memory = { .data = data, .size = size };
	struct op_code_window code;

	op_code_window_init(&code, (struct op_file_reader){ .read = read_fuzzed, .data = &memory },
			    8);

	struct op_v8_rule rule = op_v8_rule_at(&code, HEAP, true);

	if (rule.at < 0 || (rule.kind == OP_V8_IN_REGISTER && rule.at >= OP_REG_COUNT))
		abort();
}

/* A map is then just a small number: the type of a string, or 100 less than another type. */
static void know_maps(struct op_runtime *runtime)
{
	for (uint16_t map = 1; map < OP_V8_MAPS; map++) {
		op_v8_state(runtime)->maps[map].map = map;
		op_v8_state(runtime)->maps[map].type = map < 100 ? map % 32 : map + 100;
	}
}

/* Few stacks would lead this far by chance. */
static void enter_directly(struct op_runtime *runtime)
{
	char name[OP_RUNTIME_NAME_MAX];
	uint32_t function;

	know_maps(runtime);
	op_v8_wasm_name(runtime, (struct op_span){ .offset = HEAP, .size = 512 }, 0, 1, name,
			sizeof(name));
	op_v8_wasm_function(runtime, HEAP, HEAP + 1, &function);
	for (int32_t kind = newer.baseline_kind; kind < newer.baseline_kind + 3; kind++) {
		struct op_v8_code code = { .start = HEAP,
					   .size = 0x700,
					   .kind = kind,
					   .data = op_remote_u64(runtime->memory, HEAP + 8 * kind),
					   .positions = op_remote_u64(runtime->memory,
								      HEAP + 16 * kind) };
		struct op_v8_draft draft = { 0 };

		if (kind == newer.baseline_kind)
			op_v8_draft_baseline(runtime, &draft, &code,
					     &(struct op_v8_clues){ .closure = HEAP + 1 });
		else
			op_v8_draft_optimized(runtime, &draft, &code);

		const struct op_v8_unit *unit =
			op_v8_draft_keep(runtime, &draft, HEAP, OP_V8_MEMO_CODE);

		for (uint32_t i = 0; unit && i < op_min(unit->n_positions, 16U); i++)
			op_v8_add_frames(runtime, unit, unit->positions[i].offset, 0);
		op_v8_draft_deinit(&draft);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t heap[HEAP];
	struct op_v8_translated_frame frames[OP_V8_TRANSLATED_MAX];
	struct op_v8_layout layout = newer;

	if (!size || size > HEAP)
		return 0;
	find_classes(data, size);
	follow_code(data, size);
	op_v8_translate(newer.version.operands, op_reader_of(data, size), data[0], frames);
	memset(layout.bytecode_sizes, 2, sizeof(layout.bytecode_sizes));
	if (data[size - 1] & 1) {
		layout.type.stream = -1;
		layout.version.scope_position = 0;
	}
	layout.version.has_flagged_positions = data[size - 1] & 2;
	memset(mempcpy(heap, data, size), 0, HEAP - size);
	fuzz_reader(&op_v8_reader, &layout, enter_directly, heap, HEAP);
	return 0;
}
