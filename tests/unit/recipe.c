// SPDX-License-Identifier: GPL-2.0-or-later
/* The machine that follows recipes, the table of who has which, and their words in an entry. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/source/entry.h"
#include "module/recipe.h"
#include "module/recipe_table.h"
#include "tests/unit/made_recipe.h"

static uint64_t arena[4096];
static struct made_memory memory = { .address = 1 << 20, .words = arena, .size = sizeof(arena) };
static struct op_recipe_run run;
static __u64 words[OP_RECIPE_WORDS_MAX];
static uint32_t n_reads;
static struct op_recipe_table table;

/* A failed read leaves garbage, as the kernel's does. */
static long read_block(void *context, void *to, __u64 address)
{
	bool is_inside = address - memory.address < memory.size;

	n_reads++;
	assert_int_equal(address % OP_RECIPE_BLOCK, 0);
	memset(to, 0x5a, OP_RECIPE_BLOCK);
	if (is_inside)
		memcpy(to, (char *)arena + (address - memory.address), OP_RECIPE_BLOCK);
	return !is_inside;
}

static void follow(const struct op_recipe *recipe, uint32_t words_max)
{
	n_reads = 0;
	op_recipe_start(&run, recipe, words);
	run.words_max = words_max;
	op_recipe_finish(&run, recipe, words, read_block, NULL);
}

/* Makes @n frames side by side, whose values count from 1. */
static struct op_recipe make_chain(uint32_t n, uint64_t last_caller)
{
	for (size_t i = 0; i < n; i++) {
		arena[2 * i] = i + 1 < n ? memory.address + 16 * (i + 1) : last_caller;
		arena[2 * i + 1] = i + 1;
	}
	return chain_recipe(77, (const void *)memory.address);
}

static void a_chain_is_put_out_with_one_read_for_each_block(void **state)
{
	const struct op_recipe recipe = make_chain(64, 0);

	follow(&recipe, OP_RECIPE_WORDS_MAX);
	assert_int_equal(run.n_words, 65);
	assert_int_equal(words[0], 77);
	for (int i = 1; i <= 64; i++)
		assert_int_equal(words[i], i);
	assert_int_equal(n_reads, 64 * 16 / OP_RECIPE_BLOCK);
}

static void a_null_or_unaligned_load_faults_without_a_read(void **state)
{
	for (uint64_t first = 0; first <= memory.address + 4; first += memory.address + 4) {
		const struct op_recipe recipe = chain_recipe(1, (const void *)first);

		follow(&recipe, OP_RECIPE_WORDS_MAX);
		assert_int_equal(run.n_words, 2);
		assert_int_equal(words[1], MADE_FAULT);
		assert_int_equal(n_reads, 0);
	}
}

static void a_cycle_ends_when_the_words_have_no_more_room(void **state)
{
	const struct op_recipe recipe = make_chain(3, memory.address);

	words[10] = 0;
	follow(&recipe, 10);
	assert_int_equal(run.n_words, 10);
	assert_int_equal(words[10], 0);
	follow(&recipe, OP_RECIPE_WORDS_MAX);
	assert_int_equal(run.n_words, OP_RECIPE_WORDS_MAX);
}

static void endless_reads_run_out_of_fuel(void **state)
{
	struct op_recipe recipe = {
		.constants = { memory.address },
		.steps = {
			STEP(LOAD8, .a = OP_R_FP, .b = OP_R_CONSTANT),
			STEP(LOAD8, .a = OP_R_FP, .b = OP_R_CONSTANT,
			     .k = OP_RECIPE_CACHED * OP_RECIPE_BLOCK),
			STEP(IF_EQUAL, .to = 0),
		},
	};

	follow(&recipe, OP_RECIPE_WORDS_MAX);
	assert_in_range(n_reads, 5000, OP_RECIPE_FUEL_MAX / OP_RECIPE_READ_FUEL);
	recipe.constants[0] += memory.size;
	follow(&recipe, OP_RECIPE_WORDS_MAX);
	assert_in_range(n_reads, 100, OP_RECIPE_FUEL_MAX / OP_RECIPE_FAULT_FUEL);
}

static void random_recipes_do_what_the_model_does(void **state)
{
	static uint64_t expected[OP_RECIPE_WORDS_MAX];
	uint32_t n_whole = 0, n_words = 0;

	srand48(1);
	scramble_memory(&memory);
	for (int i = 0; i < 3000; i++) {
		const struct op_recipe recipe = random_recipe(i, &memory);
		uint32_t n = model_follow(&recipe, &memory, expected);

		follow(&recipe, OP_RECIPE_WORDS_MAX);
		assert_in_range(run.n_words, run.fuel > 0 ? n : 1, n);
		assert_memory_equal(words, expected, run.n_words * sizeof(*words));
		n_whole += run.fuel > 0;
		n_words += run.n_words;
	}
	assert_in_range(n_whole, 2000, 3000);
	assert_in_range(n_words, 100000, UINT32_MAX);
}

/* Takes samples @period ns apart, at @cost ns for a unit of fuel. Returns the time spent on them. */
static uint64_t simulate(struct op_recipe_budget *budget, __u64 *now, uint64_t period,
			 uint64_t cost, int64_t wanted, int n)
{
	uint64_t total = 0;

	while (n--) {
		int64_t fuel = op_recipe_grant(budget, *now, 0);
		uint64_t spent = cost * (uint64_t)op_min(fuel, wanted);

		op_recipe_charge(budget, *now + spent);
		*now += op_max(period, spent);
		total += spent;
	}
	return total;
}

static void endless_runs_get_their_share_and_short_ones_still_finish(void **state)
{
	for (uint64_t period = 10000; period <= 1000000; period *= 10) {
		for (uint64_t cost = 3; cost < 100; cost *= 4) {
			struct op_recipe_budget budget = { 0 };
			__u64 now = 1;
			uint64_t spent = simulate(&budget, &now, period, cost, INT64_MAX, 10000);
			int64_t little = (int64_t)(period / OP_RECIPE_SHARE / cost / 2);

			assert_in_range(spent, now / OP_RECIPE_SHARE * 9 / 10,
					now / OP_RECIPE_SHARE + OP_RECIPE_DEBT_MAX);
			assert_int_equal(simulate(&budget, &now, period, cost, little, 1),
					 (uint64_t)little * cost);
			now += (__u64)OP_RECIPE_DEBT_MAX * OP_RECIPE_SHARE;
			assert_int_equal(op_recipe_grant(&budget, now, 0), OP_RECIPE_FUEL_MAX);
		}
	}
}

static void a_run_ends_before_the_next_tick_of_its_timer(void **state)
{
	struct op_recipe_budget budget = { 0 };

	assert_int_equal(op_recipe_grant(&budget, 1, 50000), 50000 / OP_RECIPE_NS_PER_FUEL);
	assert_int_equal(op_recipe_grant(&budget, 2, 10000000), OP_RECIPE_FUEL_MAX);
}

static void one_run_that_was_held_up_leaves_fuel_for_the_next(void **state)
{
	struct op_recipe_budget budget = { 0 };

	op_recipe_grant(&budget, 1000, 0);
	op_recipe_charge(&budget, 5000000000);
	budget.as_of = 5000000000;
	assert_int_equal(op_recipe_grant(&budget, 5000000000, 0), OP_RECIPE_FUEL_MAX / 2);
}

static void words_always_fit_and_long_ones_leave_a_quarter_free(void **state)
{
	const uint64_t size = 256 << 10;

	assert_int_equal(op_recipe_room(size, 0), OP_RECIPE_WORDS_MAX);
	assert_int_equal(op_recipe_room(size, size / 8 * 7), OP_RECIPE_WORDS_FEW);
	for (uint64_t used = 0; used < size + 4096; used += 8) {
		uint64_t n = op_recipe_room(size, used);

		assert_true(!n || (n >= OP_RECIPE_WORDS_FEW && used + n * 8 <= size));
		assert_true(n <= OP_RECIPE_WORDS_FEW || used + n * 8 <= size / 4 * 3);
	}
}

static uint64_t tag_of(uint32_t tgid)
{
	const struct op_recipe *recipe = op_recipe_table_find(&table, tgid);

	return recipe ? recipe->tag : 0;
}

static bool set_tag(uint32_t tgid, uint64_t tag)
{
	return op_recipe_table_set(&table, tgid, &(struct op_recipe){ .tag = tag });
}

static int empty_table(void **state)
{
	memset(&table, 0, sizeof(table));
	return 0;
}

/* These fill their buckets exactly, and reach the largest ID that there can be. */
static uint32_t crowded_id(uint32_t i)
{
	return (4 << 20) - 1 - i / OP_RECIPE_WAYS - i % OP_RECIPE_WAYS * 64 * OP_RECIPE_BUCKETS;
}

static void the_table_follows_forks_and_exits_and_reuses_slots(void **state)
{
	static uint64_t tags[1000];

	srand48(2);
	for (uint64_t round = 1; round <= 12 * OP_RECIPES_MAX; round++) {
		uint32_t a = lrand48() % OP_ARRAY_SIZE(tags), b = lrand48() % OP_ARRAY_SIZE(tags);

		if (round % 4 == 0) {
			op_recipe_table_forget(&table, crowded_id(a));
			tags[a] = 0;
		} else if (round % 4 == 1) {
			assert_true(set_tag(crowded_id(a), tags[a] = round));
		} else {
			op_recipe_table_inherit(&table, crowded_id(b), crowded_id(a));
			tags[a] = tags[b];
		}
		for (uint32_t i = 0; round % 101 == 0 && i < OP_ARRAY_SIZE(tags); i++)
			assert_int_equal(tag_of(crowded_id(i)), tags[i]);
	}
}

static void a_full_table_refuses_new_recipes_but_shares_its_own(void **state)
{
	const struct op_recipe other = { .tag = 5, .steps = { STEP(PUT, .a = 1) } };

	for (uint32_t tgid = 1; tgid <= 10 * OP_RECIPES_MAX; tgid++)
		assert_true(set_tag(tgid, 1 + tgid % OP_RECIPES_MAX));
	assert_false(op_recipe_table_set(&table, 9, &other));
	assert_null(op_recipe_table_find(&table, 9));
	for (uint32_t tgid = 9; tgid <= 10 * OP_RECIPES_MAX; tgid += OP_RECIPES_MAX)
		op_recipe_table_forget(&table, tgid);
	assert_true(op_recipe_table_set(&table, 9, &other));
	assert_memory_equal(op_recipe_table_find(&table, 9), &other, sizeof(other));
}

static void a_full_bucket_and_the_id_0_are_refused(void **state)
{
	for (uint32_t i = 1; i <= OP_RECIPE_WAYS + 1; i++)
		assert_int_equal(set_tag(1 + i * OP_RECIPE_BUCKETS, i), i <= OP_RECIPE_WAYS);
	for (uint32_t i = 1; i <= OP_RECIPE_WAYS + 1; i++)
		assert_int_equal(tag_of(1 + i * OP_RECIPE_BUCKETS), i % (OP_RECIPE_WAYS + 1));
	op_recipe_table_inherit(&table, 1 + OP_RECIPE_BUCKETS, 0);
	assert_null(op_recipe_table_find(&table, 0));
}

static void words_follow_the_stack_of_an_entry(void **state)
{
	static const struct op_entry_events events;
	struct {
		struct op_entry head;
		uint64_t regs[OP_ENTRY_N_REGS], stack[2], words[5];
	} entry = {
		.head = { .size = sizeof(entry),
			  .type = OP_ENTRY_SAMPLE,
			  .flags = OP_ENTRY_REGS,
			  .stack_size = 11,
			  .n_words = 5 },
	};
	struct op_record record;
	size_t used;

	assert_true(op_entry_parse(&entry, sizeof(entry), &events, &record, &used));
	assert_ptr_equal(record.sample.words, entry.words);
	assert_int_equal(record.sample.n_words, 5);
	entry.head.n_words++;
	assert_true(op_entry_parse(&entry, sizeof(entry), &events, &record, &used));
	assert_int_equal(record.type, OP_RECORD_LOST);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_is_put_out_with_one_read_for_each_block),
		cmocka_unit_test(a_null_or_unaligned_load_faults_without_a_read),
		cmocka_unit_test(a_cycle_ends_when_the_words_have_no_more_room),
		cmocka_unit_test(endless_reads_run_out_of_fuel),
		cmocka_unit_test(random_recipes_do_what_the_model_does),
		cmocka_unit_test(endless_runs_get_their_share_and_short_ones_still_finish),
		cmocka_unit_test(a_run_ends_before_the_next_tick_of_its_timer),
		cmocka_unit_test(one_run_that_was_held_up_leaves_fuel_for_the_next),
		cmocka_unit_test(words_always_fit_and_long_ones_leave_a_quarter_free),
		cmocka_unit_test_setup(the_table_follows_forks_and_exits_and_reuses_slots,
				       empty_table),
		cmocka_unit_test_setup(a_full_table_refuses_new_recipes_but_shares_its_own,
				       empty_table),
		cmocka_unit_test_setup(a_full_bucket_and_the_id_0_are_refused, empty_table),
		cmocka_unit_test(words_follow_the_stack_of_an_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
