/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The definitions behind runtimes.h, which set.c and stack.c share. */
#ifndef OP_RUNTIME_SET_H
#define OP_RUNTIME_SET_H

#include <sys/queue.h>

#include "libop/base/map.h"
#include "libop/runtime/memo.h"
#include "libop/runtime/reader.h"
#include "libop/runtime/remotes.h"
#include "libop/runtime/runtimes.h"

/* As for a JVM that has loaded an interpreter. Only one of them can have a recipe. */
#define OP_RUNTIMES_PER_PROCESS 3

/* What a reader has learned from one file. */
struct op_runtime_file {
	unsigned int references;
	const struct op_runtime_reader *reader;
	uint8_t n_loads;
	struct op_load loads[OP_LOADS_MAX];
	max_align_t layout[];
};

struct op_set_member {
	struct op_runtime runtime;
	struct op_runtime_file *file;
	bool is_attached;
	uint64_t tried_at; /* when attach() last failed */
};

struct op_runtime_set {
	struct op_runtimes *all;
	uint32_t tgid;
	struct op_remote *memory;
	struct op_set_member *follower; /* the one whose recipe this is, or NULL */
	size_t n;
	struct op_set_member members[OP_RUNTIMES_PER_PROCESS];
	struct op_recipe recipe;
	bool lacked_words; /* a stack has come without them */
	LIST_ENTRY(op_runtime_set) link;
	uint64_t starting_since; /* 0 unless it is in that list */
};

struct op_hosted_frame {
	uint32_t host, function, line;
};

struct op_runtimes {
	struct op_runtimes_config config;
	struct op_remotes *remotes; /* created with the first set */
	struct op_table files; /* by the serial number of each image that was looked at */
	struct op_map installers; /* by tgid: the set whose recipe the kernel has */
	LIST_HEAD(, op_runtime_set) starting; /* those whose recipe waits for attach() */
	struct op_runtime_activity activity;
	uint64_t paced_at; /* the time of the stack that gave @activity.pace_ms */
	uint64_t behind_at; /* when a stack was last taken up long after its sample */
	bool warned_of_recipes;
	struct op_memos memos;
	struct op_image *languages[OP_LANGUAGE_COUNT];
	uint64_t last_serial;
	struct op_stats stats;

	/* For the stack in hand. */
	OP_VEC(struct op_hosted_frame) hosted;
	OP_VEC(uint64_t) sps;
};

/* Adds a runtime whose file is loaded with @bias, and takes a reference to @file and to @image. */
void op_runtime_set_add(struct op_runtimes *all, struct op_runtime_set **set, uint32_t tgid,
			struct op_runtime_file *file, struct op_image *image, uint64_t bias);
/* Attaches the runtimes that have started by now, unless that was tried after @time. */
void op_runtime_set_attach(struct op_runtime_set *set, uint64_t time);

void op_runtime_file_put(struct op_runtime_file *file);

#endif
