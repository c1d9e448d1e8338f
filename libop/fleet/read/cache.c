// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/read/cache.h"

#include <sys/file.h>

#include "libop/base/cache_file.h"
#include "libop/base/file.h"
#include "libop/fleet/read/load.h"

/* A cache that has grown past this starts afresh. */
#define DATA_MAX (256 << 20)
/* A deeper stack is fetched each time. */
#define STACK_BYTES_MAX (16 << 10)
#define INDEX_CHUNK 4096

uint64_t op_fleet_frames_key(const op_fleet_frame_vec *frames)
{
	uint64_t key = 0;

	op_vec_each(frame, frames)
		key = op_fleet_stack_key(key, *frame);
	return key;
}

void op_stack_cache_open(struct op_stack_cache *cache)
{
	op_auto_free char *path = op_user_cache_path("oprof/stacks");
	op_auto_close int dir = path && !op_failed(op_make_dirs(path, 0700)) ?
					open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) :
					-1;
	const int flags = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;

	*cache = (struct op_stack_cache){ .index = openat(dir, "index", flags, 0600),
					  .data = openat(dir, "data", flags, 0600) };
}

void op_stack_cache_close(struct op_stack_cache *cache)
{
	op_closep(&cache->index);
	op_closep(&cache->data);
	op_vec_deinit(&cache->new_index);
	op_buffer_deinit(&cache->new_data);
}

struct op_error *op_stack_cache_find(const struct op_stack_cache *cache,
				     const struct op_table *wanted, op_cached_stack_vec *found)
{
	struct op_cached_stack chunk[INDEX_CHUNK];

	for (ssize_t size, at = 0; (size = pread(cache->index, chunk, sizeof(chunk), at)) > 0;
	     at += size)
		for (size_t i = 0; i < (size_t)size / sizeof(*chunk); i++)
			if (op_fleet_link_of(wanted, chunk[i].key, 0))
				OP_TRY(op_vec_push(found, chunk[i]));
	return NULL;
}

/* A frame is its offset, after its image unless that is the previous frame's. */
bool op_stack_cache_read(const struct op_stack_cache *cache, const struct op_cached_stack *stack,
			 op_fleet_frame_vec *frames)
{
	char bytes[STACK_BYTES_MAX];
	struct op_fleet_frame frame = { 0 };

	if (stack->size > sizeof(bytes) ||
	    pread(cache->data, bytes, stack->size, stack->at) != stack->size)
		return false;
	frames->n = 0;
	for (struct op_reader r = op_reader_of(bytes, stack->size); op_reader_left(&r);) {
		frame.image = op_read_u8(&r) ? op_read_u64(&r) : frame.image;
		frame.offset = op_read_varint(&r);
		if (op_failed(op_vec_push(frames, frame)))
			return false;
	}
	return op_fleet_frames_key(frames) == stack->key;
}

void op_stack_cache_add(struct op_stack_cache *cache, uint64_t key,
			const op_fleet_frame_vec *frames)
{
	struct op_cached_stack stack = { .key = key, .at = (uint32_t)cache->new_data.size };

	if (cache->data < 0)
		return;
	op_vec_each(frame, frames) {
		bool is_new = frame == frames->v || frame[-1].image != frame->image;

		op_put_uint(&cache->new_data, is_new, 1);
		if (is_new)
			op_put_uint(&cache->new_data, frame->image, 8);
		op_put_varint(&cache->new_data, frame->offset);
	}
	stack.size = (uint32_t)cache->new_data.size - stack.at;
	if (stack.size <= STACK_BYTES_MAX)
		op_ignore_error(op_vec_push(&cache->new_index, stack));
	else
		op_buffer_cut(&cache->new_data, stack.at);
}

static void append(struct op_stack_cache *cache)
{
	off_t end = lseek(cache->data, 0, SEEK_END), index_end = lseek(cache->index, 0, SEEK_END);

	/* A write that was cut short may have left a part of an entry. */
	index_end -= index_end % (off_t)sizeof(struct op_cached_stack);
	if (end > DATA_MAX)
		end = index_end = 0;
	if (ftruncate(cache->index, index_end) < 0 || ftruncate(cache->data, end) < 0)
		return;
	op_vec_each(stack, &cache->new_index)
		stack->at += (uint32_t)end;
	if (op_write_all(cache->data, cache->new_data.data, cache->new_data.size))
		op_write_all(cache->index, cache->new_index.v,
			     cache->new_index.n * op_vec_stride(&cache->new_index));
}

void op_stack_cache_write(struct op_stack_cache *cache)
{
	if (cache->new_index.n && !flock(cache->index, LOCK_EX | LOCK_NB)) {
		append(cache);
		flock(cache->index, LOCK_UN);
	}
	cache->new_index.n = 0;
	op_buffer_cut(&cache->new_data, 0);
}
