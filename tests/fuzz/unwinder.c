// SPDX-License-Identifier: GPL-2.0-or-later
/* The unwinder on any registers and any stack, in the code that this process has mapped. */
#include <string.h>

#include "daemon/collect/tasks.h"
#include "libop/base/cleanup.h"
#include "libop/base/reader.h"
#include "libop/unwind/unwind.h"

enum {
	FRAMES = 64,
	WORDS_MAX = 512
};

#define STACK 0x7ffc00000000ULL

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct op_unwinder *unwinder;
static struct op_tasks tasks;

static const struct op_address_space *own_space(void)
{
	const struct op_record own = { .tgid = (uint32_t)getpid(), .tid = (uint32_t)getpid() };
	struct op_images *images;
	struct op_thread *thread;

	if (!unwinder) {
		if (op_images_create(NULL, &images) || op_unwinder_create(&unwinder))
			abort();
		op_tasks_init(&tasks, images);
		op_ignore_error(op_tasks_scan(&tasks, own.tgid));
	}
	if (op_tasks_find(&tasks, &own, &thread) || !thread->process->space.n)
		abort();
	return &thread->process->space;
}

/* Random words would point at nothing, so most are made to point into code or into the stack. */
static uint64_t next_word(struct op_reader *r, const struct op_address_space *space)
{
	uint8_t kind = op_read_u8(r);
	struct op_mapping map = { 0 };

	for (size_t i = 0; i <= kind / 4 % space->n; i++)
		op_address_space_next(space, map.end, &map);
	if (kind % 4 == 0)
		return op_read_u64(r);
	if (kind % 4 == 1)
		return STACK + op_read_u16(r);
	return map.start + op_read_uint(r, 3) % (map.end - map.start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct op_address_space *space = own_space();
	struct op_reader r = op_reader_of(data, size);
	struct op_regs regs = { .word_size = op_read_u8(&r) % 8 ? 8 : 4 };
	uint32_t split = op_read_u8(&r) * 8U, bytes = 0, n = 0;
	struct op_user_frame frames[FRAMES];
	uint64_t words[WORDS_MAX];

	for (int i = OP_REG_COUNT; i-- > 0;)
		regs.r[i] = i == OP_REG_SP ? STACK : next_word(&r, space);
	for (; op_reader_left(&r) && bytes < sizeof(words); bytes += sizeof(*words))
		words[bytes / sizeof(*words)] = next_word(&r, space);
	split = op_min(split, bytes);

	/* Each piece is allocated at its exact size, so that ASan sees a read past its end. */
	op_auto_free uint8_t *low = malloc(split ?: 1), *high = malloc(bytes - split ?: 1);

	if (!low || !high)
		return 0;
	op_unwind(unwinder, space, &regs,
		  &(struct op_stack_copy){
			  .data = { memcpy(low, words, split),
				    memcpy(high, (char *)words + split, bytes - split) },
			  .size = { split, bytes - split } },
		  frames, FRAMES, &n);
	if (!n || n > FRAMES)
		abort();
	return 0;
}
