// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/stack.h"

#include "libop/query/dispatch.h"

void op_stack_builder_deinit(struct op_stack_builder *b)
{
	op_symbolizer_deinit(&b->symbols);
	op_vec_deinit(&b->dispatch);
}

struct op_error *op_stack_mark(struct op_stack_builder *b, const char *name, uint32_t flags,
			       struct op_stack *stack)
{
	struct op_frame key = { .parent = stack->frame, .site = OP_NONE };

	OP_TRY(op_symbolize_mark(&b->symbols, name, flags, &key.symbol));
	return op_table_intern(&b->symbols.result->frames, &key, &stack->frame);
}

struct op_error *op_stack_begin(struct op_stack_builder *b, bool truncated, struct op_stack *stack)
{
	*stack = (struct op_stack){ .frame = OP_NONE,
				    .site = OP_NONE,
				    .interpreter = OP_NONE,
				    .gap = OP_NONE,
				    .language = OP_LANGUAGE_COUNT,
				    .lacks_start = truncated };
	return truncated ? op_stack_mark(b, "[truncated]", OP_SYMBOL_TRUNCATED, stack) : NULL;
}

/* Adds a frame for the function at @site, and one for each call that is inlined there. */
static op_must_check struct op_error *add_frames(struct op_stack_builder *b, uint32_t site,
						 struct op_stack *stack)
{
	struct op_result *result = b->symbols.result;
	struct op_frame key = { .site = result->want & OP_WANT_CALL_SITES ? site : OP_NONE };
	const uint32_t *chain;
	size_t length;

	OP_TRY(op_symbolize(&b->symbols, site, &chain, &length));
	for (size_t i = 0; i < length; i++) {
		key.parent = stack->frame;
		key.symbol = chain[i];
		OP_TRY(op_table_intern(&result->frames, &key, &stack->frame));
	}
	stack->site = site;
	return NULL;
}

struct op_error *op_stack_show(struct op_stack_builder *b, uint32_t site, struct op_stack *stack)
{
	/* The runtime's function may have reached this one through any number of others. */
	if (stack->gap != OP_NONE)
		OP_TRY(add_frames(b, stack->gap, stack));
	stack->gap = OP_NONE;
	return add_frames(b, site, stack);
}

static op_must_check struct op_error *is_dispatch(struct op_stack_builder *b, uint32_t index,
						  enum op_language language, bool *out)
{
	const struct op_result *result = b->symbols.result;
	const struct op_symbol *symbol = &result->symbols.v[index];

	OP_TRY(op_vec_resize(&b->dispatch, result->symbols.n));

	struct op_dispatch_memo *memo = &b->dispatch.v[index];

	if (!memo->known && !(symbol->flags & OP_SYMBOL_KERNEL))
		OP_TRY(op_dispatch_languages(symbol, &memo->languages));
	memo->known = true;
	*out = memo->languages >> language & 1;
	return NULL;
}

static bool is_unnamed_jit(const struct op_symbol *symbol)
{
	return symbol->flags & OP_SYMBOL_JIT && symbol->flags & OP_SYMBOL_UNNAMED;
}

static bool is_unnamed_in(const struct op_symbol *symbol, uint32_t image)
{
	return symbol->flags & OP_SYMBOL_UNNAMED && symbol->image->index == image;
}

/* Takes back the innermost frames that did nothing but lead to a function of @stack->language. */
static op_must_check struct op_error *drop_dispatch(struct op_stack_builder *b,
						    struct op_stack *stack)
{
	const struct op_result *result = b->symbols.result;

	while (stack->frame != OP_NONE) {
		const struct op_frame *frame = op_frame_at(result, stack->frame);
		const struct op_symbol *symbol = &result->symbols.v[frame->symbol];
		bool named;

		OP_TRY(is_dispatch(b, frame->symbol, stack->language, &named));
		if (!named && !is_unnamed_jit(symbol) && !is_unnamed_in(symbol, stack->interpreter))
			break;
		stack->frame = frame->parent;
	}
	return NULL;
}

/* Whether a frame of generated code that an interpreter calls is its function, compiled. */
static bool hosts_are_in_a_file(enum op_language language)
{
	return language == OP_LANGUAGE_PYTHON || language == OP_LANGUAGE_RUBY ||
	       language == OP_LANGUAGE_PHP;
}

/*
 * Whether a native frame below a runtime's frame, other than a host, is part of its caller. Its
 * samples then count as the caller's, so that must not be a function of another library.
 */
static op_must_check struct op_error *is_folded(struct op_stack_builder *b, uint32_t site,
						const struct op_stack *stack, bool *folded)
{
	const struct op_result *result = b->symbols.result;
	const uint32_t *chain;
	size_t length;

	*folded = false;
	OP_TRY(op_symbolize(&b->symbols, site, &chain, &length));
	if (!length)
		return NULL;

	const struct op_symbol *symbol = &result->symbols.v[chain[0]];
	const struct op_result_image *caller = op_result_site_image(result, stack->site);
	bool is_direct = caller->ident->kind == OP_IMAGE_RUNTIME;

	if (!is_direct && caller != symbol->image)
		return NULL;
	if (is_unnamed_jit(symbol))
		*folded =
			is_direct && stack->gap == OP_NONE && hosts_are_in_a_file(stack->language);
	else if (symbol->flags & OP_SYMBOL_UNNAMED)
		*folded = is_unnamed_in(symbol, stack->interpreter);
	else
		OP_TRY(is_dispatch(b, chain[0], stack->language, folded));
	return NULL;
}

static op_must_check struct op_error *enter_runtime(struct op_stack_builder *b, uint32_t site,
						    struct op_stack *stack)
{
	const struct op_result *result = b->symbols.result;

	stack->awaits_host = true;
	if (result->query->native)
		return NULL;
	stack->language = op_language_of_image(op_result_site_image(result, site)->ident->path);
	stack->gap = OP_NONE;
	OP_TRY(drop_dispatch(b, stack));
	return add_frames(b, site, stack);
}

/* Where a runtime's function is unknown, a perf map's name for its host is shown in its place. */
static op_must_check struct op_error *name_by_host(struct op_stack_builder *b, uint32_t site,
						   struct op_stack *stack)
{
	const struct op_result *result = b->symbols.result;
	const uint32_t *chain;
	size_t length;
	bool dispatches;

	if (op_site_at(&result->profile, stack->site)->offset >> OP_LINE_BITS)
		return NULL;
	OP_TRY(op_symbolize(&b->symbols, site, &chain, &length));
	if (!length || is_unnamed_jit(&result->symbols.v[chain[0]]))
		return NULL;
	OP_TRY(is_dispatch(b, chain[0], stack->language, &dispatches));
	if (dispatches)
		return NULL;
	stack->frame = op_frame_at(result, stack->frame)->parent;
	return add_frames(b, site, stack);
}

struct op_error *op_stack_enter(struct op_stack_builder *b, uint32_t site, bool is_leaf,
				struct op_stack *stack)
{
	const struct op_result *result = b->symbols.result;
	const struct op_result_image *image = op_result_site_image(result, site);
	enum op_image_kind kind = image->ident->kind;

	if (kind == OP_IMAGE_RUNTIME && !is_leaf)
		return enter_runtime(b, site, stack);

	bool is_host = stack->awaits_host, folded = false;
	bool is_unseen = is_host && stack->lacks_start && kind == OP_IMAGE_UNKNOWN && !is_leaf;

	stack->awaits_host = false;
	stack->lacks_start &= is_unseen;
	if (result->query->native)
		return is_unseen ? NULL : add_frames(b, site, stack);
	if (is_host && !op_image_kind_is_kernel(kind)) {
		stack->gap = is_unseen ? site : OP_NONE;
		stack->interpreter = kind == OP_IMAGE_FILE ? image->index : stack->interpreter;
		return kind == OP_IMAGE_JIT ? name_by_host(b, site, stack) : NULL;
	}
	if (stack->language != OP_LANGUAGE_COUNT)
		OP_TRY(is_folded(b, site, stack, &folded));
	return folded ? NULL : op_stack_show(b, site, stack);
}
