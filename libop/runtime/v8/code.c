// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/code.h"

#include <string.h>

#include "libop/base/hash.h"
#include "libop/runtime/v8/tiers.h"

enum {
	CODE_SIZE_MAX = 2 << 20,
	NEAR = 8 << 10, /* a search beyond this is a study */
	STREAM_CODE = 8,
	KIND_MASK = 15,
	/* From the kind of builtins, and from that of baseline code. */
	KIND_REGEXP = 1,
	KIND_JS_TO_WASM = 5,
	KIND_TURBOFAN = 2,

	REGEXP_DATA = 24,
	REGEXP_FIELDS = 10, /* among which its data has its code */
	WRAPPED_CODE = 8,
	PATTERN_MAX = 200,
};

/* A search that found nothing is not repeated for this long. */
#define REST_NS (20 * OP_NS_PER_MS)

/* For one aligned stretch of addresses, which no two pieces of code share. */
struct code_site {
	uint64_t start; /* 0 if it was not found */
	uint64_t searched_at;
};

/* Whether instructions start at @start. */
static bool read_header(struct op_runtime *rt, uint64_t start, struct op_v8_code *out)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	uint64_t code = start - layout->instructions + 1;

	if (layout->type.stream >= 0) {
		if (op_v8_type(rt, code) != layout->type.stream)
			return false;
		code = op_v8_field(rt, code, STREAM_CODE);
		if (op_v8_field(rt, code, layout->code_start) != start)
			return false;
	}
	if (op_v8_type(rt, code) != layout->type.code)
		return false;
	*out = (struct op_v8_code){
		.object = code,
		.start = start,
		.size = op_v8_field32(rt, code, layout->code_size),
		.kind = (int32_t)(op_v8_field32(rt, code, layout->code_flags) & KIND_MASK),
		.data = op_v8_field(rt, code, layout->version.code_data),
		.positions = op_v8_field(rt, code, layout->version.code_positions),
	};
	return true;
}

static uint64_t fingerprint_of(const struct op_v8_code *code)
{
	uint64_t hash = op_hash_mix(code->object, (uint64_t)code->size << 4 | (uint64_t)code->kind);

	return op_hash_mix(op_hash_mix(hash, code->data), code->positions);
}

/* Whether @data, the FixedArray or RegExpData of a regular expression, has @code. */
static bool has_code(struct op_runtime *rt, uint64_t data, uint64_t code)
{
	for (uint64_t i = 0; i < REGEXP_FIELDS; i++) {
		uint64_t field = op_v8_element(rt, data, i);

		if (field == code || op_v8_field(rt, field, WRAPPED_CODE) == code)
			return true;
	}
	return false;
}

/* Returns false if the pattern cannot be told this time. */
static bool name_regexp(struct op_runtime *rt, const struct op_v8_code *code, uint64_t regexp,
			uint32_t *function)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	char name[PATTERN_MAX] = "RegExp: ";
	size_t n = strlen(name);
	bool is_data = op_v8_type(rt, regexp) == layout->type.regexp_data;
	uint64_t data = is_data ? regexp : op_v8_field(rt, regexp, REGEXP_DATA);
	uint64_t source = op_v8_field(rt, regexp,
				      is_data ? layout->regexp_data_source : layout->regexp_source);
	bool is_named = has_code(rt, data, code->object) &&
			op_v8_text(rt, source, name + n, sizeof(name) - n);

	*function =
		op_runtime_function(rt, OP_LANGUAGE_JAVASCRIPT, is_named ? name : "RegExp", "", 0);
	return is_named;
}

/* Returns false if another sample may tell more. */
static bool describe(struct op_runtime *rt, const struct op_v8_code *code,
		     const struct op_v8_code_query *query, struct op_v8_draft *draft)
{
	int32_t baseline = op_v8_layout(rt)->baseline_kind;
	int32_t kind = code->kind - op_v8_layout(rt)->version.builtin_kind;

	if (kind == KIND_REGEXP)
		return name_regexp(rt, code, query->regexp, &draft->unit.function);
	if (code->kind < baseline || code->kind > baseline + KIND_TURBOFAN) {
		draft->unit.is_interpreter = !kind;
		draft->unit.function =
			kind != KIND_JS_TO_WASM ?
				OP_NONE :
				op_runtime_function(rt, OP_LANGUAGE_WASM, "js-to-wasm", "", 0);
		return true;
	}
	if (code->kind == baseline ? op_v8_draft_baseline(rt, draft, code, &query->clues) :
				     op_v8_draft_optimized(rt, draft, code))
		return true;
	draft->unit.function = op_runtime_unknown(OP_LANGUAGE_JAVASCRIPT);
	draft->unit.identity = draft->unit.shared = 0;
	draft->positions.n = draft->inlinings.n = 0;
	return false;
}

static struct op_v8_unit *learn(struct op_runtime *rt, const struct op_v8_code *code,
				const struct op_v8_code_query *query)
{
	struct op_v8_draft draft = { .unit.size = code->size };

	if (!op_v8_begin_study(rt))
		return NULL;
	if (describe(rt, code, query, &draft))
		draft.unit.fingerprint = fingerprint_of(code);

	struct op_v8_unit *unit = op_v8_draft_keep(rt, &draft, code->start, OP_V8_MEMO_CODE);

	op_v8_draft_deinit(&draft);
	op_v8_end_study(rt);
	return unit;
}

static struct op_v8_unit *known_unit(struct op_runtime *rt, uint64_t start, uint64_t address)
{
	struct op_v8_unit *unit = op_memo_find(rt, start, OP_V8_MEMO_CODE);

	return unit && address - start < unit->size ? unit : NULL;
}

/* New code may get every address that collected code had, so its function is compared too. */
static bool is_current(struct op_runtime *rt, const struct op_v8_unit *unit,
		       const struct op_v8_code *code, const struct op_v8_clues *clues)
{
	if (unit->fingerprint != fingerprint_of(code))
		return false;
	if (!unit->identity || op_v8_is_of_frame(unit, clues))
		return true;
	if (code->kind != op_v8_layout(rt)->baseline_kind)
		return op_v8_identity(rt, op_v8_optimized_function(rt, code)) == unit->identity;

	const struct op_v8_unit *source = op_v8_baseline_source(rt, code, clues);

	return source && source->identity == unit->identity;
}

static struct op_v8_unit *current_unit(struct op_runtime *rt, const struct op_v8_code *code,
				       const struct op_v8_code_query *query)
{
	struct op_v8_unit *unit = known_unit(rt, code->start, query->address);

	if (query->address - code->start >= code->size)
		return NULL;
	if (!unit || !is_current(rt, unit, code, &query->clues))
		unit = learn(rt, code, query);
	if (unit)
		op_v8_note_checked(unit, &query->clues);
	return unit;
}

/* What was at @start before the memory was freed serves, if the frame bears it out. */
static struct op_v8_unit *former_unit(struct op_runtime *rt, uint64_t start,
				      const struct op_v8_code_query *query)
{
	struct op_v8_unit *unit = known_unit(rt, start, query->address);
	uint8_t byte;

	if (!unit || unit->identity)
		return unit && op_v8_is_of_frame(unit, &query->clues) ? unit : NULL;
	/* A copy of the interpreter takes its function from the frame. node unmaps it before exit. */
	if (unit->is_interpreter)
		return op_remote_read(rt->memory, start, &byte, sizeof(byte)) ? NULL : unit;
	return op_remote_is_gone(rt->memory) && !op_v8_is_object(query->clues.closure) ? unit :
											 NULL;
}

/* Lowers @start to the next start of any code. Returns false if there is none down to @lowest. */
static bool search_down(struct op_runtime *rt, const struct op_v8_code_query *query,
			uint64_t *start, uint64_t lowest, struct op_v8_unit **unit)
{
	struct op_v8_code code;

	for (; *start >= op_max(lowest, query->lowest) && *start;
	     *start -= op_v8_machine.code_alignment) {
		if (read_header(rt, *start, &code)) {
			*unit = current_unit(rt, &code, query);
			return true;
		}
		*unit = former_unit(rt, *start, query);
		if (*unit)
			return true;
	}
	return false;
}

static struct op_v8_unit *search(struct op_runtime *rt, const struct op_v8_code_query *query,
				 uint64_t *start)
{
	uint64_t first = query->address & -(uint64_t)op_v8_machine.code_alignment;
	struct op_v8_unit *unit = NULL;

	*start = first;
	if (!search_down(rt, query, start, first - op_min(first, (uint64_t)NEAR), &unit) &&
	    op_v8_begin_study(rt)) {
		search_down(rt, query, start, first - op_min(first, (uint64_t)CODE_SIZE_MAX),
			    &unit);
		op_v8_end_study(rt);
	}
	return unit;
}

const struct op_v8_unit *op_v8_code_unit(struct op_runtime *rt,
					 const struct op_v8_code_query *query, uint64_t *start)
{
	uint64_t key = query->address / op_v8_machine.code_alignment;
	struct code_site *site = op_memo_find(rt, key, OP_V8_MEMO_CODE_SITE);
	struct op_v8_unit *unit = site ? known_unit(rt, site->start, query->address) : NULL;
	struct op_v8_code code;

	if (site && !site->start && query->clues.time - site->searched_at < REST_NS)
		return NULL;
	/* The header of dead code may outlast the rest, so only a search from here can tell. */
	if (unit && !op_v8_is_of_frame(unit, &query->clues))
		unit = NULL;
	if (unit && !op_v8_is_trusted(unit, &query->clues))
		unit = read_header(rt, site->start, &code) ? current_unit(rt, &code, query) :
							     former_unit(rt, site->start, query);
	if (unit) {
		*start = site->start;
		return unit;
	}
	unit = search(rt, query, start);
	site = site ?: op_memo_add(rt, key, OP_V8_MEMO_CODE_SITE, sizeof(*site));
	if (site)
		*site = (struct code_site){ .start = unit ? *start : 0,
					    .searched_at = query->clues.time };
	return unit;
}
