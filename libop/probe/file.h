/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A program or a library that may be probed. Addresses are link-time ones. */
#ifndef OP_PROBE_FILE_H
#define OP_PROBE_FILE_H

#include <sys/stat.h>

#include "libop/base/vec.h"
#include "libop/debuginfo/binary.h"
#include "libop/elf/pclntab.h"
#include "libop/elf/symtab.h"

struct op_probe_symbol {
	const char *name;
	uint64_t address, size; /* the size is 0 if unknown */
	bool indirect; /* it is an IFUNC resolver, which chooses the real function at load time */
};

typedef OP_VEC(struct op_probe_symbol) op_probe_symbols;
typedef OP_VEC(uint64_t) op_addresses;

struct op_probe_file {
	uint32_t index; /* among the loader's files */
	char *path; /* canonical, as the processes that map it see it */
	char handle[32]; /* a path to the very file that was read, for this process alone */
	struct stat status;
	struct op_elf elf; /* owns the descriptor */
	unsigned int word_size;
	struct op_symtab dynsym, symtab;

	/* What the dynamic linker reads. Any of the strings may be NULL. */
	char *interpreter;
	char *dynamic_strings; /* the next four point into this */
	const char *soname, *rpath, *runpath;
	OP_VEC(const char *) needed;

	/* Read when first needed. */
	struct op_binary *binary;
	struct op_pclntab *go;
	op_probe_symbols symbols;
};

/* @seen_as is the file's path to its users, or NULL if that is @path. */
op_must_check struct op_error *op_probe_file_open(const char *path, const char *seen_as,
						  struct op_probe_file **out);
void op_probe_file_close(struct op_probe_file *file);

/* These convert between addresses and file offsets. They return false outside the code. */
bool op_probe_file_offset(const struct op_probe_file *file, uint64_t address, uint64_t *offset);
bool op_probe_file_address(const struct op_probe_file *file, uint64_t offset, uint64_t *address);
/* Reads up to @size bytes, but not past the end of their segment. Returns how many. */
size_t op_probe_file_read(const struct op_probe_file *file, uint64_t address, void *to,
			  size_t size);

#endif
