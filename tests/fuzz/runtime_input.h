/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the targets of runtimes' readers share. The input is a process's memory, repeated at every
 * address, so that any pointer leads somewhere. It is the stack and the registers as well.
 */
#ifndef OP_FUZZ_RUNTIME_INPUT_H
#define OP_FUZZ_RUNTIME_INPUT_H

#include "libop/runtime/set.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	FUZZ_FRAMES = 64,
	FUZZ_READS =
		2000, /* Like the daemon's ration, this bounds the pages that one input reads. */
};

struct fuzzed_memory {
	const uint8_t *data;
	size_t size;
	unsigned int reads;
};

static inline size_t read_fuzzed(void *data, uint64_t address, void *to, size_t size)
{
	struct fuzzed_memory *memory = data;

	if (!address || address >> 47 || memory->reads++ > FUZZ_READS)
		return 0;
	for (size_t done = 0, n; done < size; done += n) {
		size_t at = (address + done) % memory->size;

		n = op_min(size - done, memory->size - at);
		memcpy((char *)to + done, memory->data + at, n);
	}
	return size;
}

/* Each frame of a runtime must be in a function of its image. */
static inline void check_frames(const struct op_user_frame *frames, uint32_t n)
{
	struct op_function function;

	if (!n || n > 2 * FUZZ_FRAMES)
		abort();
	for (uint32_t i = 0; i < n; i++)
		if (frames[i].image && op_image_kind(frames[i].image) == OP_IMAGE_RUNTIME &&
		    (!i || !op_image_function(frames[i].image, frames[i].offset, &function) ||
		     !*function.name || strlen(function.name) > OP_RUNTIME_NAME_MAX))
			abort();
}

/*
 * Runs @reader with @layout, at a bias of 0, on a stack in which all code is anonymous. @prepare is
 * optional, and sets up the state in place of the reader's attach().
 */
static inline void fuzz_reader(const struct op_runtime_reader *reader, const void *layout,
			       void (*prepare)(struct op_runtime *runtime), const uint8_t *data,
			       size_t size)
{
	static struct op_runtimes *all;
	static struct op_unwinder *unwinder;
	static struct op_images *images;
	static struct op_address_space space;
	struct fuzzed_memory memory = { .data = data, .size = size };
	struct op_user_frame frames[2 * FUZZ_FRAMES];
	struct op_runtime_set *set = NULL;
	struct op_regs regs = { .word_size = sizeof(uint64_t) };
	uint32_t n;

	if (size < sizeof(regs.r))
		return;
	if (!all &&
	    (op_failed(op_runtimes_create(&(struct op_runtimes_config){ 0 }, &all)) ||
	     !(all->remotes = op_remotes_create(NULL)) ||
	     op_failed(op_unwinder_create(&unwinder)) ||
	     op_failed(op_images_create(NULL, &images)) ||
	     op_failed(op_images_jit(images, INT32_MAX, INT32_MAX, &space.jit)) ||
	     op_failed(op_address_space_map(
		     &space, &(struct op_mapping){ .end = 1ULL << 47, .image = space.jit }))))
		abort();

	struct op_runtime_reader changed = *reader;
	struct op_runtime_file *file = calloc(1, sizeof(*file) + reader->layout_size);

	if (!file)
		abort();
	if (prepare)
		changed.attach = NULL;
	file->references = 1;
	file->reader = &changed;
	memcpy(file->layout, layout, reader->layout_size);
	op_remotes_replace(all->remotes,
			   (struct op_file_reader){ .read = read_fuzzed, .data = &memory });
	op_runtime_set_add(all, &set, INT32_MAX, file, space.jit, 0);
	if (prepare)
		prepare(&set->members[0].runtime);
	memcpy(regs.r, data, sizeof(regs.r));
	/* The second time, the memos are there. */
	for (int i = 0; i < 2; i++) {
		struct op_stack_copy copy = { .data = { data }, .size = { (uint32_t)size } };
		struct op_runtime_stack stack = { .space = &space,
						  .regs = &regs,
						  .copy = &copy,
						  .tid = INT32_MAX,
						  .words_are_late = i };

		stack.n_words = op_runtime_set_follow(set, INT32_MAX, &regs, &stack.words);
		op_runtime_unwind(set, unwinder, &stack, frames, FUZZ_FRAMES, &n);
		check_frames(frames, n);
	}
	op_runtime_set_destroy(set);
	op_runtime_file_put(file);
}

#endif
