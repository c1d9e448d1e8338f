// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Memory is read through /proc/TID/mem. Such a descriptor belongs to one program in one process, so
 * it never shows what follows an exec, and it does not wait for userfaultfd.
 */
#include "libop/runtime/remotes.h"

#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>

#include "libop/base/hash.h"
#include "libop/base/peek.h"
#include "libop/base/proc_mem.h"
#include "libop/base/ration.h"
#include "libop/runtime/follow.h"
#include "module/recipe.h"

enum {
	PAGE_BYTES = 4096,
	PAGE_BITS = 10,
	OPEN_MAX = 64,
	/* A process may have 50,000 pages read in a second, after a burst of 200,000. */
	PAGE_COST_NS = 20000,
	WAIT_PARTS = 4,
};

#define PAGE_BURST_NS (4 * OP_NS_PER_S)
#define WAIT_BURST_NS OP_NS_PER_S

struct remote_job {
	int fd; /* -1 to open it first */
	bool opened;
	uint32_t tid;
	int error;
	uint64_t address;
	ssize_t got;
	uint8_t page[PAGE_BYTES];
	struct op_follow follow;
};

struct cached_page {
	uint64_t owner, address, read_at;
	bool has_bytes;
};

struct op_remotes {
	const struct op_notices *notices;
	struct op_peeker *peeker;
	struct op_ration waiting; /* for reads that were given up */
	struct op_file_reader replacement;
	TAILQ_HEAD(, op_remote) open; /* least recently used first */
	size_t n_open;
	uint64_t last_serial;
	bool warned;
	struct cached_page pages[1 << PAGE_BITS];
	uint8_t bytes[1 << PAGE_BITS][PAGE_BYTES];
	struct op_follow followed;
};

struct op_remote {
	struct op_remotes *all;
	TAILQ_ENTRY(op_remote) link;
	uint64_t serial, not_before;
	uint64_t put_off_at; /* when a read was last given up, or not begun */
	uint32_t tgid, tid, parent;
	int fd;
	bool is_gone, is_parents;
	struct op_peeker *stuck; /* it has not come back from this process's memory */
	struct op_ration reading;
};

struct op_remotes *op_remotes_create(const struct op_notices *notices)
{
	struct op_remotes *all = calloc(1, sizeof(*all));

	if (all) {
		all->notices = notices;
		TAILQ_INIT(&all->open);
	}
	return all;
}

void op_remotes_destroy(struct op_remotes *remotes)
{
	if (remotes)
		op_peeker_destroy(remotes->peeker, NULL);
	free(remotes);
}

void op_remotes_replace(struct op_remotes *remotes, struct op_file_reader reader)
{
	remotes->replacement = reader;
}

struct op_remote *op_remote_create(struct op_remotes *remotes, uint32_t tgid, uint32_t parent)
{
	struct op_remote *memory = malloc(sizeof(*memory));

	if (memory)
		*memory = (struct op_remote){ .all = remotes,
					      .serial = ++remotes->last_serial,
					      .tgid = tgid,
					      .tid = tgid,
					      .parent = parent,
					      .fd = -1 };
	return memory;
}

static void close_memory(struct op_remote *memory)
{
	if (memory->fd < 0)
		return;
	TAILQ_REMOVE(&memory->all->open, memory, link);
	memory->all->n_open--;
	op_closep(&memory->fd);
}

static void discard_job(void *data)
{
	struct remote_job *job = data;

	if (job->opened)
		close(job->fd);
}

void op_remote_destroy(struct op_remote *memory)
{
	if (!memory)
		return;
	close_memory(memory);
	op_peeker_destroy(memory->stuck, discard_job);
	free(memory);
}

void op_remote_begin(struct op_remote *memory, uint32_t tid, uint64_t time)
{
	memory->tid = tid;
	memory->not_before = time;
}

void op_remote_renew(struct op_remote *memory)
{
	memory->not_before = op_clock_ns(CLOCK_MONOTONIC);
}

bool op_remote_is_gone(const struct op_remote *memory)
{
	return memory->is_gone;
}

bool op_remote_was_slow(const struct op_remote *memory, uint64_t since)
{
	return memory->put_off_at >= since;
}

/* The jobs run on the worker. Even to open the file waits for a process that is stuck in exec. */
static void open_job(void *data)
{
	struct remote_job *job = data;

	job->fd = op_proc_mem_open(job->tid);
	job->error = errno;
	job->opened = job->fd >= 0;
}

static void read_job(void *data)
{
	struct remote_job *job = data;

	job->got = pread(job->fd, job->page, PAGE_BYTES, (off_t)job->address);
}

static void follow_job(void *data)
{
	struct remote_job *job = data;

	op_follow(&job->follow, op_fd_reader(job->fd));
}

/* Returns NULL if the process may not be read just now. */
static struct remote_job *new_job(struct op_remote *memory)
{
	struct op_remotes *all = memory->all;

	if (memory->stuck && op_peeker_data(memory->stuck))
		op_peeker_destroy(op_take(memory->stuck), discard_job);
	if (memory->is_gone)
		return NULL;
	if (memory->stuck || !op_ration_allows(&memory->reading, 1, PAGE_BURST_NS) ||
	    !op_ration_allows(&all->waiting, WAIT_PARTS, WAIT_BURST_NS)) {
		memory->put_off_at = op_clock_ns(CLOCK_MONOTONIC);
		return NULL;
	}
	all->peeker = all->peeker ?: op_peeker_create(sizeof(struct remote_job));

	struct remote_job *job = all->peeker ? op_peeker_data(all->peeker) : NULL;

	if (job) {
		job->fd = memory->fd;
		job->opened = false;
	}
	return job;
}

/* A worker that does not answer stays with that process, and the others get a new one. */
static bool run(struct op_remote *memory, void (*function)(void *data))
{
	op_ration_charge(&memory->reading, 1, PAGE_COST_NS);
	if (op_peeker_run(memory->all->peeker, function))
		return true;
	memory->stuck = op_take(memory->all->peeker);
	memory->put_off_at = op_clock_ns(CLOCK_MONOTONIC);
	op_ration_charge(&memory->all->waiting, WAIT_PARTS, OP_PEEK_WAIT_NS);
	return false;
}

static void give_up(struct op_remote *memory)
{
	close_memory(memory);
	memory->is_gone = memory->is_parents || !memory->parent;
	memory->is_parents = true;
}

static void warn_denied(struct op_remote *memory, int error)
{
	if (memory->all->warned || memory->is_parents)
		return;
	memory->all->warned = true;
	op_warn(memory->all->notices, op_proc_mem_denied(memory->tgid, error));
}

static bool open_through(struct op_remote *memory, uint32_t tid, int *error)
{
	struct remote_job *job = new_job(memory);

	*error = EAGAIN;
	if (!job)
		return false;
	job->tid = tid;
	if (!run(memory, open_job))
		return false;
	*error = job->error;
	memory->fd = job->fd;
	return job->opened;
}

static bool open_memory(struct op_remote *memory)
{
	struct op_remotes *all = memory->all;
	int error;

	if (memory->fd >= 0) {
		TAILQ_REMOVE(&all->open, memory, link);
		TAILQ_INSERT_TAIL(&all->open, memory, link);
		return true;
	}
	if (all->n_open == OPEN_MAX)
		close_memory(TAILQ_FIRST(&all->open));
	/* Either the sampled thread or the first one may have exited. */
	if (memory->is_parents ? open_through(memory, memory->parent, &error) :
				 open_through(memory, memory->tid, &error) ||
					 open_through(memory, memory->tgid, &error)) {
		TAILQ_INSERT_TAIL(&all->open, memory, link);
		all->n_open++;
		return true;
	}
	if (error == EACCES || error == EPERM)
		warn_denied(memory, error);
	if (error != EACCES && error != EPERM && error != ENOENT && error != ESRCH)
		return false;
	give_up(memory);
	return !memory->is_gone && open_memory(memory);
}

static bool read_page(struct op_remote *memory, uint64_t address, uint8_t *to)
{
	struct op_file_reader other = memory->all->replacement;

	if (other.read)
		return other.read(other.data, address, to, PAGE_BYTES) == PAGE_BYTES;

	struct remote_job *job =
		address && (off_t)address > 0 && open_memory(memory) ? new_job(memory) : NULL;

	if (!job)
		return false;
	job->address = address;
	if (!run(memory, read_job))
		return false;
	if (job->got == PAGE_BYTES)
		return memcpy(to, job->page, PAGE_BYTES);
	/* An address that is not mapped gives an error, and a process that has gone gives nothing. */
	if (job->got)
		return false;
	give_up(memory);
	return read_page(memory, address, to);
}

static const uint8_t *page_at(struct op_remote *memory, uint64_t since, uint64_t address)
{
	size_t slot = op_hash_mix(memory->serial, address / PAGE_BYTES) >> (64 - PAGE_BITS);
	struct cached_page *page = &memory->all->pages[slot];

	if (page->owner != memory->serial || page->address != address ||
	    (page->read_at < memory->not_before && (page->read_at < since || !page->has_bytes))) {
		*page = (struct cached_page){ .owner = memory->serial,
					      .address = address,
					      .read_at = op_clock_ns(CLOCK_MONOTONIC) };
		page->has_bytes = read_page(memory, address, memory->all->bytes[slot]);
	}
	return page->has_bytes ? memory->all->bytes[slot] : NULL;
}

bool op_remote_read_since(struct op_remote *memory, uint64_t since, uint64_t address, void *to,
			  size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		size_t into = (address + done) % PAGE_BYTES;
		const uint8_t *page = page_at(memory, since, address + done - into);

		if (!page)
			return false;
		n = op_min(size - done, PAGE_BYTES - into);
		memcpy((char *)to + done, page + into, n);
	}
	return true;
}

bool op_remote_read(struct op_remote *memory, uint64_t address, void *to, size_t size)
{
	return op_remote_read_since(memory, UINT64_MAX, address, to, size);
}

bool op_remote_string(struct op_remote *memory, uint64_t address, char *to, size_t size)
{
	to[size - 1] = '\0';
	for (size_t done = 0, n; done < size - 1; done += n) {
		n = op_min(size - 1 - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
		if (!op_remote_read(memory, address + done, to + done, n)) {
			*to = '\0';
			return false;
		}
		if (memchr(to + done, 0, n))
			break;
	}
	return true;
}

uint32_t op_remote_follow(struct op_remote *memory, const struct op_recipe *recipe,
			  const struct op_regs *regs, const uint64_t **words)
{
	struct op_remotes *all = memory->all;
	struct op_follow *follow = &all->followed;
	struct remote_job *job = NULL;

	if (!all->replacement.read) {
		job = open_memory(memory) && !memory->is_parents ? new_job(memory) : NULL;
		if (!job)
			return 0;
		follow = &job->follow;
	}
	follow->recipe = *recipe;
	follow->tid = memory->tid;
	follow->regs = *regs;
	follow->fuel = OP_RECIPE_FUEL_MAX;
	if (!job)
		op_follow(follow, all->replacement);
	else if (run(memory, follow_job))
		memcpy(all->followed.words, follow->words, follow->n_words * sizeof(uint64_t));
	else
		return 0;
	*words = all->followed.words;
	return follow->n_words;
}
