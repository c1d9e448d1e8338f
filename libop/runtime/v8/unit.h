/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A unit is the memo of one piece of bytecode or of machine code: its function, and for each offset
 * the line and the inlined calls. It needs nothing more from the process, so it still serves for a
 * sample that was taken just before the code moved or the process exited.
 *
 * Limits: a table of more than OP_V8_TABLE_MAX bytes is taken as empty.
 */
#ifndef OP_RUNTIME_V8_UNIT_H
#define OP_RUNTIME_V8_UNIT_H

#include "libop/base/reader.h"
#include "libop/runtime/v8/function.h"

#define OP_V8_TABLE_MAX (256 << 10)
#define OP_V8_POSITIONS_MAX 65536

struct op_v8_position {
	uint32_t offset; /* from which on it holds */
	uint32_t line;
	uint32_t inlining; /* an index plus 1, or 0 for the unit's own function */
};

struct op_v8_inlining {
	uint32_t function;
	uint32_t call_line, caller; /* as a position's @line and @inlining */
};

struct op_v8_unit {
	uint64_t shared, identity; /* of its function, or 0 */
	uint64_t closure; /* with which it was last seen */
	uint64_t fingerprint; /* of the fields of its V8 object; 0 if it is to be read again */
	uint64_t learned_at, checked_at;
	uint32_t size;
	uint32_t function; /* OP_NONE if the code has none */
	uint32_t prologue_size; /* of baseline code, which has a builtin make its frame */
	bool is_interpreter; /* it is a copy of the builtin */
	uint32_t n_positions, n_inlinings;
	struct op_v8_position *positions; /* in order */
	struct op_v8_inlining *inlinings;
};

/* The inlining of a position about which nothing is known. */
#define OP_V8_UNKNOWN_INLINING UINT32_MAX

/* What a frame holds that may lead to its function. Any of them may be stale, or something else. */
struct op_v8_clues {
	uint64_t time;
	bool is_overdue; /* as in struct op_runtime_sample */
	uint64_t closure;
	uint64_t shared, identity; /* those of @closure at the time of the sample, or 0 */
	uint64_t closures[2], feedback[2]; /* these are only leads; the first is @closure */
};

/* The fields of a Code. */
struct op_v8_code {
	uint64_t object, start;
	uint32_t size;
	int32_t kind;
	uint64_t data, positions;
};

/* A unit while it is being made. */
struct op_v8_draft {
	struct op_v8_unit unit;
	OP_VEC(struct op_v8_position) positions;
	OP_VEC(struct op_v8_inlining) inlinings;
	OP_VEC(const struct op_v8_outline *) outlines; /* indexed like a position's @inlining */
	uint8_t *table;
	uint32_t first_line; /* of the unit's own function */
};

void op_v8_draft_deinit(struct op_v8_draft *draft);
/* Sets the unit's own function. */
bool op_v8_draft_function(struct op_runtime *rt, struct op_v8_draft *draft, uint64_t shared);
/* Reads an array of bytes, which lasts until the next one. The reader has failed if it could not. */
struct op_reader op_v8_draft_table(struct op_runtime *rt, struct op_v8_draft *draft,
				   uint64_t array);
/* Decodes a SourcePosition, once the draft has its outlines. */
struct op_v8_position op_v8_draft_place(const struct op_v8_draft *draft, uint64_t source_position);
bool op_v8_draft_position(struct op_v8_draft *draft, struct op_v8_position position,
			  uint64_t offset);
/* Adds the positions of a SourcePositionTable. */
bool op_v8_draft_positions(struct op_runtime *rt, struct op_v8_draft *draft, uint64_t array);
struct op_v8_unit *op_v8_draft_keep(struct op_runtime *rt, const struct op_v8_draft *draft,
				    uint64_t address, enum op_v8_memo kind);

/* The last of @positions that starts at or before @offset, or an empty one. */
struct op_v8_position op_v8_position_at(const struct op_v8_position *positions, size_t n,
					uint32_t offset);
/* Whether the clues alone show that the frame has the unit's function. */
bool op_v8_is_of_frame(const struct op_v8_unit *unit, const struct op_v8_clues *clues);
/* Whether they show that it has another, or are too old to show anything of so new a unit. */
bool op_v8_is_refuted(const struct op_v8_unit *unit, const struct op_v8_clues *clues);
/* Whether the unit was found right so lately, in a frame like this one, that it need not be read. */
bool op_v8_is_trusted(const struct op_v8_unit *unit, const struct op_v8_clues *clues);
void op_v8_note_checked(struct op_v8_unit *unit, const struct op_v8_clues *clues);
void op_v8_add_frames(struct op_runtime *rt, const struct op_v8_unit *unit, uint32_t offset,
		      uint32_t host);

#endif
