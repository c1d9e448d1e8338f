// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/live_code.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libop/arch/code_window.h"
#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/peek.h"
#include "libop/base/ration.h"
#include "libop/image/anonymous.h"

enum {
	PAGE_BYTES = 4096,
	PAGE_BITS = 7,
	WAIT_PARTS = 4,
	WAIT_BURST_NS = 500 * OP_NS_PER_MS,
};

struct page {
	uint32_t serial;
	bool has_bytes;
	uint64_t address, tried_at;
	uint8_t bytes[PAGE_BYTES];
};

struct page_job {
	pid_t pid;
	uint64_t address;
	bool succeeded;
	uint8_t bytes[PAGE_BYTES];
};

struct op_live_code {
	struct op_peeker *peeker;
	struct op_ration waiting;
	struct page pages[1 << PAGE_BITS];
};

static void read_page(void *data)
{
	struct page_job *job = data;
	struct iovec to = { job->bytes, PAGE_BYTES };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec from = { (void *)(uintptr_t)job->address, PAGE_BYTES };

	job->succeeded = process_vm_readv(job->pid, &to, 1, &from, 1, 0) == PAGE_BYTES;
}

struct op_live_code *op_live_code_create(void)
{
	op_auto_free struct op_live_code *live = calloc(1, sizeof(*live));

	if (live)
		live->peeker = op_peeker_create(sizeof(struct page_job));
	return live && live->peeker ? op_take(live) : NULL;
}

void op_live_code_destroy(struct op_live_code *live)
{
	if (live)
		op_peeker_destroy(live->peeker, NULL);
	free(live);
}

static void fetch(struct op_live_code *live, pid_t pid, struct page *page)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct page_job *job = op_peeker_data(live->peeker);

	page->tried_at = now;
	if (!job || !op_ration_allows(&live->waiting, WAIT_PARTS, WAIT_BURST_NS))
		return;
	job->pid = pid;
	job->address = page->address;

	bool answered = op_peeker_run(live->peeker, read_page);

	op_ration_charge(&live->waiting, WAIT_PARTS, op_clock_ns(CLOCK_MONOTONIC) - now);
	if (!answered || !job->succeeded)
		return;
	memcpy(page->bytes, job->bytes, PAGE_BYTES);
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
	if (page->tried_at <= time && op_jit_tid(image))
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
