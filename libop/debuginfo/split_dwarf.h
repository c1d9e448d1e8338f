/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What -gsplit-dwarf leaves outside a program: a .dwo for each unit, or one .dwp that packs them.
 * libdw finds and reads both by itself, and does not say why it could not.
 */
#ifndef OP_DEBUGINFO_SPLIT_DWARF_H
#define OP_DEBUGINFO_SPLIT_DWARF_H

#include "libop/base/error.h"

/* Where libdw looks for the .dwp of @path. Returns a string to free(), or NULL without memory. */
char *op_dwp_path(const char *path);

/**
 * op_why_no_split_unit() - explain why libdw did not find a unit, and give the cure
 * @dwo: the unit's own file
 * @skeleton: the file that refers to it, which is @binary or its debug file
 * @binary: may be NULL
 */
op_must_check struct op_error *op_why_no_split_unit(const char *dwo, const char *skeleton,
						    const char *binary);

#endif
