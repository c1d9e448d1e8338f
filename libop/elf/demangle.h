/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Demangling, with libiberty for all but OCaml.
 *
 * Limits: 16 KB of mangled name, 256 KB of result, and 0.1 s of CPU time for a name of D's.
 */
#ifndef OP_ELF_DEMANGLE_H
#define OP_ELF_DEMANGLE_H

#include <stdbool.h>

/* Whether @name starts as those do that op_demangle() knows. */
bool op_may_be_mangled(const char *name);

/**
 * op_demangle() - a C++, Rust, D or OCaml name as in the source, with C++'s and D's parameters
 *
 * A suffix such as "@plt" is kept. Rust's hashes are dropped. An intricate name of D's is
 * demangled in a child process.
 * Return: a string to free(); NULL if @name is not mangled, or too long, and so stands as it is.
 */
char *op_demangle(const char *name);

/* Likewise for Ada, whose names look like C's: ask op_ada_units_have() first. */
char *op_demangle_ada(const char *name);

#endif
