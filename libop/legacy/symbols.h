/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Symbols as OProfile saw them, so that old figures come out the same. */
#ifndef OP_LEGACY_SYMBOLS_H
#define OP_LEGACY_SYMBOLS_H

#include "libop/debuginfo/binary.h"
#include "libop/profile/profile.h"

/* Returns a warning if the file is missing or may not be the one that was sampled, else NULL. */
op_must_check struct op_error *op_legacy_check_binary(const struct op_ident *ident,
						      struct op_binary *binary);
bool op_legacy_has_symbols(struct op_binary *binary);
/* A symbol reaches to the next one, or to the end of its section. PLT stubs are left out. */
bool op_legacy_function(struct op_binary *binary, uint64_t offset, struct op_function *out);

/* These two save functions in the profile, for images whose symbols are in no binary. */
op_must_check struct op_error *op_legacy_load_jit(int fd, struct op_profile *profile,
						  uint32_t image);
op_must_check struct op_error *op_legacy_load_kallsyms(struct op_profile *profile, uint32_t image);

#endif
