// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/functions.h"

#include "libop/base/search.h"
#include "libop/profile/ident.h"

enum {
	PAGE_BYTES = 1 << OP_JIT_PAGE_SHIFT,
	PRUNE_AT_MIN = 64,
	/* A page with more functions keeps no replaced ones, which bounds every search. */
	HISTORY_MAX = 1024,
	MALLOC_OVERHEAD = 16,
	FUNCTION_BYTES = sizeof(struct op_jit_function) + MALLOC_OVERHEAD,
	PAGE_WORK = 64,
};

/* A page with samples outlives those that only got new listings within this time. */
#define SAMPLED_BONUS_NS (3600 * OP_NS_PER_S)

struct op_jit_page {
	OP_VEC(struct op_jit_function *) functions; /* oldest first */
	uint64_t number;
	uint64_t listed_at, sampled_at;
	uint64_t pruned_until; /* the functions that it has dropped were all replaced by then */
	uint64_t lacks_before; /* it may lack the listings before this offset in the file */
	uint32_t prune_at; /* a number of functions */
	uint16_t min_generation; /* above those of the functions that it does not hold */
	bool maybe_evicted; /* so generation 0 may have been given out here */
	bool wants_recall, inherited;
};

#define each_page_number(n, function)                             \
	for (uint64_t n = (function)->start >> OP_JIT_PAGE_SHIFT; \
	     (n) << OP_JIT_PAGE_SHIFT < (function)->start + (function)->size; (n)++)

static bool overlap(const struct op_jit_function *a, uint64_t start, uint64_t size)
{
	return a->start < start + size && start < a->start + a->size;
}

static bool same_function(const struct op_jit_function *a, const struct op_jit_function *b)
{
	return a->start == b->start && a->size == b->size && a->name_hash == b->name_hash &&
	       a->name_size == b->name_size && !a->in_dump && !b->in_dump;
}

static void raise_above(uint16_t *minimum, const struct op_jit_function *function)
{
	if (function->generation != OP_JIT_AMBIGUOUS && function->generation >= *minimum)
		*minimum = function->generation + 1;
}

static size_t page_bytes(const struct op_jit_page *page)
{
	return sizeof(*page) + 2 * MALLOC_OVERHEAD + page->functions.cap * sizeof(void *);
}

/* Finds or adds a page. Returns NULL if there is no memory. */
static struct op_jit_page *get_page(struct op_jit_code *code, uint64_t number)
{
	struct op_jit_page *page = op_map_get(&code->pages, number);

	if (page)
		return page;
	page = malloc(sizeof(*page));
	if (!page || op_failed(op_map_set(&code->pages, number, page))) {
		free(page);
		return NULL;
	}
	*page = (struct op_jit_page){ .number = number,
				      .lacks_before = code->evicted_until ? code->position : 0,
				      .prune_at = PRUNE_AT_MIN,
				      .min_generation = code->min_generation,
				      .maybe_evicted = code->evicted_until };
	code->bytes += page_bytes(page);
	return page;
}

static bool reserve(struct op_jit_code *code, struct op_jit_page *page, size_t more)
{
	size_t before = page_bytes(page);
	bool reserved = op_vec_reserve(&page->functions, more);

	code->bytes += page_bytes(page) - before;
	return reserved;
}

/* The caller must put the copy on a page. */
static struct op_jit_function *copy_function(struct op_jit_code *code,
					     const struct op_jit_function *function)
{
	struct op_jit_function *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = *function;
	copy->n_pages = 0;
	copy->generation = OP_JIT_AMBIGUOUS;
	code->bytes += FUNCTION_BYTES;
	return copy;
}

static void release(struct op_jit_code *code, struct op_jit_page *page,
		    struct op_jit_function *function)
{
	raise_above(&page->min_generation, function);
	if (--function->n_pages)
		return;
	code->bytes -= FUNCTION_BYTES;
	free(function);
}

/* Drops the functions whose part of @page had been wholly replaced by @time. */
static void prune(struct op_jit_code *code, struct op_jit_page *page, uint64_t time)
{
	uint64_t base = page->number << OP_JIT_PAGE_SHIFT, covered_by = 0;
	bool covered[PAGE_BYTES] = { 0 };

	for (size_t i = page->functions.n; i--;) {
		struct op_jit_function *f = page->functions.v[i];
		size_t from = op_max(f->start, base) - base;
		size_t size = op_min(f->start + f->size, base + PAGE_BYTES) - base - from;

		code->work += 16 + size / 32;
		if (!memchr(covered + from, false, size)) {
			page->pruned_until = op_max(page->pruned_until, covered_by);
			release(code, page, f);
			page->functions.v[i] = NULL;
		} else if (f->since <= time) {
			memset(covered + from, true, size);
			covered_by = op_max(covered_by, f->since);
		}
	}
	op_vec_keep(f, &page->functions, *f);
	page->prune_at = op_max(2 * (uint32_t)page->functions.n, (uint32_t)PRUNE_AT_MIN);
}

static struct op_jit_function *latest_overlap(struct op_jit_code *code,
					      const struct op_jit_page *page,
					      const struct op_jit_function *function)
{
	for (size_t i = page ? page->functions.n : 0; i--; code->work++)
		if (overlap(page->functions.v[i], function->start, function->size))
			return page->functions.v[i];
	return NULL;
}

static bool is_wanted(const struct op_jit_code *code, uint64_t number)
{
	const struct op_jit_page *page =
		code->recall_for ? op_map_get(&code->recall_for->pages, number) : NULL;

	return !code->recall_for ||
	       (page && page->wants_recall && code->position < page->lacks_before);
}

struct op_error *op_jit_code_add(struct op_jit_code *code, struct op_jit_function function)
{
	struct op_jit_function *old = NULL, *new = NULL;
	bool first = true, repeated = true;

	if (!function.size || function.size > OP_JIT_FUNCTION_MAX ||
	    function.start >= (1ULL << OP_JIT_SHIFT) - function.size)
		return NULL;
	each_page_number(n, &function) {
		code->work += PAGE_WORK;
		if (!is_wanted(code, n))
			continue;

		const struct op_jit_page *page = op_map_get(&code->pages, n);
		struct op_jit_function *latest = latest_overlap(code, page, &function);

		first &= !latest && !(page ? page->maybe_evicted : code->evicted_until != 0);
		repeated &= latest && (!old || old == latest);
		old = latest;
	}
	if (repeated && old && !old->forks && same_function(old, &function)) {
		old->name_at = function.name_at;
		return NULL;
	}
	each_page_number(n, &function) {
		if (!is_wanted(code, n))
			continue;

		struct op_jit_page *page = get_page(code, n);

		OP_TRY_ALLOC(page);
		if (page->functions.n >= page->prune_at)
			prune(code, page,
			      page->functions.n < HISTORY_MAX ? code->needed_from : UINT64_MAX);
		OP_TRY_ALLOC(reserve(code, page, 1));
		new = new ?: copy_function(code, &function);
		OP_TRY_ALLOC(new);
		new->generation = first ? 0 : OP_JIT_AMBIGUOUS;
		new->n_pages++;
		page->functions.v[page->functions.n++] = new;
		page->listed_at = op_max(page->listed_at, function.since);
	}
	return NULL;
}

static struct op_jit_page *sampled_page(struct op_jit_code *code, uint64_t address, uint64_t time)
{
	struct op_jit_page *page = get_page(code, address >> OP_JIT_PAGE_SHIFT);

	if (page)
		page->sampled_at = op_max(page->sampled_at, time);
	return page;
}

static enum op_jit_miss lack_of(const struct op_jit_code *code, struct op_jit_page *page)
{
	page->wants_recall = page->lacks_before;
	if (page->wants_recall)
		return OP_JIT_EVICTED;
	return code->inherits && !page->inherited ? OP_JIT_NOT_INHERITED : OP_JIT_UNLISTED;
}

enum op_jit_miss op_jit_code_lack(struct op_jit_code *code, uint64_t address, uint64_t time)
{
	struct op_jit_page *page = sampled_page(code, address, time);

	return page ? lack_of(code, page) : OP_JIT_EVICTED;
}

struct op_jit_function *op_jit_code_at(struct op_jit_code *code, uint64_t address, uint64_t time,
				       enum op_jit_miss *miss)
{
	struct op_jit_page *page = sampled_page(code, address, time);
	struct op_jit_function *candidate = NULL, *later = NULL;

	*miss = OP_JIT_UNCERTAIN;
	if (!page)
		return NULL;
	for (size_t i = page->functions.n; i--;) {
		struct op_jit_function *f = page->functions.v[i];

		if (!overlap(f, address, 1))
			continue;
		if (time < f->earliest) {
			later = f;
		} else {
			if (candidate && !same_function(candidate, f))
				return NULL;
			candidate = f;
			if (time >= f->since)
				return f;
		}
		/* What this one replaced may be gone. */
		if (time < page->pruned_until)
			return NULL;
	}
	*miss = lack_of(code, page);
	if (*miss != OP_JIT_UNLISTED)
		return NULL;
	if (page->maybe_evicted)
		*miss = OP_JIT_UNCERTAIN;
	return candidate ?: later;
}

const struct op_jit_function *op_jit_code_latest(const struct op_jit_code *code, uint64_t address)
{
	const struct op_jit_page *page = op_map_get(&code->pages, address >> OP_JIT_PAGE_SHIFT);

	for (size_t i = page ? page->functions.n : 0; i--;)
		if (overlap(page->functions.v[i], address, 1))
			return page->functions.v[i];
	return NULL;
}

static bool holds(const struct op_jit_page *page, const struct op_jit_function *function)
{
	op_vec_each(f, &page->functions)
		if (*f == function)
			return true;
	return false;
}

/* Only the few functions that are sampled use up a generation. */
uint16_t op_jit_code_generation(struct op_jit_code *code, struct op_jit_function *function)
{
	uint16_t generation = 1;

	if (function->generation != OP_JIT_AMBIGUOUS)
		return function->generation;
	each_page_number(n, function) {
		const struct op_jit_page *page = get_page(code, n);

		if (!page || page->min_generation == OP_JIT_AMBIGUOUS)
			return OP_JIT_AMBIGUOUS;
		generation = op_max(generation, page->min_generation);
		op_vec_each(other, &page->functions)
			if (overlap(*other, function->start, function->size))
				raise_above(&generation, *other);
	}
	function->generation = generation;
	each_page_number(n, function) {
		struct op_jit_page *page = op_map_get(&code->pages, n);

		if (!holds(page, function))
			raise_above(&page->min_generation, function);
	}
	return generation;
}

const struct op_jit_function *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					       uint16_t generation)
{
	const struct op_jit_page *page = op_map_get(&code->pages, address >> OP_JIT_PAGE_SHIFT);

	for (size_t i = page && generation != OP_JIT_AMBIGUOUS ? page->functions.n : 0; i--;) {
		const struct op_jit_function *f = page->functions.v[i];

		if (f->generation == generation && overlap(f, address, 1))
			return f;
	}
	return NULL;
}

/* A function that spans pages must stay one function when they are filled in one by one. */
static struct op_jit_function *on_other_page(const struct op_jit_code *code, uint64_t number,
					     const struct op_jit_function *function)
{
	each_page_number(n, function) {
		const struct op_jit_page *page = n == number ? NULL : op_map_get(&code->pages, n);

		for (size_t i = 0; page && i < page->functions.n; i++) {
			struct op_jit_function *f = page->functions.v[i];

			if (f->start == function->start && f->size == function->size &&
			    f->name_at == function->name_at && f->forks == function->forks &&
			    f->name_hash == function->name_hash &&
			    f->name_size == function->name_size)
				return f;
		}
	}
	return NULL;
}

static op_must_check struct op_error *add_oldest(struct op_jit_code *code, struct op_jit_page *page,
						 const struct op_jit_function *function)
{
	OP_TRY_ALLOC(reserve(code, page, 1));

	struct op_jit_function *f =
		on_other_page(code, page->number, function) ?: copy_function(code, function);

	OP_TRY_ALLOC(f);
	f->n_pages++;
	memmove(page->functions.v + 1, page->functions.v, page->functions.n++ * sizeof(void *));
	page->functions.v[0] = f;
	return NULL;
}

struct op_error *op_jit_code_recall(struct op_jit_code *code, const struct op_jit_code *again)
{
	op_map_each(slot, &code->pages) {
		struct op_jit_page *page = slot->value;
		const struct op_jit_page *from = op_map_get(&again->pages, slot->key);

		if (!page->wants_recall)
			continue;
		for (size_t i = from ? from->functions.n : 0; i--;)
			OP_TRY(add_oldest(code, page, from->functions.v[i]));
		page->pruned_until = op_max(page->pruned_until, from ? from->pruned_until : 0);
		page->wants_recall = false;
		page->lacks_before = 0;
	}
	return NULL;
}

struct op_error *op_jit_code_inherit(struct op_jit_code *code, uint64_t address,
				     const struct op_jit_code *parent, uint64_t forked_at)
{
	const struct op_jit_page *from = op_map_get(&parent->pages, address >> OP_JIT_PAGE_SHIFT);
	struct op_jit_page *page = get_page(code, address >> OP_JIT_PAGE_SHIFT);

	OP_TRY_ALLOC(page);
	for (size_t i = from ? from->functions.n : 0; i--;) {
		struct op_jit_function f = *from->functions.v[i];
		bool certain = f.since <= forked_at;
		bool hides_dropped = !certain && forked_at < from->pruned_until;

		if (forked_at < f.earliest && !hides_dropped)
			continue;
		if (hides_dropped)
			f.name_size = 0;
		/* A doubt about the moment of the fork lasts for all the child's life. */
		f.earliest = 0;
		f.since = certain ? 0 : UINT64_MAX;
		f.forks++;
		OP_TRY(add_oldest(code, page, &f));
	}
	page->inherited = true;
	return NULL;
}

size_t op_jit_code_bytes(const struct op_jit_code *code)
{
	return code->bytes + code->pages.cap * sizeof(struct op_map_slot);
}

static void destroy_page(struct op_jit_code *code, struct op_jit_page *page)
{
	op_vec_each(f, &page->functions)
		release(code, page, *f);
	code->min_generation = op_max(code->min_generation, page->min_generation);
	code->bytes -= page_bytes(page);
	op_vec_deinit(&page->functions);
	free(page);
}

static uint64_t worth(const struct op_jit_page *page)
{
	return page->sampled_at ? page->sampled_at + SAMPLED_BONUS_NS : page->listed_at;
}

OP_DEFINE_ORDER(by_worth, struct op_jit_page *, op_cmp(worth(*a), worth(*b)))

struct op_error *op_jit_code_shrink(struct op_jit_code *code, size_t bytes)
{
	op_auto_vec OP_VEC(struct op_jit_page *) pages = { 0 };
	struct op_map kept = { 0 };
	struct op_error *err = NULL;

	op_map_each(slot, &code->pages) {
		struct op_jit_page *page = slot->value;

		OP_TRY(op_vec_push(&pages, page));
		prune(code, page, page->sampled_at ? code->needed_from : UINT64_MAX);
		code->work += 8 * PAGE_WORK;
	}
	op_vec_sort(&pages, by_worth);
	/* A map never shrinks, so the pages move to a new one, which has up to four slots each. */
	for (size_t i = 0; i < pages.n; i++) {
		struct op_jit_page *page = pages.v[i];

		if (!err && code->bytes + (pages.n - i) * 4 * sizeof(struct op_map_slot) <= bytes) {
			err = op_map_set(&kept, page->number, page);
			if (!err)
				continue;
		}
		code->evicted_until = op_max(code->evicted_until, page->listed_at ?: 1);
		destroy_page(code, page);
	}
	op_map_deinit(&code->pages);
	code->pages = kept;
	return err;
}

void op_jit_code_deinit(struct op_jit_code *code)
{
	op_map_each(slot, &code->pages)
		destroy_page(code, slot->value);
	op_map_deinit(&code->pages);
	*code = (struct op_jit_code){ 0 };
}
