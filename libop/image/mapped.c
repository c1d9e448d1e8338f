// SPDX-License-Identifier: GPL-2.0-or-later
/* An image that is a file, and the budget of descriptors that such images share. */
#include "libop/image/mapped.h"

#include <inttypes.h>
#include <malloc.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/elf/debug_paths.h"
#include "libop/elf/embedded.h"
#include "libop/image/open_mapping.h"

enum {
	/* The bytes at each end of a file that its fingerprint covers. */
	FINGERPRINT_WITH_ID = 4 << 10,
	FINGERPRINT_WITHOUT_ID = 256 << 10,
};

static const struct op_image_ops mapped_ops;

struct op_mapped *op_mapped_of(const struct op_image *image)
{
	return image->ops == &mapped_ops ? (struct op_mapped *)image : NULL;
}

/* A vDSO or an in-memory copy could not be reopened, so its descriptor is never closed early. */
static bool closable(const struct op_mapped *mapped)
{
	return mapped->image.ident.kind == OP_IMAGE_FILE && !mapped->file.copied;
}

/* An open image is on the LRU list while it has no pins. The caller holds the lock. */
static void set_pins(struct op_mapped *mapped, unsigned int pins)
{
	if (closable(mapped) && !mapped->pins)
		TAILQ_REMOVE(&mapped->images->open, mapped, open_link);
	mapped->pins = pins;
	if (closable(mapped) && !mapped->pins)
		TAILQ_INSERT_TAIL(&mapped->images->open, mapped, open_link);
}

/* The caller holds the lock. */
static void close_fd(struct op_mapped *mapped)
{
	if (mapped->fd < 0)
		return;
	set_pins(mapped, 1);
	mapped->pins = 0;
	mapped->images->n_open--;
	op_closep(&mapped->fd);
}

/* Gives the image @fd and one pin, within the budget of descriptors. The caller holds the lock. */
static void adopt_fd(struct op_mapped *mapped, int fd)
{
	struct op_images *images = mapped->images;

	while (images->n_open >= images->open_max && !TAILQ_EMPTY(&images->open))
		close_fd(TAILQ_FIRST(&images->open));
	mapped->fd = fd;
	mapped->pins = 1;
	images->n_open++;
}

static uint64_t fingerprint_of(const struct op_mapped *mapped, int fd)
{
	struct op_span all = { .offset = mapped->image.base, .size = mapped->image.ident.size };

	if (!mapped->has_build_id)
		return op_hash_ends(fd, all, FINGERPRINT_WITHOUT_ID);
	return op_hash_mix(op_hash_ends(fd, all, FINGERPRINT_WITH_ID),
			   op_hash_ends(fd, mapped->variant.strings, OP_VARIANT_BYTES));
}

/* A copy-up may give a file on an overlay another inode, and "touch" is one way to cause it. */
static bool has_same_stamp(const struct op_mapped *mapped, const struct op_stamp *now)
{
	const struct op_stamp *then = &mapped->file.stamp;

	if (!mapped->file.on_overlay)
		return op_same_contents(now, then);
	return now->size == then->size && (now->mtime == then->mtime || mapped->has_build_id);
}

static int reopen(struct op_mapped *mapped, struct op_map_desc map)
{
	struct op_opened_file file;
	op_auto_close int fd = op_reopen_mapping(&map, &mapped->file.stamp, &file);

	if (fd < 0 || !has_same_stamp(mapped, &file.stamp))
		return -1;
	if (op_same_contents(&file.stamp, &mapped->file.stamp) ||
	    (mapped->is_elf && mapped->fingerprint == fingerprint_of(mapped, fd)))
		return op_take_fd(fd);
	return -1;
}

int op_mapped_pin(struct op_mapped *mapped)
{
	pthread_mutex_t *lock = &mapped->images->lock;
	op_auto_close int fresh = -1;

	pthread_mutex_lock(lock);
	if (mapped->fd < 0 && mapped->file.stamp.inode) {
		struct op_map_desc map = mapped->map;

		pthread_mutex_unlock(lock);
		fresh = reopen(mapped, map);
		pthread_mutex_lock(lock);
	}
	if (mapped->fd >= 0)
		set_pins(mapped, mapped->pins + 1);
	else if (fresh >= 0)
		adopt_fd(mapped, op_take_fd(fresh));

	int fd = mapped->fd;

	pthread_mutex_unlock(lock);
	return fd;
}

void op_mapped_unpin_locked(struct op_mapped *mapped)
{
	set_pins(mapped, mapped->pins - 1);
}

static void unpin(struct op_mapped *mapped)
{
	pthread_mutex_lock(&mapped->images->lock);
	op_mapped_unpin_locked(mapped);
	pthread_mutex_unlock(&mapped->images->lock);
}

int op_mapped_dup(struct op_mapped *mapped)
{
	int fd = op_mapped_pin(mapped);

	if (fd < 0)
		return -1;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	unpin(mapped);
	return fd;
}

void op_mapped_set_problem(struct op_mapped *mapped, const char *why)
{
	mapped->image.ident.problem = mapped->problem = strdup(why);
}

void op_mapped_warn_once(struct op_mapped *mapped, struct op_error *why, bool remember)
{
	bool warned = atomic_exchange(&mapped->warned, true);

	if (remember && !mapped->problem)
		op_mapped_set_problem(mapped, why->message);
	op_warn_of_file(warned ? NULL : &mapped->images->notices, "cannot read the names in",
			mapped->image.ident.path, why);
}

/* This runs at once, since the file may be overwritten before the writer thread gets to it. */
static void read_identity(struct op_mapped *mapped, int fd)
{
	struct op_ident *ident = &mapped->image.ident;
	uint64_t base = mapped->image.base;
	op_cleanup(op_elf_deinit) struct op_elf elf;

	mapped->is_elf = op_elf_init_at(&elf, fd, base);
	if (!mapped->is_elf)
		return;
	mapped->is_cut_short = elf.shdrs.offset > elf.size;
	if (base)
		ident->size = op_embedded_size(&elf);
	else
		op_ignore_error(op_elf_read_sections(&elf));
	ident->word_size = elf.word_size;
	ident->machine = elf.machine;
	ident->n_loads = elf.n_loads;
	memcpy(ident->loads, elf.loads, sizeof(elf.loads));
	for (size_t i = 0; i < ident->n_loads; i++)
		ident->loads[i].offset -= base;
	op_elf_copy_id(&elf, ident);
	mapped->has_build_id = elf.id_size;
	if (mapped->has_build_id && ident->kind == OP_IMAGE_FILE)
		mapped->variant = op_variant_of(&elf);
	if (mapped->variant.strings.size)
		ident->instance = mapped->variant.text;
	mapped->fingerprint = fingerprint_of(mapped, fd);
}

struct op_mapped *op_mapped_create(struct op_images *images, enum op_image_kind kind,
				   const struct op_map_desc *map, int fd,
				   const struct op_opened_file *file, uint64_t base)
{
	const char *suffix = op_short_path(OP_EMBEDDED_MARK "%" PRIx64, base);
	size_t size = strlen(map->path) + 1;
	struct op_mapped *mapped =
		calloc(1, sizeof(*mapped) + size + (base ? size + strlen(suffix) : 0));

	if (!mapped) {
		op_closep(&fd);
		return NULL;
	}
	memcpy(mapped->path, map->path, size);
	if (base)
		stpcpy(stpcpy(mapped->path + size, map->path), suffix);
	op_image_init(&mapped->image, &mapped_ops, kind, mapped->path + (base ? size : 0));
	images->bytes += malloc_usable_size(mapped);
	mapped->image.base = base;
	mapped->images = images;
	mapped->map = *map;
	mapped->map.path = mapped->path;
	mapped->fd = -1;
	if (fd >= 0) {
		mapped->file = *file;
		mapped->latest = file->stamp;
		mapped->image.ident.mtime = file->stamp.mtime / OP_NS_PER_S;
		mapped->image.ident.size = file->stamp.size;
	}

	uint64_t key[] = { map->major, map->minor, map->inode, map->generation,
			   mapped->file.stamp.mtime };

	op_image_set_instance_id(&mapped->image, key, sizeof(key));
	if (fd < 0)
		return mapped;
	read_identity(mapped, fd);
	/* Only a stamp from after the reading says how long the file has had what was read. */
	op_stamp_of(fd, &mapped->latest);
	pthread_mutex_lock(&images->lock);
	adopt_fd(mapped, fd);
	set_pins(mapped, 0);
	pthread_mutex_unlock(&images->lock);
	return mapped;
}

static void close_files(struct op_mapped *mapped)
{
	op_symbol_cache_forget(mapped);
	pthread_mutex_lock(&mapped->images->lock);
	close_fd(mapped);
	pthread_mutex_unlock(&mapped->images->lock);
}

bool op_mapped_close_idle(struct op_mapped *mapped)
{
	if (!closable(mapped) || !mapped->file.stamp.inode)
		return false;
	close_files(mapped);
	return true;
}

static void destroy(struct op_image *image)
{
	struct op_mapped *mapped = (struct op_mapped *)image;

	close_files(mapped);
	mapped->images->bytes -= malloc_usable_size(mapped);
	free(mapped->needed);
	free(mapped->problem);
	free(mapped);
}

static bool code(struct op_image *image, const struct op_function *function, struct op_buffer *to)
{
	const struct op_mapped *mapped = (const struct op_mapped *)image;

	return image->ident.kind == OP_IMAGE_VDSO &&
	       op_append_from(to, mapped->fd, function->start, function->size);
}

static const struct op_image_ops mapped_ops = {
	.destroy = destroy,
	.identify = op_symbol_cache_identify,
	.function = op_symbol_cache_function,
	.code = code,
};

/* A file's times come from a coarse clock, which may be this far behind. */
static uint64_t ctime_lag(void)
{
	struct timespec tick = { 0 };

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return 2 * (uint64_t)tick.tv_nsec;
}

/*
 * "cp -p" restores the mtime, so that only the ctime shows the write. But deleting, renaming or
 * linking a file changes its ctime too, and so the contents have to decide. They may be newer than
 * @now, which is then renewed.
 */
static bool has_same_contents(struct op_mapped *mapped, int fd, struct op_stamp *now)
{
	if (!has_same_stamp(mapped, now))
		return false;
	if (!mapped->is_elf || now->ctime == mapped->checked_ctime)
		return true;

	/* Until the coarse clock has moved on, another write would get the same ctime. */
	bool is_final = op_clock_ns(CLOCK_REALTIME_COARSE) != now->ctime;

	if (mapped->fingerprint != fingerprint_of(mapped, fd))
		return false;
	mapped->checked_ctime = is_final ? now->ctime : 0;
	op_stamp_of(fd, now);
	return true;
}

bool op_mapped_unchanged(struct op_mapped *mapped, struct op_stamp *now)
{
	int fd = mapped->changed ? -1 : op_mapped_pin(mapped);

	if (fd < 0)
		return false;

	bool has_stamp = op_stamp_of(fd, now);

	/* What was read meanwhile may be cached, so the old contents' return must not revive it. */
	if (has_stamp && !has_same_contents(mapped, fd, now))
		mapped->changed = true;
	unpin(mapped);
	return has_stamp && !mapped->changed;
}

uint64_t op_image_version(struct op_image *image)
{
	struct op_mapped *mapped = op_mapped_of(image);
	struct op_stamp now;

	if (!mapped || !closable(mapped))
		return 1;
	return op_mapped_unchanged(mapped, &now) ? now.ctime ?: 1 : 0;
}

uint64_t op_image_valid_from(const struct op_image *image, uint64_t mapped_at)
{
	const struct op_mapped *mapped = op_mapped_of(image);

	/* The times of a remote file are by its server's clock, so they are a last resort. */
	if (!mapped_at || !mapped || !mapped->is_elf || (!closable(mapped) && !mapped->rewritten))
		return 0;

	const struct op_stamp *latest = &mapped->latest;
	uint64_t wall = op_wall_time(mapped_at);
	bool relinked = !latest->links || latest->links != mapped->file.stamp.links;

	/*
	 * A ctime just before the mapping may be that of a write just after it. Every program that
	 * is built and then run has one, so it counts only for a file that is known to be reused.
	 */
	if (!mapped->rewritten && (latest->ctime <= wall || (relinked && latest->mtime <= wall)))
		return 0;

	uint64_t written = latest->ctime + ctime_lag();

	/* A ctime in the future is from before the clock was set back. */
	if (written <= wall || latest->ctime > op_clock_ns(CLOCK_REALTIME))
		return 0;
	return mapped_at + (written - wall);
}

bool op_image_is_whole_elf(const struct op_image *image)
{
	const struct op_mapped *mapped = op_mapped_of(image);

	return mapped && mapped->is_elf && !mapped->is_cut_short;
}

size_t op_image_read(struct op_image *image, uint64_t offset, void *to, size_t size)
{
	struct op_mapped *mapped = (struct op_mapped *)image;
	int fd = image->ops == &mapped_ops ? op_mapped_pin(mapped) : -1;

	if (fd < 0)
		return 0;

	ssize_t got = pread(fd, to, size, (off_t)offset);

	unpin(mapped);
	return got > 0 ? (size_t)got : 0;
}

bool op_image_elf(struct op_image *image, struct op_elf *elf)
{
	struct op_mapped *mapped = (struct op_mapped *)image;
	int fd = image->ops == &mapped_ops && mapped->is_elf ? op_mapped_pin(mapped) : -1;

	if (fd < 0)
		return false;
	if (!op_elf_init_at(elf, fd, image->base) || !op_image_unchanged(image)) {
		op_image_elf_end(image, elf);
		return false;
	}
	/* Even if the section table is damaged, the segments lead to .eh_frame. */
	op_ignore_error(op_elf_read_sections(elf));
	return true;
}

void op_image_elf_end(struct op_image *image, struct op_elf *elf)
{
	op_elf_deinit(elf);
	unpin((struct op_mapped *)image);
}
