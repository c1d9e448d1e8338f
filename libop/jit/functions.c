// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/functions.h"

#include "libop/profile/ident.h"

enum {
	/* Functions are indexed by aligned ranges of addresses of this size. */
	BUCKET_SHIFT = 12,
	/* A bucket remembers this many functions, which bounds every search. */
	BUCKET_FUNCTIONS_MAX = 1024,
};

struct op_jit_bucket {
	OP_VEC(uint32_t) functions; /* oldest first */
	uint16_t min_generation; /* above the generation of every function that it has dropped */
};

static bool overlap(const struct op_jit_function *a, uint64_t start, uint64_t size)
{
	return a->start < start + size && start < a->start + a->size;
}

/* Gives @new a generation above all that it overlaps. Returns the latest of those, or NULL. */
static struct op_jit_function *assign_generation(struct op_jit_code *code,
						 struct op_jit_function *new)
{
	struct op_jit_function *latest = NULL;

	for (uint64_t n = new->start >> BUCKET_SHIFT; n << BUCKET_SHIFT < new->start + new->size;
	     n++) {
		const struct op_jit_bucket *bucket = op_map_get(&code->buckets, n);

		if (!bucket)
			continue;
		new->generation = op_max(new->generation, bucket->min_generation);
		op_vec_each(index, &bucket->functions) {
			struct op_jit_function *old = &code->functions.v[*index];

			if (!overlap(old, new->start, new->size))
				continue;
			if (!latest || old > latest)
				latest = old;
			if (old->generation >= new->generation)
				new->generation = (uint16_t)op_min(old->generation + 1,
								   (int)OP_JIT_AMBIGUOUS);
		}
	}
	return latest;
}

static op_must_check struct op_error *add_to_bucket(struct op_jit_code *code, uint64_t number,
						    uint32_t index)
{
	struct op_jit_bucket *bucket = op_map_get(&code->buckets, number);

	if (!bucket) {
		op_auto_free struct op_jit_bucket *fresh = calloc(1, sizeof(*fresh));

		OP_TRY_ALLOC(fresh);
		OP_TRY(op_map_set(&code->buckets, number, fresh));
		bucket = op_take(fresh);
		code->bucket_bytes += 3 * sizeof(*bucket);
	}
	if (bucket->functions.n == BUCKET_FUNCTIONS_MAX) {
		uint32_t *v = bucket->functions.v;
		int above = op_min(code->functions.v[v[0]].generation + 1, (int)OP_JIT_AMBIGUOUS);

		bucket->min_generation = op_max(bucket->min_generation, (uint16_t)above);
		memmove(v, v + 1, --bucket->functions.n * sizeof(*v));
	}
	code->bucket_bytes += sizeof(index);
	return op_vec_push(&bucket->functions, index);
}

struct op_error *op_jit_code_add(struct op_jit_code *code, struct op_jit_function function)
{
	if (!function.size || function.size > OP_JIT_FUNCTION_MAX ||
	    function.start >= (1ULL << OP_JIT_SHIFT) - function.size)
		return NULL;
	function.generation = 0;

	struct op_jit_function *old = assign_generation(code, &function);

	if (old && old->start == function.start && old->size == function.size &&
	    old->name_hash == function.name_hash && !function.in_dump && !old->in_dump) {
		old->name_at = function.name_at;
		return NULL;
	}
	OP_TRY(op_vec_push(&code->functions, function));
	for (uint64_t n = function.start >> BUCKET_SHIFT;
	     n << BUCKET_SHIFT < function.start + function.size; n++)
		OP_TRY(add_to_bucket(code, n, (uint32_t)code->functions.n - 1));
	return NULL;
}

uint16_t op_jit_code_generation(const struct op_jit_code *code, uint64_t address, uint64_t time)
{
	const struct op_jit_bucket *bucket = op_map_get(&code->buckets, address >> BUCKET_SHIFT);
	const struct op_jit_function *later = NULL;
	int candidates = 0;
	uint16_t generation = 0;

	for (size_t i = bucket ? bucket->functions.n : 0; i--;) {
		const struct op_jit_function *f = &code->functions.v[bucket->functions.v[i]];

		if (!overlap(f, address, 1))
			continue;
		if (time < f->since && f->since - time > f->uncertain_ms * OP_NS_PER_MS) {
			later = f;
			continue;
		}
		generation = f->generation;
		if (candidates++)
			return OP_JIT_AMBIGUOUS;
		if (time >= f->since)
			break;
	}
	if (candidates)
		return generation;
	if (bucket && bucket->min_generation)
		return OP_JIT_AMBIGUOUS;
	/* Code may run before it is listed, so it belongs to the first function ever put there. */
	return later ? later->generation : 0;
}

const struct op_jit_function *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					       uint16_t generation)
{
	const struct op_jit_bucket *bucket = op_map_get(&code->buckets, address >> BUCKET_SHIFT);

	for (size_t i = bucket && generation != OP_JIT_AMBIGUOUS ? bucket->functions.n : 0; i--;) {
		const struct op_jit_function *f = &code->functions.v[bucket->functions.v[i]];

		if (f->generation == generation && overlap(f, address, 1))
			return f;
	}
	return NULL;
}

size_t op_jit_code_bytes(const struct op_jit_code *code)
{
	return code->functions.n * sizeof(struct op_jit_function) + code->bucket_bytes +
	       code->buckets.cap * sizeof(struct op_map_slot);
}

void op_jit_code_deinit(struct op_jit_code *code)
{
	op_map_each(slot, &code->buckets) {
		struct op_jit_bucket *bucket = slot->value;

		op_vec_deinit(&bucket->functions);
		free(bucket);
	}
	op_map_deinit(&code->buckets);
	op_vec_deinit(&code->functions);
	*code = (struct op_jit_code){ 0 };
}
