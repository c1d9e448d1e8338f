/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions that a process has listed, by page and over time. The latest listing that covers
 * an address describes it. Listings that have been replaced are dropped as new ones arrive, and at
 * the limit of memory so are the pages that were used least. Whatever is dropped, a look-up gives
 * the right function or none.
 *
 * Sessions count generated code under its address and a generation. No two functions that overlap
 * ever get the same generation. Times are monotonic.
 */
#ifndef OP_JIT_FUNCTIONS_H
#define OP_JIT_FUNCTIONS_H

#include "libop/base/map.h"
#include "libop/base/vec.h"

enum {
	OP_JIT_AMBIGUOUS = 0xffff, /* the generation of an address whose function is uncertain */
	OP_JIT_FUNCTION_MAX = 16 << 20,
	OP_JIT_NAME_MAX = 4096,
	OP_JIT_EH_FRAME_MAX = 64 << 10,
	OP_JIT_PAGE_SHIFT = 12,
};

struct op_jit_function {
	uint64_t start;
	/* Offsets in the perf map or jitdump. An index is either of names or of .eh_frames. */
	union {
		uint64_t name_at;
		uint64_t eh_frame_at;
	};
	uint64_t earliest, since; /* it was listed between these two times */
	uint32_t size;
	union {
		uint32_t name_hash;
		uint32_t eh_frame_size;
	};
	uint16_t name_size : 14; /* 0 for code that is only known to have replaced other code */
	uint16_t in_dump : 1; /* it comes from a jitdump, and not from a perf map */
	uint16_t has_code : 1; /* its machine code follows the NUL of its name */
	/* The index sets the rest. */
	uint16_t generation; /* OP_JIT_AMBIGUOUS until it needs one */
	uint16_t n_pages; /* that refer to it */
	uint8_t forks; /* between the process that listed it and this one */
};

/* All zero is empty. */
struct op_jit_code {
	struct op_map pages;
	size_t bytes; /* of the pages and functions */
	uint64_t work; /* a running count of steps, each of about a nanosecond */
	uint64_t position; /* the offset in the file of the listing being added, or of the next */
	uint64_t needed_from; /* look-ups are not expected for earlier times */
	uint64_t evicted_until; /* every evicted function was listed by then; 0 if there is none */
	uint16_t min_generation; /* above those of all evicted functions */
	bool inherits; /* pages need op_jit_code_inherit() */
	const struct op_jit_code *recall_for; /* if set, only what that index wants is added */
};

enum op_jit_miss {
	OP_JIT_UNLISTED, /* the function that is first listed there will have generation 0 */
	OP_JIT_UNCERTAIN,
	OP_JIT_EVICTED, /* op_jit_code_recall() may tell */
	OP_JIT_NOT_INHERITED, /* op_jit_code_inherit() may tell */
};

/*
 * If a perf map repeats the latest function at an address, only that function's @name_at is
 * updated. An empty or oversized function is ignored. After a failure, @code cannot be trusted.
 */
op_must_check struct op_error *op_jit_code_add(struct op_jit_code *code,
					       struct op_jit_function function);
/*
 * Returns the function that was at @address at @time, or NULL and the reason. Code may run before
 * it is listed, so until then an address belongs to the first function that is ever put there.
 * The page counts as used. The function lasts until @code is next changed.
 */
struct op_jit_function *op_jit_code_at(struct op_jit_code *code, uint64_t address, uint64_t time,
				       enum op_jit_miss *miss);
/* The function that was listed last at @address, if @code has it. */
const struct op_jit_function *op_jit_code_latest(const struct op_jit_code *code, uint64_t address);
/* Gives @function a generation if it has none yet. They may run out, as OP_JIT_AMBIGUOUS. */
uint16_t op_jit_code_generation(struct op_jit_code *code, struct op_jit_function *function);
const struct op_jit_function *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					       uint16_t generation);

/* Fills in the pages that gave OP_JIT_EVICTED, from a second reading of the file into @again. */
op_must_check struct op_error *op_jit_code_recall(struct op_jit_code *code,
						  const struct op_jit_code *again);
/* What the page of @address lacks: OP_JIT_EVICTED, OP_JIT_NOT_INHERITED, or else OP_JIT_UNLISTED. */
enum op_jit_miss op_jit_code_lack(struct op_jit_code *code, uint64_t address, uint64_t time);
/* Fills in the page of @address as @parent had it at the fork. There it must lack nothing. */
op_must_check struct op_error *op_jit_code_inherit(struct op_jit_code *code, uint64_t address,
						   const struct op_jit_code *parent,
						   uint64_t forked_at);

/* The memory that @code takes. */
size_t op_jit_code_bytes(const struct op_jit_code *code);
/* Drops what has been replaced, and then evicts pages until @code takes about @bytes. */
op_must_check struct op_error *op_jit_code_shrink(struct op_jit_code *code, size_t bytes);
void op_jit_code_deinit(struct op_jit_code *code);

#endif
