// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/live_code.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libop/arch/code_window.h"
#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/ration.h"
#include "libop/base/thread.h"
#include "libop/image/anonymous.h"

enum {
	PAGE_BYTES = 4096,
	PAGE_BITS = 7,
	WAIT_NS = 50 * OP_NS_PER_MS,
	WAIT_PARTS = 4,
	WAIT_BURST_NS = 500 * OP_NS_PER_MS,
};

struct page {
	uint32_t serial;
	bool has_bytes;
	uint64_t address, tried_at;
	uint8_t bytes[PAGE_BYTES];
};

/* Whoever lets go last frees it, because the thread may still be stuck in a read. */
struct reader {
	atomic_int references;
	sem_t asked, answered;
	atomic_bool is_over;
	pid_t pid;
	uint64_t address;
	atomic_bool succeeded; /* atomic, since ThreadSanitizer does not know sem_clockwait() */
	uint8_t bytes[PAGE_BYTES];
};

struct op_live_code {
	struct reader *reader;
	bool is_stuck; /* an answer is outstanding */
	struct op_ration waiting;
	struct page pages[1 << PAGE_BITS];
};

static void let_go(struct reader *r)
{
	if (--r->references)
		return;
	sem_destroy(&r->asked);
	sem_destroy(&r->answered);
	free(r);
}

static void *serve(void *data)
{
	struct reader *r = data;

	while (!TEMP_FAILURE_RETRY(sem_wait(&r->asked)) && !r->is_over) {
		struct iovec to = { r->bytes, PAGE_BYTES };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
		struct iovec from = { (void *)(uintptr_t)r->address, PAGE_BYTES };

		r->succeeded = process_vm_readv(r->pid, &to, 1, &from, 1, 0) == PAGE_BYTES;
		sem_post(&r->answered);
	}
	let_go(r);
	return NULL;
}

struct op_live_code *op_live_code_create(void)
{
	op_auto_free struct op_live_code *live = calloc(1, sizeof(*live));
	op_auto_free struct reader *r = calloc(1, sizeof(*r));
	pthread_t thread;

	if (!live || !r)
		return NULL;
	r->references = 2;
	sem_init(&r->asked, 0, 0);
	sem_init(&r->answered, 0, 0);
	if (!op_thread_start(&thread, serve, r))
		return NULL;
	pthread_detach(thread);
	live->reader = op_take(r);
	return op_take(live);
}

void op_live_code_destroy(struct op_live_code *live)
{
	if (!live)
		return;
	live->reader->is_over = true;
	sem_post(&live->reader->asked);
	let_go(live->reader);
	free(live);
}

static bool await_answer(struct reader *r)
{
	struct timespec until = op_deadline_in(WAIT_NS);

	return !TEMP_FAILURE_RETRY(sem_clockwait(&r->answered, CLOCK_MONOTONIC, &until));
}

static void fetch(struct op_live_code *live, pid_t pid, struct page *page)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct reader *r = live->reader;

	page->tried_at = now;
	if (!op_ration_allows(&live->waiting, WAIT_PARTS, WAIT_BURST_NS) ||
	    (live->is_stuck && sem_trywait(&r->answered)))
		return;
	r->pid = pid;
	r->address = page->address;
	sem_post(&r->asked);
	live->is_stuck = !await_answer(r);
	op_ration_charge(&live->waiting, WAIT_PARTS, op_clock_ns(CLOCK_MONOTONIC) - now);
	if (live->is_stuck || !r->succeeded)
		return;
	memcpy(page->bytes, r->bytes, PAGE_BYTES);
	page->has_bytes = true;
}

static const struct page *page_at(struct op_live_code *live, const struct op_image *image,
				  uint64_t time, uint64_t address)
{
	uint32_t serial = op_image_serial(image);
	struct page *page = &live->pages[op_hash_mix(serial, address) >> (64 - PAGE_BITS)];

	if (page->serial != serial || page->address != address) {
		page->serial = serial;
		page->address = address;
		page->has_bytes = false;
		page->tried_at = 0;
	}
	if (page->tried_at <= time)
		fetch(live, (pid_t)op_jit_tid(image), page);
	return page->has_bytes ? page : NULL;
}

size_t op_live_code_read(struct op_live_code *live, const struct op_image *image, uint64_t time,
			 uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t into = (address + done) % PAGE_BYTES;
		size_t n = op_min(size - done, PAGE_BYTES - into);
		const struct page *page = page_at(live, image, time, address + done - into);

		/* The bytes before a mapping's first instruction are absent, and read as zeros. */
		if (!page && (done || n > OP_CODE_BEHIND))
			break;
		if (page)
			memcpy((char *)to + done, page->bytes + into, n);
		else
			memset(to, 0, n);
		done += n;
	}
	return done;
}
