/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Images while recording: the code that processes have mapped, opened as they see it.
 *
 * Two threads use them. The collecting thread opens images and reads unwind rules, and must never
 * be held up for long. The writer thread identifies them and looks up names. References may be
 * taken and dropped on either.
 */
#ifndef OP_IMAGE_IMAGE_H
#define OP_IMAGE_IMAGE_H

#include <stdint.h>

#include "libop/base/buffer.h"
#include "libop/profile/ident.h"

struct op_elf;
struct op_image;
struct op_images;

/* An executable mapping, as the kernel describes it. */
struct op_map_desc {
	uint32_t tgid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation; /* the inode is 0 if anonymous, the generation 0 if unknown */
	const char *path; /* "", "//anon" or "[heap]" if anonymous; may end in " (deleted)" */
	uint64_t time; /* when it was made (monotonic); 0 if unknown */
};

/* @notices gets one warning for each image that cannot be read, from either thread. */
op_must_check struct op_error *op_images_create(const struct op_notices *notices,
						struct op_images **out);
/* Every reference must have been dropped. */
void op_images_destroy(struct op_images *images);
/* Closes files that have been idle for a while, which would keep mounts busy. Call it often. */
void op_images_trim(struct op_images *images);

/**
 * op_images_open() - find or open the file or vDSO behind a mapping (collecting thread)
 * @out: a new reference; NULL for anonymous memory, which belongs to op_images_jit()
 *
 * Cheap for a file seen lately. A file that cannot be opened, or is no longer the one mapped,
 * still yields an image, without names or rules. The image has the file's present contents: see
 * op_image_valid_from(). Fails only for lack of memory.
 */
op_must_check struct op_error *op_images_open(struct op_images *images,
					      const struct op_map_desc *map, struct op_image **out);

/* Likewise for a mapping that need not be code. @out is NULL unless it is of an ELF file. */
op_must_check struct op_error *
op_images_open_elf(struct op_images *images, const struct op_map_desc *map, struct op_image **out);

/*
 * The file of an image that has just been opened may have had other contents when it was mapped, at
 * @mapped_at. Returns the time from which it had the present ones, or 0 if it had them by then.
 * Both times are monotonic.
 */
uint64_t op_image_valid_from(const struct op_image *image, uint64_t mapped_at);
/* A new reference to the image, without names or rules, that stands for those other contents. */
op_must_check struct op_error *op_image_predecessor(struct op_image *image, struct op_image **out);
/* The memory that the images of files take, without their symbols. */
size_t op_images_bytes(const struct op_images *images);

/* A new image for all the anonymous code of one process, which should still be alive. */
op_must_check struct op_error *op_images_jit(struct op_images *images, uint32_t tgid, uint32_t tid,
					     struct op_image **out);

/* Both take NULL too. */
struct op_image *op_image_get(struct op_image *image);
void op_image_put(struct op_image *image);
OP_DEFINE_CLEANUP(struct op_image *, op_image_put)
/* A key for caches, which is never 0 and never reused for another image. Any thread. */
uint32_t op_image_serial(const struct op_image *image);
enum op_image_kind op_image_kind(const struct op_image *image);
/*
 * Where the image starts in its file, which is 0 unless it is an ELF file inside a larger one. The
 * offsets of mappings and frames include it; those of the writer thread, below, do not. Any thread.
 */
uint64_t op_image_base(const struct op_image *image);
/* Whether it is an ELF file that is not cut short. Any thread. */
bool op_image_is_whole_elf(const struct op_image *image);
/* Whether an executable segment has any of the @size bytes at @offset of its file. Any thread. */
bool op_image_has_code(const struct op_image *image, uint64_t offset, uint64_t size);
/* Whether a DT_NEEDED entry of @image names @library (collecting thread). */
bool op_image_needs(struct op_image *image, struct op_image *library);
/* The path lasts as long as the image. Any thread. */
const char *op_image_path(const struct op_image *image);

/**
 * op_image_elf() - read the image's ELF headers and sections into @elf (any thread)
 *
 * On success the file stays open until op_image_elf_end(), and the caller must hold @image.
 * Return: false if there is no ELF file, or it has changed since it was mapped.
 */
bool op_image_elf(struct op_image *image, struct op_elf *elf);
void op_image_elf_end(struct op_image *image, struct op_elf *elf);
/* Makes one pread(), and returns the number of bytes read, or 0 on failure. Any thread. */
size_t op_image_read(struct op_image *image, uint64_t offset, void *to, size_t size);
/*
 * Returns 0 unless the file is still as it was mapped. Other contents may come and go, so what is
 * read holds only if the version after it is the one from before; if not, read again. Any thread.
 */
uint64_t op_image_version(struct op_image *image);
#define OP_IMAGE_READ_TRIES 3

static inline bool op_image_unchanged(struct op_image *image)
{
	return op_image_version(image);
}

/* The rest is for the writer thread. */

/* The identity lasts as long as the image. The first call may hash the file. */
const struct op_ident *op_image_ident(struct op_image *image);

/* The offset under which JIT code that ran at @address at @time (monotonic) is counted. */
uint64_t op_image_jit_offset(struct op_image *image, uint64_t address, uint64_t time);

/**
 * op_image_function() - the function that holds @offset
 * @out: its name lasts until the next call for any image
 *
 * Symbol tables are kept in a cache of bounded size. JIT code may get its name later.
 * No two functions of an image overlap.
 * Return: false if neither a symbol nor an FDE covers @offset.
 */
bool op_image_function(struct op_image *image, uint64_t offset, struct op_function *out);
/* Appends the machine code of a function that is in no file. False if it is unavailable. */
bool op_image_code(struct op_image *image, const struct op_function *function,
		   struct op_buffer *code);

#endif
