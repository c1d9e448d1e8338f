// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the image of a mapping: a cached file, a newly opened one, or a vDSO. */
#include <limits.h>
#include <sys/sysmacros.h>
#include <xxhash.h>

#include "libop/base/clock.h"
#include "libop/base/descriptors.h"
#include "libop/base/hash.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/base/vec.h"
#include "libop/elf/embedded.h"
#include "libop/image/anonymous.h"
#include "libop/image/mapped.h"
#include "libop/image/maps.h"
#include "libop/image/open_mapping.h"
#include "libop/image/overlay.h"

enum {
	DESCRIPTORS_MIN = 8,
	DESCRIPTORS_MAX = 4096,
	/* An image that no process maps is closed after a short time, and freed later. */
	CLOSE_AFTER_S = 5,
	FORGET_AFTER_S = 600,
	IDLE_MAX = 512, /* the most such images that are kept */
};

struct op_error *op_images_create(const struct op_notices *notices, struct op_images **out)
{
	op_auto_free struct op_images *images = calloc(1, sizeof(*images));

	OP_TRY_ALLOC(images);
	if (notices)
		images->notices = *notices;
	images->open_max = op_min(op_max(op_descriptors_count().spare / 2, (size_t)DESCRIPTORS_MIN),
				  (size_t)DESCRIPTORS_MAX);
	images->next_sweep = IDLE_MAX;
	pthread_mutex_init(&images->lock, NULL);
	TAILQ_INIT(&images->open);
	TAILQ_INIT(&images->symbol_cache);
	OP_TRY(op_jits_create(&images->notices, images->open_max / 8, &images->jits));
	*out = op_take(images);
	return NULL;
}

void op_images_destroy(struct op_images *images)
{
	if (!images)
		return;
	op_map_each(slot, &images->cache)
		op_image_put(slot->value);
	op_map_deinit(&images->cache);
	op_image_put(images->vdso[0]);
	op_image_put(images->vdso[1]);
	op_jits_destroy(images->jits);
	op_buffer_deinit(&images->name);
	pthread_mutex_destroy(&images->lock);
	free(images);
}

OP_DEFINE_ORDER(by_idle_since, struct op_mapped *, op_cmp((*a)->idle_since, (*b)->idle_since))

void op_images_trim(struct op_images *images)
{
	op_auto_vec OP_VEC(struct op_mapped *) idle = { 0 };
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	op_map_each(slot, &images->cache) {
		struct op_mapped *mapped = slot->value;

		/* There is no race: only this thread takes a new reference from the cache. */
		if (mapped->image.references > 1)
			continue;
		if (!mapped->idle_since)
			mapped->idle_since = now;
		op_ignore_error(op_vec_push(&idle, mapped));
	}
	op_vec_sort(&idle, by_idle_since);
	for (size_t i = 0; i < idle.n; i++) {
		uint64_t idle_s = (now - idle.v[i]->idle_since) / OP_NS_PER_S;

		if (idle.n - i <= IDLE_MAX && idle_s < FORGET_AFTER_S &&
		    (idle_s < CLOSE_AFTER_S || op_mapped_close_idle(idle.v[i])))
			continue;
		op_map_remove(&images->cache, idle.v[i]->key);
		op_image_put(&idle.v[i]->image);
	}
	images->next_sweep = images->cache.n + op_max((size_t)IDLE_MAX, images->cache.n / 4);
	op_jits_trim(images->jits);
}

static op_must_check struct op_error *open_vdso(struct op_images *images, struct op_map_desc *map,
						struct op_image **out)
{
	bool is_64bit = map->start > UINT32_MAX;
	struct op_opened_file file = { 0 };

	if (!images->vdso[is_64bit]) {
		int fd = op_open_vdso(map, is_64bit ? 8 : 4);

		map->path = is_64bit || sizeof(long) == 4 ? "[vdso]" : "[vdso32]";

		struct op_mapped *mapped =
			op_mapped_create(images, OP_IMAGE_VDSO, map, fd, &file, 0);

		OP_TRY_ALLOC(mapped);
		*out = &mapped->image;
		if (fd < 0) {
			op_mapped_set_problem(mapped, "its process could not be read");
			return NULL;
		}
		images->vdso[is_64bit] = *out;
	}
	*out = op_image_get(images->vdso[is_64bit]);
	return NULL;
}

static bool is_anonymous(const struct op_map_desc *map)
{
	return !map->inode || map->path[0] != '/' || op_starts_with(map->path, "//anon") ||
	       !strcmp(map->path, "/dev/zero") || !strcmp(map->path, "/anon_hugepage") ||
	       op_starts_with(map->path, "/SYSV");
}

/* JIT compilers map shared memory twice, to write through one mapping and run the other. */
static bool is_shared_memory(const char *path)
{
	return op_starts_with(path, "/memfd:") || op_starts_with(path, "/dev/shm/");
}

static const char *open_failure_text(int code)
{
	switch (code) {
	case ENOENT:
		return "it was deleted, or its process was gone, before it could be opened";
	case ESTALE:
		return "it was replaced before it could be opened";
	case ETIMEDOUT:
		return "its file system does not answer";
	case ENOEXEC:
		return "it is not an ELF file";
	default:
		return strerrordesc_np(code) ?: "it cannot be opened";
	}
}

/*
 * The process of @map may have exited. So for each device this remembers two threads through whose
 * root a file was opened, the oldest that is alive and the latest, and tries their roots too.
 */
static int open_mapped_file(struct op_images *images, const struct op_map_desc *map,
			    struct op_opened_file *file)
{
	uint64_t device = makedev(map->major, map->minor);
	struct op_device_threads *recent =
		&images->witnesses[(op_hash_mix(0, device) >> 32) % OP_DEVICES_KEPT];

	if (recent->device != device)
		*recent = (struct op_device_threads){ .device = device };

	int fd = op_open_mapping(map, recent->tids, OP_ARRAY_SIZE(recent->tids), file);

	if (fd >= 0)
		recent->tids[op_thread_is_alive(recent->tids[0]) ? 1 : 0] = map->tid;
	return fd;
}

/* A check of the file also covers all earlier mappings, so one serves a whole batch of records. */
static bool was_unchanged(struct op_mapped *mapped, uint64_t time)
{
	if (time && time <= mapped->unchanged_at)
		return true;

	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (!op_mapped_unchanged(mapped, &mapped->latest))
		return false;
	mapped->unchanged_at = now;
	return true;
}

/* Inode numbers are reused, but with another generation. */
static bool is_same_inode(const struct op_mapped *mapped, const struct op_map_desc *map)
{
	return !map->generation || !mapped->map.generation ||
	       map->generation == mapped->map.generation;
}

/* Mappings from before and after a copy-up may have the same numbers, and different contents. */
static bool has_overlay_contents(struct op_mapped *mapped, const struct op_map_desc *map)
{
	if (!mapped->file.on_overlay)
		return true;
	/* Without xino, a file that replaces this one from another layer may have its number. */
	if (!map->major && mapped->latest.device != makedev(map->major, map->minor) &&
	    !op_mapping_is_current(map, &mapped->latest))
		return false;
	if (op_overlay_predates(map, &mapped->latest))
		return true;

	op_auto_close int fd = op_mapped_dup(mapped);

	return fd >= 0 && op_overlay_is_mapped(map, fd, &mapped->latest, true);
}

/* Whether @map maps the same file as @mapped, unmodified. Remembers @map for reopening it. */
static bool matches_cached(struct op_mapped *mapped, const struct op_map_desc *map)
{
	struct op_images *images = mapped->images;
	uint64_t generation = mapped->map.generation;

	if (!mapped->file.stamp.inode || strcmp(mapped->path, map->path) != 0 ||
	    !is_same_inode(mapped, map))
		return false;
	pthread_mutex_lock(&images->lock);
	mapped->map = *map;
	mapped->map.path = mapped->path;
	mapped->map.generation = map->generation ?: generation;
	pthread_mutex_unlock(&images->lock);
	if (!mapped->file.copied)
		return was_unchanged(mapped, map->time) && has_overlay_contents(mapped, map);
	return op_mapping_is_current(map, &mapped->file.stamp);
}

/* Gives the cache the only reference to @mapped, which may be NULL for a lack of memory. */
static op_must_check struct op_error *add_to_cache(struct op_images *images, uint64_t key,
						   struct op_mapped *mapped)
{
	struct op_image *old = op_map_get(&images->cache, key);

	OP_TRY_ALLOC(mapped);
	mapped->key = key;

	struct op_error *err = op_map_set(&images->cache, key, mapped);

	op_image_put(err ? &mapped->image : old);
	return err;
}

static struct op_image *take_from_cache(struct op_mapped *mapped)
{
	mapped->idle_since = 0;
	return op_image_get(&mapped->image);
}

static op_must_check struct op_error *
open_file(struct op_images *images, const struct op_map_desc *map, struct op_mapped **out)
{
	uint64_t key =
		XXH3_64bits_withSeed(map->path, strlen(map->path),
				     op_hash_mix(makedev(map->major, map->minor), map->inode));
	struct op_opened_file file;

	if (images->cache.n >= images->next_sweep)
		op_images_trim(images);

	struct op_mapped *old = *out = op_map_get(&images->cache, key);

	if (old && matches_cached(old, map))
		return NULL;

	int fd = open_mapped_file(images, map, &file), code = errno;

	/* It could not be opened the last time either, so keep the image that says so. */
	if (fd < 0 && old && !old->file.stamp.inode)
		return NULL;
	*out = op_mapped_create(images, OP_IMAGE_FILE, map, fd, &file, 0);
	OP_TRY_ALLOC(*out);
	/* On an overlay no generation is checked, so a reused inode is as doubtful as a rewrite. */
	(*out)->rewritten =
		old && old->file.stamp.inode &&
		(is_same_inode(old, map) || old->file.virtual_device || old->file.on_overlay);
	if (fd < 0)
		op_mapped_set_problem(*out, open_failure_text(code));
	return add_to_cache(images, key, *out);
}

static bool has_code_at(const struct op_mapped *mapped, const struct op_map_desc *map)
{
	const struct op_ident *ident = &mapped->image.ident;

	return op_loads_overlap(ident->loads, ident->n_loads,
				(struct op_span){ .offset = map->offset, .size = map->size });
}

/* Any user can ask for long searches, so those that exceed their share of the time are refused. */
static uint64_t search_embedded(struct op_mapped *outer, int fd, const struct op_map_desc *map)
{
	struct op_images *images = outer->images;
	uint64_t cpu_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (!op_ration_allows(&images->searches, OP_RATION_PARTS, OP_NS_PER_S))
		return 0;

	uint64_t base =
		op_embedded_find(fd, (struct op_span){ .offset = map->offset, .size = map->size });

	op_ration_charge(&images->searches, OP_RATION_PARTS,
			 op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	if (!base)
		outer->barren_offset = map->offset;
	return base;
}

/* If @map maps the code of an ELF file that lies inside *@file, replaces *@file by its image. */
static op_must_check struct op_error *open_embedded(const struct op_map_desc *map,
						    struct op_mapped **file)
{
	struct op_mapped *outer = *file;
	struct op_images *images = outer->images;
	uint64_t key = op_hash_mix(op_hash_mix(0, outer->image.serial), map->offset);
	struct op_mapped *inner = op_map_get(&images->cache, key);

	if (!inner || !matches_cached(inner, map)) {
		int fd = op_mapped_dup(outer);
		uint64_t base = fd < 0 ? 0 : search_embedded(outer, fd, map);

		if (!base) {
			op_closep(&fd);
			return NULL;
		}

		bool rewritten = inner || outer->rewritten;

		inner = op_mapped_create(images, OP_IMAGE_FILE, map, fd, &outer->file, base);
		OP_TRY(add_to_cache(images, key, inner));
		inner->latest = outer->latest;
		inner->rewritten = rewritten;
	}
	*file = inner;
	return NULL;
}

/* Returns @map with its path in @path, less the suffix of a deleted file. */
static struct op_map_desc without_suffix(const struct op_map_desc *given, char path[PATH_MAX])
{
	size_t length = op_undeleted_length(given->path);
	struct op_map_desc map = *given;

	length = op_min(length, (size_t)PATH_MAX - 1);
	map.path = memcpy(path, given->path, length);
	path[length] = '\0';
	return map;
}

struct op_error *op_images_open(struct op_images *images, const struct op_map_desc *given,
				struct op_image **out)
{
	char path[PATH_MAX];
	struct op_map_desc map = without_suffix(given, path);
	struct op_mapped *mapped;

	*out = NULL;
	if (!strcmp(path, "[vdso]"))
		return open_vdso(images, &map, out);
	if (is_anonymous(&map))
		return NULL;
	if (op_starts_with(op_basename(path), "jit-") && op_ends_with(path, ".dump")) {
		op_jits_add_dump(images->jits, &map);
		return NULL;
	}
	OP_TRY(open_file(images, &map, &mapped));
	mapped->idle_since = 0;
	if (!mapped->is_elf && is_shared_memory(path))
		return NULL;
	if (map.offset && map.offset != mapped->barren_offset && !has_code_at(mapped, &map))
		OP_TRY(open_embedded(&map, &mapped));
	/* Others do the same with a temporary file. One that cannot be read may be a library. */
	if (!mapped->is_elf && mapped->file.stamp.inode &&
	    op_ends_with(given->path, OP_DELETED_SUFFIX))
		return NULL;
	*out = take_from_cache(mapped);
	return NULL;
}

struct op_error *op_images_open_elf(struct op_images *images, const struct op_map_desc *given,
				    struct op_image **out)
{
	char path[PATH_MAX];
	struct op_map_desc map = without_suffix(given, path);
	struct op_mapped *mapped;

	*out = NULL;
	if (is_anonymous(&map))
		return NULL;
	OP_TRY(open_file(images, &map, &mapped));
	if (mapped->is_elf)
		*out = take_from_cache(mapped);
	return NULL;
}

struct op_error *op_image_predecessor(struct op_image *image, struct op_image **out)
{
	const struct op_mapped *present = op_mapped_of(image);
	struct op_images *images = present->images;
	struct op_mapped *mapped = op_map_get(&images->cache, ~present->key);

	if (!mapped) {
		mapped = op_mapped_create(images, OP_IMAGE_FILE, &present->map, -1, NULL, 0);
		OP_TRY(add_to_cache(images, ~present->key, mapped));
		op_mapped_set_problem(mapped,
				      "it was written over, or may have been, before it was read");
	}
	*out = take_from_cache(mapped);
	return NULL;
}

size_t op_images_bytes(const struct op_images *images)
{
	return images->bytes;
}
