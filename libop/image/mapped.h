/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The definitions of struct op_images and of file-backed images, private to libop/image. */
#ifndef OP_IMAGE_MAPPED_H
#define OP_IMAGE_MAPPED_H

#include <pthread.h>
#include <sys/queue.h>

#include "libop/base/map.h"
#include "libop/base/ration.h"
#include "libop/elf/variant.h"
#include "libop/image/ops.h"
#include "libop/image/safe_open.h"

#define OP_DEVICES_KEPT 64

struct op_mapped {
	struct op_image image;
	struct op_images *images;
	struct op_opened_file file;
	bool is_elf, is_cut_short, has_build_id;
	struct op_variant variant;
	uint64_t fingerprint; /* a hash of the parts of the file in which builds differ */
	_Atomic uint64_t checked_ctime; /* at this ctime the fingerprint was still right; or 0 */
	atomic_bool changed; /* it has been seen with other contents, and is not read again */
	atomic_bool warned;
	char *problem;

	/* Only the collecting thread uses these. */
	uint64_t key; /* in the cache */
	uint64_t idle_since;
	uint64_t unchanged_at; /* when it was last checked; an older mapping needs no new check */
	struct op_stamp latest; /* as of that check */
	bool rewritten; /* this inode has had other contents before */
	uint64_t barren_offset; /* no embedded ELF file has code at this offset */
	struct op_needed *needed; /* read when first wanted */

	/* The lock in struct op_images protects these. */
	struct op_map_desc map; /* the latest mapping, through which it can be reopened */
	int fd;
	unsigned int pins; /* the number of users of @fd */
	TAILQ_ENTRY(op_mapped) open_link;
	struct op_cached_symbols *symbols;

	char path[]; /* of the file; for an embedded one, the image's own path follows */
};

struct op_images {
	struct op_notices notices;

	/* Only the collecting thread uses these. */
	struct op_map cache; /* of struct op_mapped, with a reference to each */
	size_t next_sweep;
	struct op_ration searches; /* for embedded files */
	struct op_image *vdso[2]; /* for 32-bit and for 64-bit processes */
	/* For each device, threads through whose root directory its files could be opened. */
	struct op_device_threads {
		uint64_t device;
		uint32_t tids[2]; /* the longest-lived and the latest */
	} witnesses[OP_DEVICES_KEPT];

	atomic_size_t bytes;
	pthread_mutex_t lock;
	TAILQ_HEAD(, op_mapped) open; /* those that may be closed, least recently used first */
	size_t n_open, open_max; /* with the debug files of the symbol cache */
	TAILQ_HEAD(, op_cached_symbols) symbol_cache; /* in the same order */
	size_t cached_descriptors, cached_bytes; /* of the symbol cache */

	struct op_jits *jits;
	struct op_buffer name; /* holds the writer thread's last function name */
};

/*
 * Copies @map and takes over @fd, which may be -1. @base is as in op_image_base(). Returns NULL if
 * there is no memory.
 */
struct op_mapped *op_mapped_create(struct op_images *images, enum op_image_kind kind,
				   const struct op_map_desc *map, int fd,
				   const struct op_opened_file *file, uint64_t base);
/* Returns NULL for any other kind of image. */
struct op_mapped *op_mapped_of(const struct op_image *image);
/* As op_image_unchanged(), and gives the file's present stamp. */
bool op_mapped_unchanged(struct op_mapped *mapped, struct op_stamp *now);
/* Returns a descriptor that is valid until it is unpinned. Returns -1 and no pin on failure. */
int op_mapped_pin(struct op_mapped *mapped);
/* Returns a descriptor for the caller to close, or -1. */
int op_mapped_dup(struct op_mapped *mapped);
/* The caller holds the lock. */
void op_mapped_unpin_locked(struct op_mapped *mapped);
/*
 * Closes the files of an image that only the cache holds. It keeps its serial number, so cached
 * unwind rules stay valid. Returns false, and closes nothing, if it could not be reopened.
 */
bool op_mapped_close_idle(struct op_mapped *mapped);
/* Says why a new image has no file. The warning waits until it is sampled. */
void op_mapped_set_problem(struct op_mapped *mapped, const char *why);
/* Consumes @why, and gives the image's one warning. With @remember, the session gets it too. */
void op_mapped_warn_once(struct op_mapped *mapped, struct op_error *why, bool remember);

/* The identify and function operations of a file, which use a symbol cache of bounded size. */
void op_symbol_cache_identify(struct op_image *image);
bool op_symbol_cache_function(struct op_image *image, uint64_t offset, struct op_function *out);
/* Drops the cached symbols of an image that is being closed or destroyed. */
void op_symbol_cache_forget(struct op_mapped *mapped);

#endif
