/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The identity of an image: what a session stores about it, so as to find its file again. */
#ifndef OP_PROFILE_IDENT_H
#define OP_PROFILE_IDENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The numbers of both enums are stored in sessions. */
enum op_image_kind {
	OP_IMAGE_UNKNOWN = 0, /* an address in no known mapping; the offset is always 0 */
	OP_IMAGE_FILE = 1, /* offsets are file offsets */
	OP_IMAGE_VDSO = 2, /* likewise, in the vDSO's ELF image */
	OP_IMAGE_JIT = 3, /* a process's anonymous code: address | generation << OP_JIT_SHIFT */
	OP_IMAGE_KERNEL = 4, /* offsets are from _stext */
	OP_IMAGE_MODULE = 5, /* from the module's address in /proc/modules */
	OP_IMAGE_KERNEL_JIT = 6, /* a BPF program or a trampoline; from its start */
	OP_IMAGE_KERNEL_HIDDEN = 7, /* all kernel code that cannot be named; the offset is 0 */
	OP_IMAGE_RUNTIME = 8, /* the functions of one language: see language.h */
	OP_IMAGE_GUEST = 9, /* all code in virtual machines; the offset is 0 */
};

#define OP_GUEST_NAME "[guest]"

enum op_id_kind {
	OP_ID_NONE = 0,
	OP_ID_BUILD = 1, /* the GNU build ID */
	OP_ID_CONTENT = 2, /* XXH3-128 of the file, in canonical byte order */
	OP_ID_INSTANCE = 3, /* tells apart images that are no file, such as two processes' code */
};

enum {
	OP_ID_MAX = 64,
	OP_LOADS_MAX = 8,
	OP_JIT_SHIFT = 48
};

/*
 * The part of a load segment that is in the file, so @size is p_filesz. Sessions of version 1.0
 * stored p_memsz, which is the same unless an executable segment ends in .bss.
 */
struct op_load {
	uint64_t offset, vaddr, size;
};

struct op_ident {
	enum op_image_kind kind;
	enum op_id_kind id_kind;
	uint8_t id[OP_ID_MAX];
	uint8_t id_size;
	uint8_t word_size; /* 4 or 8; 0 if unknown */
	uint8_t n_loads;
	uint16_t machine; /* EM_*, or 0. OProfile's sessions know at most the architecture. */
	struct op_load loads[OP_LOADS_MAX];
	uint64_t mtime, size; /* seconds and bytes; 0 with no file */
	const char *path; /* as the process saw it, or a name such as "vmlinux" or "[vdso]" */
	/* Opaque, or NULL: the boot and load of kernel code, or the variant of a file's symbols. */
	const char *instance;
	/* Why it has no names, or NULL. Reports choose a cure by its words: see query/problem.c. */
	const char *problem;
};

/* A function within an image. Bounds are offsets. */
struct op_function {
	uint64_t start, size;
	const char *name; /* as in the symbol table, mangled; NULL if only its bounds are known */
	/* Only in an image of OP_IMAGE_RUNTIME: where it is defined, or "" and 0. */
	const char *file;
	uint32_t line;
};

static inline bool op_image_kind_is_kernel(enum op_image_kind kind)
{
	return kind >= OP_IMAGE_KERNEL && kind <= OP_IMAGE_KERNEL_HIDDEN;
}

/* A program may be a shared object too, so only the name can tell. */
static inline bool op_ident_is_library(const struct op_ident *ident)
{
	const char *so = strrchr(ident->path, '/') ?: ident->path;

	while ((so = strstr(so, ".so")) && so[3] && so[3] != '.')
		so++;
	return ident->kind == OP_IMAGE_VDSO || (ident->kind == OP_IMAGE_FILE && so);
}

static inline bool op_image_kind_has_machine(enum op_image_kind kind)
{
	return kind != OP_IMAGE_UNKNOWN && kind != OP_IMAGE_RUNTIME && kind != OP_IMAGE_GUEST;
}

/* Converts a link-time address to an offset. Leaves @offset alone if no load holds @vaddr. */
static inline bool op_loads_offset(const struct op_load *loads, size_t n, uint64_t vaddr,
				   uint64_t *offset)
{
	for (size_t i = 0; i < n; i++) {
		if (vaddr - loads[i].vaddr < loads[i].size) {
			*offset = vaddr - loads[i].vaddr + loads[i].offset;
			return true;
		}
	}
	return false;
}

/* Converts an offset to a link-time address. Leaves @vaddr alone if no load holds @offset. */
static inline bool op_loads_vaddr(const struct op_load *loads, size_t n, uint64_t offset,
				  uint64_t *vaddr)
{
	for (size_t i = 0; i < n; i++) {
		if (offset - loads[i].offset < loads[i].size) {
			*vaddr = offset - loads[i].offset + loads[i].vaddr;
			return true;
		}
	}
	return false;
}

/* The address to show for @offset: the link-time address if that is known, else the offset. */
static inline uint64_t op_ident_vaddr(const struct op_ident *ident, uint64_t offset)
{
	uint64_t vaddr = offset;

	if (ident->kind == OP_IMAGE_RUNTIME)
		return 0;
	if (ident->kind == OP_IMAGE_JIT)
		return offset & ((1ULL << OP_JIT_SHIFT) - 1);
	op_loads_vaddr(ident->loads, ident->n_loads, offset, &vaddr);
	return vaddr;
}

#endif
