/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names, numbers and limits of the stored format. doc/store.md specifies it. */
#ifndef OP_STORE_FORMAT_H
#define OP_STORE_FORMAT_H

enum {
	OP_STORE_MAJOR = 1,
	OP_STORE_MINOR = 6
};

#define OP_STORE_COMMIT "commit"
#define OP_STORE_CONTEXTS "contexts"
#define OP_STORE_STACKS "stacks"
#define OP_STORE_COMMAND_LINES "command_lines"
#define OP_STORE_SUMMARY "summary"
#define OP_STORE_IMAGES "images"
#define OP_STORE_DROPPED ".dropped" /* in the session, beside its segments */

enum op_block_kind {
	OP_BLOCK_SEGMENT = 1,
	OP_BLOCK_COMMIT = 2,
	OP_BLOCK_CONTEXTS = 3,
	OP_BLOCK_STACKS = 4,
	OP_BLOCK_IMAGE = 5,
	OP_BLOCK_FUNCTIONS = 6,
	OP_BLOCK_COUNTS = 7,
	OP_BLOCK_CODE = 8,
	OP_BLOCK_PROCESSES = 9,
	OP_BLOCK_COMMAND_LINES = 10,
	OP_BLOCK_SUMMARY = 11,
	OP_BLOCK_DROPPED = 12,
	OP_BLOCK_KERNEL_CODE = 16, /* used only in archives: see libop/disasm/saved.h */
};

/* How commit records number the files: image N's is OP_FILE_IMAGES + N. */
enum {
	OP_FILE_CONTEXTS = 0,
	OP_FILE_STACKS = 1,
	OP_FILE_COMMAND_LINES = 2,
	OP_FILE_IMAGES = 8
};

enum {
	OP_BLOCK_MAX = 64 << 20, /* bytes, compressed or not */
	OP_STORE_FILE_MAX = 1 << 30,
	OP_SEGMENT_IMAGES_MAX = 1 << 16,
	OP_SEGMENT_CONTEXTS_MAX = 1 << 20,
	OP_SEGMENT_PROCESSES_MAX = 1 << 20,
	OP_SEGMENT_NODES_MAX = 1 << 23, /* and as many call sites */
	OP_SEGMENT_EVENTS_MAX = 64,
	OP_DROPPED_MAX = 4096,
	OP_STACK_DEPTH_MAX = 1 << 14,
	/* A sample is at most this many seconds later than the time in its segment's name. */
	OP_SEGMENT_SPAN_S = 7200,
};

#endif
