// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/symbols.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/elf/ada.h"
#include "libop/elf/demangle.h"
#include "libop/profile/reader.h"
#include "libop/query/shorten.h"
#include "libop/query/steps.h"

enum binary_use {
	FILES_UNTRIED,
	FILES_NO_NAMES, /* the files add nothing to the names that the session saved */
	FILES_NAMES
};

struct symbol_key {
	const char *name; /* mangled and pooled; NULL if it has none */
	uint64_t start, definition;
	uint32_t image, flags;
};

struct op_error *op_symbolizer_init(struct op_symbolizer *s, struct op_result *result)
{
	*s = (struct op_symbolizer){ .result = result,
				     .known = OP_TABLE_INIT(struct symbol_key,
							    sizeof(struct symbol_key)) };
	OP_TRY(op_definitions_init(&s->definitions, &result->profile));
	OP_TRY(op_vec_resize(&s->chains, result->profile.sites.n));
	return op_vec_resize(&s->files, result->images.n);
}

void op_symbolizer_deinit(struct op_symbolizer *s)
{
	op_table_deinit(&s->known);
	op_vec_deinit(&s->chains);
	op_vec_deinit(&s->chain_symbols);
	op_vec_deinit(&s->files);
	op_definitions_deinit(&s->definitions);
}

static bool has_files(const struct op_ident *ident)
{
	return ident->kind == OP_IMAGE_FILE || ident->kind == OP_IMAGE_VDSO ||
	       ident->kind == OP_IMAGE_KERNEL || ident->kind == OP_IMAGE_MODULE;
}

/*
 * The session saved all the names that the recorded file has, so only a debug file or another copy
 * can add any. Reading the same tables again would only take time.
 */
static bool may_add_names(const struct op_ident *ident, struct op_binary *binary)
{
	const struct op_binary_info *info = op_binary_info(binary);

	return op_binary_debug_path(binary) ||
	       (info->state == OP_BINARY_FOUND && (ident->problem || info->mtime != ident->mtime ||
						   strcmp(info->path ?: "", ident->path) != 0));
}

/* Opens the image's files on first use, and records whether they are worth searching for names. */
static op_must_check struct op_error *check_files(struct op_symbolizer *s,
						  struct op_result_image *image)
{
	const struct op_naming *naming = s->result->profile.images.v[image->index].naming;
	uint8_t *files = &s->files.v[image->index];
	struct op_binary *binary;

	if (*files == FILES_UNTRIED && has_files(image->ident)) {
		OP_TRY(op_result_binary(s->result, image, &binary));

		struct op_error *warning =
			naming ? naming->check_binary(image->ident, binary) : NULL;
		bool names =
			naming ? naming->has_symbols(binary) : may_add_names(image->ident, binary);

		if (warning)
			op_result_warn(s->result, warning);
		*files = names ? FILES_NAMES : FILES_NO_NAMES;
	}
	return NULL;
}

/*
 * Finds the function at @offset, among the saved ones first. @out has a size of 0 if only the image
 * is known. @outside is set if the image's naming rules leave the sample out.
 */
static op_must_check struct op_error *find_function(struct op_symbolizer *s,
						    struct op_result_image *image, uint64_t offset,
						    struct op_function *out, bool *outside)
{
	const struct op_profile_image *stored = &s->result->profile.images.v[image->index];
	const struct op_function *saved = op_profile_function(stored, offset);
	const struct op_ident *ident = image->ident;
	struct op_function better;

	*out = saved ? *saved : (struct op_function){ 0 };
	if (out->name || (stored->naming && stored->functions.n)) {
		*outside = !saved;
		return NULL;
	}
	OP_TRY(check_files(s, image));

	bool useful = s->files.v[image->index] == FILES_NAMES;

	if (useful && stored->naming)
		*outside = !stored->naming->find_function(image->binary, offset, out);
	else if (useful && op_binary_function(image->binary, offset, &better) &&
		 (better.name || !saved))
		*out = better;
	else if (!saved && !stored->naming && has_files(ident) && !ident->problem)
		*out = (struct op_function){ .start = offset, .size = 1 };
	if (!out->name)
		return NULL;
	out->name = op_strings_add(&s->result->profile.strings, out->name);
	return out->name ? NULL : op_error_nomem();
}

/* Sets @out to a string to free(), or to NULL if @name is not mangled. */
static op_must_check struct op_error *demangle(const struct op_result *result,
					       struct op_result_image *image, const char *name,
					       char **out)
{
	struct op_binary *binary;

	*out = op_demangle(name);
	if (*out || image->ident->kind != OP_IMAGE_FILE || !op_may_be_ada(name))
		return NULL;
	OP_TRY(op_result_binary(result, image, &binary));
	*out = op_binary_is_ada(binary, name) ? op_demangle_ada(name) : NULL;
	return NULL;
}

static op_must_check struct op_error *set_name(struct op_result *result, struct op_symbol *symbol)
{
	enum op_demangling how = result->query->demangling;
	op_auto_free char *name = NULL;

	if (!symbol->mangled && !symbol->size) {
		symbol->name = symbol->mangled = symbol->image->name;
		return NULL;
	}
	if (!symbol->mangled) {
		name = op_format("%s+0x%" PRIx64, op_basename(symbol->image->ident->path),
				 symbol->vaddr);
		OP_TRY_ALLOC(name);
	} else if (how != OP_DEMANGLE_NONE) {
		OP_TRY(demangle(result, symbol->image, symbol->mangled, &name));
		if (name && how == OP_DEMANGLE_SMART)
			op_shorten_name(name);
	}
	symbol->name = name ? op_strings_add(&result->profile.strings, name) : symbol->mangled;
	symbol->mangled = symbol->mangled ?: symbol->name;
	return symbol->name ? NULL : op_error_nomem();
}

static op_must_check struct op_error *set_line(struct op_result *result, struct op_symbol *symbol,
					       const struct op_source_frame *source)
{
	symbol->file = op_strings_add(&result->profile.strings, source->file);
	symbol->line = source->line;
	return symbol->file ? NULL : op_error_nomem();
}

static op_must_check struct op_error *intern_symbol(struct op_symbolizer *s,
						    struct op_result_image *image,
						    const struct op_function *function,
						    uint32_t flags, uint32_t definition,
						    uint32_t *index)
{
	struct op_result *result = s->result;
	enum op_image_kind kind = image->ident->kind;
	struct op_source_frame source;

	flags |= (op_image_kind_is_kernel(kind) ? OP_SYMBOL_KERNEL : 0) |
		 (kind == OP_IMAGE_JIT ? OP_SYMBOL_JIT : 0) |
		 (function->name ? 0 : OP_SYMBOL_UNNAMED);

	struct symbol_key key = { .name = function->name,
				  .start = function->start,
				  .definition = definition,
				  .image = image->index,
				  .flags = flags };

	OP_TRY(op_table_intern(&s->known, &key, index));
	if (*index < result->symbols.n)
		return NULL;

	struct op_symbol symbol = {
		.mangled = function->name,
		.image = image,
		.start = function->start,
		.size = function->size,
		.vaddr = function->size ? op_result_vaddr(image, function->start) : 0,
		.flags = flags,
		.definition = definition,
	};

	OP_TRY(set_name(result, &symbol));
	if (result->want & OP_WANT_LINES && image->binary && symbol.size &&
	    !(flags & OP_SYMBOL_INLINED) && op_binary_line(image->binary, symbol.start, &source) &&
	    source.file)
		OP_TRY(set_line(result, &symbol, &source));
	return op_vec_push(&result->symbols, symbol);
}

static op_must_check struct op_error *add_inlined_symbols(struct op_symbolizer *s,
							  struct op_result_image *image,
							  uint64_t offset,
							  struct op_function function)
{
	struct op_source_frame frames[OP_INLINE_MAX];
	size_t n = op_binary_inlines(image->binary, offset, frames);
	const uint32_t outer = s->chain_symbols.v[s->chain_symbols.n - 1];

	/* Go from the outside in, and skip the last frame, which is the real function. */
	for (size_t level = n ? n - 1 : 0; level-- > 0;) {
		const struct op_source_frame *source = &frames[level];
		uint32_t index;

		if (!source->function)
			continue;
		function.name = op_strings_add(&s->result->profile.strings, source->function);
		OP_TRY_ALLOC(function.name);
		/* A function that is inlined into itself, whole or in part, is still that function. */
		if (function.name == s->result->symbols.v[outer].mangled) {
			OP_TRY(op_vec_push(&s->chain_symbols, outer));
			continue;
		}
		OP_TRY(intern_symbol(s, image, &function, OP_SYMBOL_INLINED, source->definition,
				     &index));
		OP_TRY(op_vec_push(&s->chain_symbols, index));

		/* An inlined function has no entry point, so use its lowest sampled line. */
		struct op_symbol *symbol = &s->result->symbols.v[index];

		if (s->result->want & OP_WANT_LINES && source->file && source->line &&
		    (!symbol->file || source->line < symbol->line))
			OP_TRY(set_line(s->result, symbol, source));
	}
	return NULL;
}

/* A runtime's names are plain text, so they are never demangled. */
static op_must_check struct op_error *add_runtime_symbol(struct op_symbolizer *s,
							 const struct op_definition *function)
{
	struct op_result *result = s->result;
	struct symbol_key key = { .name = function->name,
				  .start = function->start,
				  .image = function->image,
				  .flags = OP_SYMBOL_RUNTIME };
	struct op_symbol symbol = { .name = function->name,
				    .mangled = function->name,
				    .image = &result->images.v[function->image],
				    .start = function->start,
				    .size = 1U << OP_LINE_BITS,
				    .file = *function->file ? function->file : NULL,
				    .line = function->line,
				    .flags = OP_SYMBOL_RUNTIME,
				    .place = function->place,
				    .needs_line = function->needs_line };
	uint32_t index;

	OP_TRY(op_table_intern(&s->known, &key, &index));
	if (index == result->symbols.n)
		OP_TRY(op_vec_push(&result->symbols, symbol));
	return op_vec_push(&s->chain_symbols, index);
}

static op_must_check struct op_error *add_site_symbols(struct op_symbolizer *s, uint32_t site)
{
	struct op_result *result = s->result;
	struct op_result_image *image = op_result_site_image(result, site);
	uint64_t offset = op_site_at(&result->profile, site)->offset;
	struct op_function function;
	struct op_binary *binary;
	bool outside = false;
	uint32_t index;

	const struct op_definition *defined =
		op_definition_at(&s->definitions, image->index, offset);

	if (defined)
		return add_runtime_symbol(s, defined);
	if (result->want & (OP_WANT_LINES | OP_WANT_INLINES) && has_files(image->ident))
		OP_TRY(op_result_binary(result, image, &binary));
	OP_TRY(find_function(s, image, offset, &function, &outside));
	if (outside)
		return NULL;
	OP_TRY(intern_symbol(s, image, &function, 0, 0, &index));
	OP_TRY(op_vec_push(&s->chain_symbols, index));
	if (result->want & OP_WANT_INLINES && image->binary && function.size)
		OP_TRY(add_inlined_symbols(s, image, offset, function));
	return NULL;
}

struct op_error *op_symbolize(struct op_symbolizer *s, uint32_t site, const uint32_t **chain,
			      size_t *n)
{
	struct op_chain *known = &s->chains.v[site];

	if (!known->done) {
		known->first = (uint32_t)s->chain_symbols.n;
		OP_TRY(add_site_symbols(s, site));
		known->n = (uint32_t)s->chain_symbols.n - known->first;
		known->done = true;
	}
	*chain = known->n ? s->chain_symbols.v + known->first : NULL;
	*n = known->n;
	return NULL;
}

struct op_error *op_symbolize_mark(struct op_symbolizer *s, const char *name, uint32_t flags,
				   uint32_t *symbol)
{
	struct op_result *result = s->result;
	struct op_function function = { .name = op_strings_add(&result->profile.strings, name) };

	OP_TRY_ALLOC(function.name);
	return intern_symbol(s, &result->images.v[result->images.n - 1], &function,
			     flags | OP_SYMBOL_MARK, 0, symbol);
}
