// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/functions.h"

#include "libop/profile/ident.h"

enum {
	PAGE_SHIFT = 12,
	/* A page remembers this many functions, which bounds every search. */
	PAGE_FUNCTIONS_MAX = 1024,
};

struct op_jit_page {
	OP_VEC(uint32_t) functions; /* oldest first */
	uint16_t floor; /* above the generation of any that was forgotten */
};

static bool overlap(const struct op_jit_function *a, uint64_t start, uint64_t size)
{
	return a->start < start + size && start < a->start + a->size;
}

/* The latest function that overlaps @new, or NULL; also raises its generation above them all. */
static struct op_jit_function *look_under(struct op_jit_code *code, struct op_jit_function *new)
{
	struct op_jit_function *latest = NULL;

	for (uint64_t n = new->start >> PAGE_SHIFT; n << PAGE_SHIFT < new->start + new->size; n++) {
		const struct op_jit_page *page = op_map_get(&code->pages, n);

		if (!page)
			continue;
		new->generation = op_max(new->generation, page->floor);
		op_vec_each(index, &page->functions) {
			struct op_jit_function *old = &code->functions.v[*index];

			if (!overlap(old, new->start, new->size))
				continue;
			if (!latest || old > latest)
				latest = old;
			if (old->generation >= new->generation)
				new->generation =
					(uint16_t)op_min(old->generation + 1, (int)OP_JIT_DOUBT);
		}
	}
	return latest;
}

static op_must_check struct op_error *add_to_page(struct op_jit_code *code, uint64_t number,
						  uint32_t index)
{
	struct op_jit_page *page = op_map_get(&code->pages, number);

	if (!page) {
		op_auto_free struct op_jit_page *fresh = calloc(1, sizeof(*fresh));

		if (!fresh)
			return op_error_nomem();
		OP_TRY(op_map_set(&code->pages, number, fresh));
		page = op_take(fresh);
		code->page_bytes += 3 * sizeof(*page);
	}
	if (page->functions.n == PAGE_FUNCTIONS_MAX) {
		uint32_t *v = page->functions.v;
		int above = op_min(code->functions.v[v[0]].generation + 1, (int)OP_JIT_DOUBT);

		page->floor = op_max(page->floor, (uint16_t)above);
		memmove(v, v + 1, --page->functions.n * sizeof(*v));
	}
	code->page_bytes += sizeof(index);
	return op_vec_push(&page->functions, index);
}

struct op_error *op_jit_code_add(struct op_jit_code *code, struct op_jit_function function)
{
	if (!function.size || function.size > OP_JIT_FUNCTION_MAX ||
	    function.start >= (1ULL << OP_JIT_SHIFT) - function.size)
		return NULL;
	function.generation = 0;

	struct op_jit_function *old = look_under(code, &function);

	if (old && old->start == function.start && old->size == function.size &&
	    old->name_hash == function.name_hash && !function.in_dump && !old->in_dump) {
		old->name_at = function.name_at;
		return NULL;
	}
	OP_TRY(op_vec_push(&code->functions, function));
	for (uint64_t n = function.start >> PAGE_SHIFT;
	     n << PAGE_SHIFT < function.start + function.size; n++)
		OP_TRY(add_to_page(code, n, (uint32_t)code->functions.n - 1));
	return NULL;
}

uint16_t op_jit_code_generation(const struct op_jit_code *code, uint64_t address, uint64_t time)
{
	const struct op_jit_page *page = op_map_get(&code->pages, address >> PAGE_SHIFT);
	const struct op_jit_function *later = NULL;
	int candidates = 0;
	uint16_t generation = 0;

	for (size_t i = page ? page->functions.n : 0; i--;) {
		const struct op_jit_function *f = &code->functions.v[page->functions.v[i]];

		if (!overlap(f, address, 1))
			continue;
		if (time < f->since && f->since - time > f->unsure_ms * OP_NS_PER_MS) {
			later = f;
			continue;
		}
		generation = f->generation;
		if (candidates++)
			return OP_JIT_DOUBT;
		if (time >= f->since)
			break;
	}
	if (candidates)
		return generation;
	if (page && page->floor)
		return OP_JIT_DOUBT;
	/* Code may run before it is listed, so it belongs to the first function ever put there. */
	return later ? later->generation : 0;
}

const struct op_jit_function *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					       uint16_t generation)
{
	const struct op_jit_page *page = op_map_get(&code->pages, address >> PAGE_SHIFT);

	for (size_t i = page && generation != OP_JIT_DOUBT ? page->functions.n : 0; i--;) {
		const struct op_jit_function *f = &code->functions.v[page->functions.v[i]];

		if (f->generation == generation && overlap(f, address, 1))
			return f;
	}
	return NULL;
}

size_t op_jit_code_bytes(const struct op_jit_code *code)
{
	return code->functions.n * sizeof(struct op_jit_function) + code->page_bytes +
	       code->pages.cap * sizeof(struct op_map_slot);
}

void op_jit_code_deinit(struct op_jit_code *code)
{
	op_map_each(slot, &code->pages) {
		struct op_jit_page *page = slot->value;

		op_vec_deinit(&page->functions);
		free(page);
	}
	op_map_deinit(&code->pages);
	op_vec_deinit(&code->functions);
	*code = (struct op_jit_code){ 0 };
}
