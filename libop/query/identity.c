// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/identity.h"

#include <xxhash.h>

#include "libop/base/text.h"

uint64_t op_build_key(const struct op_ident *ident)
{
	if (ident->id_kind == OP_ID_INSTANCE)
		return 0;
	return ident->id_size ? XXH3_64bits(ident->id, ident->id_size) : ident->mtime;
}

struct op_function_key op_function_key(const struct op_symbol *symbol, const char *app)
{
	const struct op_ident *ident = symbol->image->ident;
	bool generated = ident->id_kind == OP_ID_INSTANCE;
	bool inlined = symbol->flags & OP_SYMBOL_INLINED;

	if (symbol->flags & OP_SYMBOL_RUNTIME)
		return (struct op_function_key){ .path = (uintptr_t)ident->path,
						 .name = (uintptr_t)symbol->name,
						 .build = (uintptr_t)symbol->file,
						 .start = symbol->line };
	return (struct op_function_key){
		.path = (uintptr_t)ident->path,
		.name = (uintptr_t)symbol->mangled,
		.app = ident->kind == OP_IMAGE_JIT ? (uintptr_t)app : 0,
		.inlined = inlined,
		.definition = symbol->definition,
		.build = op_build_key(ident),
		.start = generated || inlined ? 0 : symbol->start,
	};
}

/* Base names are compared, because the two sides may have been built in different places. */
struct op_error *op_function_match_key(const struct op_symbol *symbol, struct op_strings *pool,
				       struct op_function_key *key)
{
	const char *image = op_strings_add(pool, op_basename(symbol->image->ident->path));
	const char *name = symbol->name == symbol->image->name ?
				   image :
				   op_strings_add(pool, symbol->match ?: symbol->name);

	*key = (struct op_function_key){ .path = (uintptr_t)image, .name = (uintptr_t)name };
	return image && name ? NULL : op_error_nomem();
}
