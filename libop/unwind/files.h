/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwind tables of the files that were used last. Their number and memory are bounded. */
#ifndef OP_UNWIND_FILES_H
#define OP_UNWIND_FILES_H

#include "libop/arch/unwind.h"
#include "libop/base/map.h"
#include "libop/elf/eh_frame.h"
#include "libop/elf/pclntab.h"
#include "libop/image/image.h"

/*
 * The tables of one image. It holds no reference to the image, because it is used only for a site
 * with the same serial number, and the caller holds that site's image.
 */
struct op_unwind_file {
	uint32_t serial;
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
	uint64_t uses;
	size_t bytes;
};

void op_unwind_files_deinit(struct op_unwind_files *files);
/* NULL if there is no memory. The file is valid until another one is put back. */
struct op_unwind_file *op_unwind_file_get(struct op_unwind_files *files, struct op_image *image);
/* Counts the memory that the use of @file took, and closes others to make room. Takes NULL too. */
void op_unwind_file_put(struct op_unwind_files *files, struct op_unwind_file *file);

/* Closes @file instead of putting it back, so that its tables are read anew. */
void op_unwind_file_drop(struct op_unwind_files *files, struct op_unwind_file *file);
/* The function that holds @offset by its FDE, or else the gap between two FDEs. */
struct op_code_range op_unwind_file_range(struct op_unwind_file *file, uint64_t offset);

#endif
