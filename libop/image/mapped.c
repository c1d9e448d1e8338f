// SPDX-License-Identifier: GPL-2.0-or-later
/* An image that is a file, and the budget of descriptors that such images share. */
#include "libop/image/mapped.h"

#include "libop/elf/debug_paths.h"
#include "libop/image/open_mapping.h"

static const struct op_image_ops mapped_ops;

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

static int reopen(struct op_mapped *mapped, struct op_map_desc map)
{
	struct op_opened_file file;

	map.time = 0; /* skips the check by time, since comparing the stamps is stricter */

	op_auto_close int fd = op_open_mapping(&map, NULL, 0, &file);

	return fd >= 0 && op_same_contents(&file.stamp, &mapped->file.stamp) ? op_take_fd(fd) : -1;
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
			mapped->path, why);
}

/* This runs at once, since the file may be overwritten before the writer thread gets to it. */
static void read_identity(struct op_mapped *mapped, int fd)
{
	struct op_ident *ident = &mapped->image.ident;
	op_cleanup(op_elf_deinit) struct op_elf elf;

	mapped->is_elf = op_elf_init(&elf, fd);
	if (!mapped->is_elf)
		return;
	if (!elf.id_size) /* old Go linkers leave the note out of the segments */
		op_ignore_error(op_elf_read_sections(&elf));
	ident->word_size = elf.word_size;
	ident->n_loads = elf.n_loads;
	memcpy(ident->loads, elf.loads, sizeof(elf.loads));
	op_elf_copy_id(&elf, ident);
}

struct op_mapped *op_mapped_create(struct op_images *images, enum op_image_kind kind,
				   const struct op_map_desc *map, int fd,
				   const struct op_opened_file *file)
{
	size_t size = strlen(map->path) + 1;
	struct op_mapped *mapped = calloc(1, sizeof(*mapped) + size);

	if (!mapped) {
		op_closep(&fd);
		return NULL;
	}
	op_image_init(&mapped->image, &mapped_ops, kind, memcpy(mapped->path, map->path, size));
	mapped->images = images;
	mapped->map = *map;
	mapped->map.path = mapped->path;
	mapped->fd = -1;
	if (fd >= 0) {
		mapped->file = *file;
		mapped->image.ident.mtime = file->stamp.mtime / OP_NS_PER_S;
		mapped->image.ident.size = file->stamp.size;
	}

	uint64_t key[] = { map->major, map->minor, map->inode, map->generation,
			   mapped->file.stamp.mtime };

	op_image_set_instance_id(&mapped->image, key, sizeof(key));
	if (fd < 0)
		return mapped;
	read_identity(mapped, fd);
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

bool op_image_unchanged(struct op_image *image)
{
	struct op_mapped *mapped = (struct op_mapped *)image;
	struct op_stamp now;

	if (image->ops != &mapped_ops || !closable(mapped))
		return true;

	int fd = op_mapped_pin(mapped);

	if (fd < 0)
		return false;

	bool same = op_stamp_of(fd, &now) && op_same_contents(&now, &mapped->file.stamp);

	unpin(mapped);
	return same;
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
	if (!op_elf_init(elf, fd) || !op_image_unchanged(image)) {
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
