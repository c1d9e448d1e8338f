// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/result.h"

#include "libop/query/steps.h"

void op_result_destroy(struct op_result *result)
{
	if (!result)
		return;
	op_result_destroy(result->old);
	op_vec_each(image, &result->images)
		op_binary_close(image->binary);
	op_vec_each(warning, &result->warnings)
		op_error_destroy(*warning);
	op_vec_deinit(&result->warnings);
	op_vec_deinit(&result->columns);
	op_vec_deinit(&result->images);
	op_vec_deinit(&result->symbols);
	op_vec_deinit(&result->entries);
	op_vec_deinit(&result->pairs);
	op_vec_deinit(&result->runtime_sites);
	op_vec_deinit(&result->charged_calls);
	op_table_deinit(&result->frames);
	op_words_deinit(&result->sessions);
	op_profile_deinit(&result->profile);
	free(result);
}

void op_result_warn(struct op_result *result, struct op_error *warning)
{
	const struct op_notices *notices = result->query->notices;

	if (notices && notices->warn)
		notices->warn(notices->data, warning);
	if (op_vec_reserve(&result->warnings, 1))
		result->warnings.v[result->warnings.n++] = warning;
	else
		op_error_destroy(warning);
}

void op_result_warn_no_match(struct op_result *result, struct op_error *warning)
{
	op_result_warn(result, result->side ? op_error_wrap(warning, "%s", result->side) : warning);
}

struct op_error *op_result_binary(const struct op_result *result, struct op_result_image *image,
				  struct op_binary **out)
{
	if (!image->binary)
		OP_TRY(op_binary_open(&result->search, image->ident, &image->binary));
	*out = image->binary;
	return NULL;
}

uint64_t op_result_vaddr(const struct op_result_image *image, uint64_t offset)
{
	const struct op_ident *ident = image->ident;

	if (image->binary && !ident->n_loads && ident->kind != OP_IMAGE_JIT &&
	    ident->kind != OP_IMAGE_RUNTIME)
		return op_binary_vaddr(image->binary, offset);
	return op_ident_vaddr(ident, offset);
}

/* Returns false unless @site is in a runtime's image. */
static bool find_runtime_line(const struct op_result *result, uint32_t site,
			      struct op_source_frame *out)
{
	const struct op_site *at = op_site_at(&result->profile, site);
	const struct op_profile_image *image = &result->profile.images.v[at->image];

	if (image->ident.kind != OP_IMAGE_RUNTIME)
		return false;

	const struct op_function *function = op_profile_function(image, at->offset);

	*out = (struct op_source_frame){ 0 };
	if (function && *function->file)
		*out = (struct op_source_frame){ .function = function->name,
						 .file = function->file,
						 .line = op_runtime_line(at->offset),
						 .start_line = function->line };
	return true;
}

struct op_error *op_result_line(const struct op_result *result, uint32_t site,
				struct op_source_frame *out)
{
	struct op_binary *binary;

	if (find_runtime_line(result, site, out))
		return NULL;
	OP_TRY(op_result_binary(result, op_result_site_image(result, site), &binary));
	if (!op_binary_line(binary, op_site_at(&result->profile, site)->offset, out))
		*out = (struct op_source_frame){ 0 };
	return NULL;
}

struct op_error *op_result_own_line(const struct op_result *result, uint32_t site,
				    const struct op_symbol *symbol, struct op_source_frame *out)
{
	struct op_source_frame chain[OP_INLINE_MAX];
	struct op_binary *binary;

	*out = (struct op_source_frame){ 0 };
	if (site == OP_NONE || symbol->flags & OP_SYMBOL_MARK ||
	    find_runtime_line(result, site, out))
		return NULL;
	OP_TRY(op_result_binary(result, op_result_site_image(result, site), &binary));

	size_t n = op_binary_inlines(binary, op_site_at(&result->profile, site)->offset, chain);

	if (n)
		*out = chain[n - 1];
	/* The outermost frame is the real function's. An inlined symbol is further in. */
	for (size_t i = 0; i < n && symbol->flags & OP_SYMBOL_INLINED; i++) {
		if (chain[i].function && chain[i].definition == symbol->definition &&
		    !strcmp(chain[i].function, symbol->mangled)) {
			*out = chain[i];
			break;
		}
	}
	return NULL;
}

bool op_is_listed_under_app(const struct op_origin *origin, enum op_image_kind kind)
{
	if (op_image_kind_is_kernel(kind))
		return origin->flags & OP_SEPARATE_KERNEL;
	/*
	 * JIT code and the vDSO mean nothing apart from their process, so they always go under it.
	 */
	return kind != OP_IMAGE_FILE || origin->flags & (OP_SEPARATE_LIB | OP_SEPARATE_KERNEL);
}

const char *op_result_owner(const struct op_result *result, uint32_t context,
			    const struct op_result_image *image)
{
	const struct op_context *who = op_context_at(&result->profile, context);

	if (result->query->merge & OP_MERGE_LIB ||
	    !op_is_listed_under_app(&result->profile.origins.v[who->origin], image->ident->kind))
		return image->name;
	return who->app;
}

size_t op_first_column_of_event(const struct op_result *result, size_t column)
{
	size_t first = 0;

	while (result->columns.v[first].event != result->columns.v[column].event)
		first++;
	return first;
}

const char *op_unit_name(enum op_value_unit unit)
{
	static const char *const names[] = { "samples", "microseconds", "calls" };

	return names[unit];
}
