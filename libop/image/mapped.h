/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The insides of struct op_images, and of the images that are files. */
#ifndef OP_IMAGE_MAPPED_H
#define OP_IMAGE_MAPPED_H

#include <pthread.h>
#include <sys/queue.h>

#include "libop/base/map.h"
#include "libop/image/ops.h"
#include "libop/image/safe_open.h"

enum {
	OP_DEVICES_KEPT = 64
};

struct op_mapped {
	struct op_image image;
	struct op_images *images;
	struct op_opened_file file;
	bool is_elf;
	atomic_bool warned;
	char *problem;

	/* The collecting thread's */
	uint64_t key; /* in the cache */
	uint64_t idle_since;
	uint64_t unchanged_at; /* so a mapping that is no later than this needs no check */

	/* Under the lock */
	struct op_map_desc map; /* the latest, by which it can be opened again */
	int fd;
	unsigned int pins;
	TAILQ_ENTRY(op_mapped) open_link;
	struct op_cached_symbols *lookup;

	char path[];
};

struct op_images {
	struct op_notices notices;

	/* The collecting thread's */
	struct op_map cache; /* of struct op_mapped, with a reference to each */
	size_t next_sweep;
	struct op_image *vdso[2]; /* narrow, wide */
	/* Threads through which files of a device were reached. */
	struct op_witnesses {
		uint64_t device;
		uint32_t tids[2]; /* the longest-lived and the latest */
	} witnesses[OP_DEVICES_KEPT];

	pthread_mutex_t lock;
	TAILQ_HEAD(, op_mapped) open; /* those that may be closed, least lately used first */
	size_t n_open, open_max;
	TAILQ_HEAD(, op_cached_symbols) lookups; /* likewise */
	size_t n_lookups, lookup_bytes;

	struct op_jits *jits;
	struct op_buffer name; /* the counting thread's */
};

/* An image of @map, whose path is copied, that takes over @fd; that may be -1. NULL if no memory. */
struct op_mapped *op_mapped_create(struct op_images *images, enum op_image_kind kind,
				   const struct op_map_desc *map, int fd,
				   const struct op_opened_file *file);
/* The descriptor, valid until op_mapped_unpin(); -1, and no pin, if there is none to be had. */
int op_mapped_pin(struct op_mapped *mapped);
void op_mapped_unpin(struct op_mapped *mapped);
void op_mapped_unpin_locked(struct op_mapped *mapped);
/*
 * Closes the files of an image that only the cache holds. It keeps its serial number, and so all
 * that has been learnt of it. False if it could not be opened again.
 */
bool op_mapped_close_idle(struct op_mapped *mapped);
/* Says why a new image has no file. The warning waits until it is sampled. */
void op_mapped_set_problem(struct op_mapped *mapped, const char *why);
/* Consumes @why, and gives the image's one warning. With @remember, the session gets it too. */
void op_mapped_warn_once(struct op_mapped *mapped, struct op_error *why, bool remember);

/* The names of a file, from a cache of bounded size. */
void op_symbol_cache_identify(struct op_image *image);
bool op_symbol_cache_function(struct op_image *image, uint64_t offset, struct op_function *out);
/* Drops the names of an image that is going. */
void op_symbol_cache_forget(struct op_mapped *mapped);

#endif
