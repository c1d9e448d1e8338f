/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The names of one process's generated code: from its own file, from the parts of that file that
 * the index has evicted, and from the process that forked it. It is for the writer thread.
 */
#ifndef OP_JIT_NAMES_H
#define OP_JIT_NAMES_H

#include "libop/base/ration.h"
#include "libop/jit/files.h"

#define OP_JIT_NAMES_BYTES_MAX (8 << 20)

struct op_jit_names {
	struct op_jit_code code;
	struct op_jit_file map, dump; /* it owns their descriptors; a jitdump replaces a map */
	struct op_jit_names *parent; /* or NULL */
	uint64_t forked_at;
	uint64_t started; /* when the process did; 0 if unknown */
	uint64_t
		read_until; /* reading has a share of the thread's time, and has used it up to then */
	struct op_ration recalls;
	bool failed;
};

/* Times are monotonic. */
void op_jit_names_init(struct op_jit_names *names, uint64_t started);
/* Call it before any other. @parent must outlive @names. */
void op_jit_names_inherit(struct op_jit_names *names, struct op_jit_names *parent,
			  uint64_t forked_at);
/* Frees the index and closes the files. Look-ups still work, and find nothing. */
void op_jit_names_drop(struct op_jit_names *names);

/*
 * Reads what is new in the jitdump, or else in the perf map, for look-ups from about @time on. It
 * sets the limits in @reading. After a failure, call op_jit_names_drop().
 */
op_must_check struct op_error *op_jit_names_read(struct op_jit_names *names,
						 struct op_jit_reading reading, uint64_t time);
/* Whether the last reading left some of the file for the next. */
bool op_jit_names_behind(const struct op_jit_names *names);

/* The generation of the code that was at @address at @time. */
uint16_t op_jit_names_generation(struct op_jit_names *names, uint64_t address, uint64_t time);
/* The file that lists @function, which may be an ancestor's. */
const struct op_jit_file *op_jit_names_file(const struct op_jit_names *names,
					    const struct op_jit_function *function);

#endif
