/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An image at report time: finds the binary and the debug file that match an identity, and reads
 * functions, code and source lines from them. Positions are offsets, as enum op_image_kind defines
 * them. Each table is read when it is first needed. Every string and array lasts as long as the
 * binary. One thread may use a binary at a time.
 */
#ifndef OP_DEBUGINFO_BINARY_H
#define OP_DEBUGINFO_BINARY_H

#include <stddef.h>

#include "libop/base/error.h"
#include "libop/elf/lines.h"
#include "libop/profile/ident.h"
#include "libop/profile/origin.h"

struct op_binary;

/* Where to look. All zero means this machine's usual places. The strings must outlive a binary. */
struct op_search {
	const char *root; /* --root: put in front of every path */
	const char *archive; /* likewise, and tried first */
	/* --image-path: searched at any depth by base name, and as build-ID trees. */
	const char *const *image_paths;
	size_t n_image_paths;
	const char *vmlinux;
	/* The recordings, which know their kernel's release and may name its vmlinux. */
	const struct op_origin *origins;
	size_t n_origins;
	bool offline; /* never ask debuginfod, even if DEBUGINFOD_URLS is set */
	/* It hears of damaged files, missing dwz files and downloads. */
	const struct op_notices *notices;
};

enum op_binary_state {
	OP_BINARY_FOUND,
	OP_BINARY_MISSING,
	OP_BINARY_CHANGED, /* a file is there, but it is another build */
	OP_BINARY_FOREIGN, /* likewise, and for another architecture */
	OP_BINARY_UNREADABLE,
	OP_BINARY_DAMAGED, /* not an ELF file, or cut short */
	OP_BINARY_AMBIGUOUS, /* no ID, and several files in the image paths have its name */
};

struct op_binary_info {
	enum op_binary_state state; /* of the binary itself; a debug file may be found without it */
	const char *path; /* the file found, or NULL */
	uint64_t mtime; /* its time, in seconds */
	uint8_t word_size; /* 4 or 8; 0 if unknown */
	uint16_t machine; /* EM_*; 0 if unknown */
};

struct op_section {
	const char *name;
	uint64_t start, size; /* offsets */
	uint64_t vaddr;
};

/**
 * op_binary_open() - look for the files of an image
 * @ident: with OP_ID_NONE, as in OProfile's sessions, only kind and path count, and any ELF file
 *	at that path is accepted; otherwise a file of another build is never used
 *
 * Finding nothing is no failure and no warning: see op_binary_info(); every look-up then fails.
 * Fails only for lack of memory.
 */
op_must_check struct op_error *op_binary_open(const struct op_search *search,
					      const struct op_ident *ident, struct op_binary **out);
void op_binary_close(struct op_binary *binary);
/* The identity that it was opened with, completed from the file that was found. */
const struct op_ident *op_binary_ident(const struct op_binary *binary);
const struct op_binary_info *op_binary_info(const struct op_binary *binary);
/* The separate debug file, or NULL. */
const char *op_binary_debug_path(struct op_binary *binary);
/* The file that holds the DWARF shared with other programs (dwz), or NULL. */
const char *op_binary_shared_debug_path(struct op_binary *binary);

/* As op_image_function(): gives a symbol, or else the bounds of an FDE with no name. */
bool op_binary_function(struct op_binary *binary, uint64_t offset, struct op_function *out);
/* Every named function, sorted by start, one for each start. */
const struct op_function *op_binary_functions(struct op_binary *binary, size_t *n);
/* Whether the function @name was written in Ada, which only the symbol table can tell. */
bool op_binary_is_ada(struct op_binary *binary, const char *name);
/* The executable sections, in order of offset. */
const struct op_section *op_binary_sections(struct op_binary *binary, size_t *n);

/* The link-time address; @offset itself if that is unknown. */
uint64_t op_binary_vaddr(const struct op_binary *binary, uint64_t offset);
bool op_binary_offset(const struct op_binary *binary, uint64_t vaddr, uint64_t *offset);
/* Copies machine code. Needs the binary itself. */
op_must_check struct op_error *op_binary_read(struct op_binary *binary, uint64_t offset, void *to,
					      size_t size);

/* Whether there is a line table at all. */
bool op_binary_has_lines(struct op_binary *binary);
/* The innermost file and line, which is cheaper than op_binary_inlines(). No function is set. */
bool op_binary_line(struct op_binary *binary, uint64_t offset, struct op_source_frame *out);

/**
 * op_binary_inlines() - the chain of inlined calls at @offset, innermost first
 * @frames: room for OP_INLINE_MAX
 *
 * The first frame has the instruction's own line, each later one the line of the call that it
 * makes, and the last is the function that really exists. Any order of offsets is fast.
 * Return: the number of frames: 1 where nothing is inlined, 0 with no debug information.
 */
size_t op_binary_inlines(struct op_binary *binary, uint64_t offset, struct op_source_frame *frames);

/* A local copy of @file from debuginfod, or NULL. */
const char *op_binary_fetch_source(struct op_binary *binary, const char *file);

#endif
