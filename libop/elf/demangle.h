/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Demangling with libiberty. Limits: 16 KB of mangled name, and 256 KB of result. */
#ifndef OP_ELF_DEMANGLE_H
#define OP_ELF_DEMANGLE_H

/**
 * op_demangle() - a C++ or Rust name as in the source, with a C++ function's parameters
 *
 * A suffix such as "@plt" is kept. Rust's hashes are dropped.
 * Return: a string to free(); NULL if @name is not mangled, or too long, and so stands as it is.
 */
char *op_demangle(const char *name);

#endif
