/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface that each runtime's folder implements, and what it may call. All of it runs on the
 * collecting thread.
 *
 * A reader adds the runtime's frames to a native stack, and removes nothing. Each has a host: the
 * native frame that ran it, such as the interpreter's loop or a compiled method. It is stored as a
 * caller of its host, so a stack's leaf is always native.
 *
 * The file and the memory belong to any user. Whatever they hold, a reader does bounded work.
 */
#ifndef OP_RUNTIME_READER_H
#define OP_RUNTIME_READER_H

#include "libop/profile/language.h"
#include "libop/runtime/exports.h"
#include "libop/runtime/remote.h"
#include "libop/unwind/stepper.h"

/* One runtime in one process. */
struct op_runtime {
	const struct op_runtime_reader *reader;
	const void *layout; /* from open() */
	struct op_image *image; /* the file that has the runtime */
	uint64_t bias; /* added to its link-time addresses */
	struct op_remote *memory;
	/* attach() sets these, if step() must see addresses in a file as well. */
	uint64_t managed_start, managed_end;
	void *state; /* @state_size bytes, zeroed at first */
	struct op_runtimes *runtimes;
	uint64_t serial;
};

/* The stack in hand. */
struct op_runtime_sample {
	uint64_t time;
	/* What the recipe put out, without its tag. It may stop anywhere, and is empty if none ran. */
	const uint64_t *words;
	uint32_t n_words;
	bool is_late; /* the recipe was followed by the daemon, just after the sample */
	/* The daemon has fallen so far behind that code may have come and gone unseen since @time. */
	bool is_overdue;

	/* Only for place(): the native stack, leaf first, with the stack pointer of each frame. */
	const struct op_user_frame *frames;
	const uint64_t *sps;
	uint32_t n_frames;
	bool is_complete;
};

struct op_runtime_reader {
	const char *name; /* for messages, as in "CPython" */
	const char *marker; /* a file has this runtime if it exports this symbol */
	bool (*is_in)(struct op_exports *file); /* or, without a marker, if this says so */
	size_t layout_size, state_size;
	/* How soon after a sample its memory should be read, in milliseconds; 0 if there is no hurry. */
	uint32_t pace_ms;
	/* Its recipe needs no register but the thread pointer, so it gives a true chain at any time. */
	bool needs_no_registers;

	/*
	 * Fills in @layout, which is zeroed and owns nothing, once for each file. An error, as for an
	 * unknown version, becomes the one warning, and its processes keep their native stacks.
	 */
	op_must_check struct op_error *(*open)(struct op_exports *file, void *layout);
	/*
	 * Optional. Prepares @runtime->state. If the runtime has not started yet it returns false, and
	 * is called again later. Nothing below is called until it succeeds. A forked child starts anew.
	 */
	bool (*attach)(struct op_runtime *runtime);
	/* Optional. Frees what the state owns, whether or not attach() succeeded. */
	void (*detach)(struct op_runtime *runtime);

	/*
	 * For frames on the heap; optional. Fills in all of @recipe but its tag, once. Where the daemon
	 * follows it, OP_R_THREAD may be 0 for unknown.
	 */
	void (*recipe)(struct op_runtime *runtime, struct op_recipe *recipe);
	/* Optional. Adds the frames of @sample->words, after the native stack has been unwound. */
	void (*place)(struct op_runtime *runtime, const struct op_runtime_sample *sample);

	/*
	 * For frames on the native stack; optional. As in struct op_stepper. It adds the frames whose
	 * host is @over->index.
	 */
	bool (*step)(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		     struct op_step_over *over, enum op_stack_end *end);

	/*
	 * For native frames on another stack; optional. As in struct op_stepper. Such a reader adds no
	 * frames of its own, so it is never in a hurry, and its recipe gives way to any other.
	 */
	uint32_t (*callers)(struct op_runtime *runtime, const struct op_runtime_sample *sample,
			    const struct op_step_over *over, const uint64_t **addresses);
};

static inline bool op_runtime_is_in(const struct op_runtime_reader *reader, struct op_exports *file)
{
	return reader->marker ? op_exports_address(file, reader->marker) : reader->is_in(file);
}

/* The longest name and path that are kept, in bytes. */
#define OP_RUNTIME_NAME_MAX 1024

/*
 * Returns the number of the function with this qualified name, file ("" if none) and first line (0
 * if unknown). It may be kept in a memo, but nowhere else beyond the stack in hand.
 */
uint32_t op_runtime_function(struct op_runtime *runtime, enum op_language language,
			     const char *name, const char *file, uint32_t line);

/* The number of a function that could not be named, which also stands for frames not read. */
static inline uint32_t op_runtime_unknown(enum op_language language)
{
	return language;
}

/**
 * op_runtime_add_frame() - add a frame to the stack in hand, innermost first
 * @host: the index of its native frame, never less than the last one's; or OP_HOST_UNSEEN if that
 *	lies beyond the end of a truncated native stack
 * @line: 0 if unknown
 */
#define OP_HOST_UNSEEN UINT32_MAX
void op_runtime_add_frame(struct op_runtime *runtime, uint32_t host, uint32_t function,
			  uint32_t line);

/*
 * A memo is what a reader has learned about one object of a process, such as a code object's name
 * and table of lines. All runtimes share a bounded cache of them, and any may be gone by the next
 * stack. The key is the object's address, and a @check that changes when the address is reused.
 */
void *op_memo_find(struct op_runtime *runtime, uint64_t address, uint64_t check);
/* Returns @size zeroed bytes, which replace any memo with that key; NULL if there is no room. */
#define OP_MEMO_SIZE_MAX (1 << 20)
void *op_memo_add(struct op_runtime *runtime, uint64_t address, uint64_t check, size_t size);

#endif
