/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwind tables of the files that were used last. Their number and memory are bounded. */
#ifndef OP_UNWIND_FILES_H
#define OP_UNWIND_FILES_H

#include "libop/arch/unwind.h"
#include "libop/base/map.h"
#include "libop/elf/eh_frame.h"
#include "libop/elf/pclntab.h"
#include "libop/image/image.h"
#include "libop/unwind/blocks.h"

/*
 * The tables of one image. It holds no reference to the image, because it is used only for a site
 * with the same serial number, and the caller holds that site's image.
 */
struct op_unwind_file {
	struct op_unwind_files *files;
	struct op_image *image;
	uint32_t serial;
	uint32_t opening; /* owns its blocks, which thus go with it when it is dropped */
	bool is_unchecked; /* the file has been read since its version was last seen to hold */
	uint64_t checked_at; /* when that was (monotonic) */
	uint16_t machine; /* 0 if the file could not be read */
	uint64_t version; /* of the image, from before any of this was read */
	uint64_t last_use;
	size_t bytes;
	uint64_t entry; /* the offset of the entry point; 0 if there is none */
	struct op_file_reader reader;
	struct op_load loads[OP_LOADS_MAX];
	struct op_fdes *fdes;
	struct op_pclntab *go;
};

/* All zero is empty. */
struct op_unwind_files {
	struct op_map by_serial;
	struct op_blocks blocks;
	uint32_t openings;
	uint64_t uses;
	size_t bytes;
};

void op_unwind_files_deinit(struct op_unwind_files *files);
/* NULL if there is no memory. The file is valid until another one is put back. */
struct op_unwind_file *op_unwind_file_get(struct op_unwind_files *files, struct op_image *image);

enum op_file_state {
	OP_FILE_UNCHANGED,
	OP_FILE_TOUCHED, /* what was read may be of other contents, but another try may do */
	OP_FILE_CHANGED,
};

/*
 * Ends a use of @file, and says whether what it gave holds for a sample taken at @time (monotonic;
 * 0 if unknown). It counts the memory that the use took, and closes other files to make room.
 */
enum op_file_state op_unwind_file_put(struct op_unwind_file *file, uint64_t time);
/* The function that holds @offset by its FDE, or else the gap between two FDEs. */
struct op_code_range op_unwind_file_range(struct op_unwind_file *file, uint64_t offset);

#endif
