/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells Ada's names from C's. GNAT writes Pkg.Run as pkg__run, which is a C name too, so it counts
 * as Ada only if the file has one of the variables that GNAT makes for the unit Pkg.
 *
 * Limits: those of symtab.h. The names of 262,144 variables are read, up to 255 bytes of each.
 */
#ifndef OP_ELF_ADA_H
#define OP_ELF_ADA_H

#include "libop/base/strings.h"
#include "libop/elf/elf.h"

/* A file's top-level units. All zero is empty. */
struct op_ada_units {
	struct op_strings names;
	struct op_map elaborated, bound; /* sets of addresses in @names */
};

/* Whether @name has the form of an Ada name, which spares reading the units for most others. */
bool op_may_be_ada(const char *name);

/* Adds the units that the symbols of @elf show. */
void op_ada_units_add(struct op_ada_units *units, const struct op_elf *elf);
void op_ada_units_deinit(struct op_ada_units *units);
/* Whether the function @name belongs to one of @units. */
bool op_ada_units_have(struct op_ada_units *units, const char *name);

#endif
