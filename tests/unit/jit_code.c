// SPDX-License-Identifier: GPL-2.0-or-later
/* The index of generated functions, against a plain list of all that was ever listed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/jit/names.h"

#define CODE 0x7000000

enum {
	LISTINGS = 3000,
	SPAN = 12 * 4096,
	STEP_NS = 1000,
};

struct listing {
	uint64_t start, size, time;
};

/* A function as a session would store it. */
struct stored {
	size_t listing;
	uint16_t generation;
};

struct runtime {
	struct op_jit_names names;
	OP_VEC(struct stored) stored;
};

struct score {
	size_t asked, named;
};

static struct listing listings[LISTINGS];

static void start_runtime(struct runtime *r)
{
	*r = (struct runtime){ 0 };
	op_jit_names_init(&r->names, 0);
	r->names.map.fd = op_memory_file("", 0);
}

static void end_runtime(struct runtime *r)
{
	op_jit_names_drop(&r->names);
	op_vec_deinit(&r->stored);
}

static uint64_t append(struct runtime *r, const char *line)
{
	uint64_t size = (uint64_t)lseek(r->names.map.fd, 0, SEEK_END);

	assert_true(op_write_all(r->names.map.fd, line, strlen(line)));
	return size + strlen(line);
}

static void list(struct runtime *r, size_t index)
{
	const struct listing *l = &listings[index];
	uint64_t size = append(r, op_short_path("%llx %llx %zu\n", (unsigned long long)l->start,
						(unsigned long long)l->size, index));

	assert_null(op_jit_names_read(
		&r->names,
		(struct op_jit_reading){ .size = size, .written = l->time, .now = l->time },
		l->time));
}

static int listing_at(size_t n, uint64_t address, uint64_t time)
{
	while (n--)
		if (listings[n].time <= time && address - listings[n].start < listings[n].size)
			return (int)n;
	return -1;
}

/* Returns the listing that is named, or -1. No two that overlap may share a generation. */
static int look_up(struct runtime *r, uint64_t address, uint64_t time)
{
	op_auto_buffer struct op_buffer name = { 0 };
	uint16_t generation = op_jit_names_generation(&r->names, address, time);
	const struct op_jit_function *f = op_jit_code_find(&r->names.code, address, generation);

	if (!f) {
		op_vec_each(s, &r->stored)
			assert_false(s->generation == generation &&
				     address - listings[s->listing].start <
					     listings[s->listing].size);
		return -1;
	}
	assert_true(op_jit_file_name(op_jit_names_file(&r->names, f), f, &name));

	size_t index = strtoul(name.data, NULL, 10);

	op_vec_each(s, &r->stored) {
		const struct listing *l = &listings[s->listing];

		if (s->generation == generation && l->start < f->start + f->size &&
		    f->start < l->start + l->size)
			assert_int_equal(s->listing, index);
	}
	assert_null(op_vec_push(&r->stored, (struct stored){ index, generation }));
	return (int)index;
}

static void check(struct runtime *r, uint64_t address, uint64_t time, int expected,
		  struct score *score)
{
	int found = look_up(r, address, time);

	if (expected < 0)
		return;
	score->asked++;
	score->named += found >= 0;
	if (found >= 0)
		assert_int_equal(found, expected);
}

static void run_seed(unsigned int seed)
{
	struct score present = { 0 }, past = { 0 }, inherited = { 0 };
	struct runtime parent, child;
	size_t fork_at = LISTINGS / 10 + seed * 97;
	bool evicts = seed % 2;

	srandom(seed);
	start_runtime(&parent);
	start_runtime(&child);
	op_jit_names_inherit(&child.names, &parent.names, OP_NS_PER_S * fork_at + STEP_NS);
	for (size_t i = 0; i < LISTINGS; i++) {
		uint64_t address = CODE + random() % SPAN, time = OP_NS_PER_S * i + STEP_NS;
		uint64_t earlier = OP_NS_PER_S * (random() % (i + 1)) + STEP_NS;

		listings[i] = (struct listing){ .start = CODE + random() % SPAN,
						.size = 1 + random() % (i % 50 ? 300 : 9000),
						.time = time };
		list(&parent, i);
		/* The share of time for reading again is not under test. */
		parent.names.recalls = (struct op_ration){ 0 };
		if (evicts && i % 200 == 199)
			assert_null(op_jit_code_shrink(&parent.names.code, random() % 30000));
		if (i % 3)
			continue;
		check(&parent, address, time + OP_NS_PER_S / 2, listing_at(i + 1, address, time),
		      &present);
		check(&parent, address, earlier, listing_at(i + 1, address, earlier), &past);
		if (i <= fork_at)
			continue;

		int at_fork = listing_at(fork_at + 1, address, time);
		bool intact = !evicts && at_fork == listing_at(i + 1, address, time);

		check(&child, address, time, at_fork, intact ? &present : &inherited);
	}
	/* What is still there must be named; what has been replaced since may be forgotten. */
	assert_true(present.asked > 0);
	assert_int_equal(present.named, present.asked);
	assert_true(past.named > 0);
	assert_true(inherited.named > 0);
	end_runtime(&child);
	end_runtime(&parent);
}

static void a_look_up_gives_the_right_function_or_none(void **state)
{
	for (unsigned int seed = 0; seed < 8; seed++)
		run_seed(seed);
}

static void memory_follows_what_is_live(void **state)
{
	op_cleanup(op_jit_code_deinit) struct op_jit_code code = { 0 };

	for (uint32_t i = 0; i < 200000; i++) {
		code.needed_from = i;
		assert_null(op_jit_code_add(&code,
					    (struct op_jit_function){ .start = CODE + i % 100 * 64,
								      .size = 64,
								      .name_hash = i,
								      .earliest = i,
								      .since = i }));
	}
	assert_in_range(op_jit_code_bytes(&code), 100 * sizeof(struct op_jit_function), 32 << 10);
}

/* Three functions follow each other at one address within one reading. */
static void marks_date_each_line(void **state)
{
	static const char *const lines[] = { "7000000 10 0\n7000100 10 3\n",
					     "7000000 10 1\n7000200 10 3\n",
					     "7000000 10 2\n7000300 10 3\n" };
	struct op_jit_mark marks[3];
	struct runtime r;

	start_runtime(&r);
	for (uint64_t i = 0; i < 3; i++) {
		uint64_t time = (1000 + 400 * i) * OP_NS_PER_MS;

		marks[i] = (struct op_jit_mark){ .from = i ? marks[i - 1].size : 0,
						 .size = append(&r, lines[i]),
						 .after = time - 5 * OP_NS_PER_MS,
						 .written = time,
						 .by = time + 5 * OP_NS_PER_MS };
	}
	assert_null(op_jit_names_read(&r.names,
				      (struct op_jit_reading){ .size = marks[2].size,
							       .written = marks[2].written,
							       .now = 2 * OP_NS_PER_S,
							       .marks = marks,
							       .n_marks = 3 },
				      0));
	assert_int_equal(look_up(&r, CODE, 1394 * OP_NS_PER_MS), 0);
	assert_int_equal(look_up(&r, CODE, 1400 * OP_NS_PER_MS), -1);
	assert_int_equal(look_up(&r, CODE, 1405 * OP_NS_PER_MS), 1);
	assert_int_equal(look_up(&r, CODE, 1794 * OP_NS_PER_MS), 1);
	assert_int_equal(look_up(&r, CODE, 1805 * OP_NS_PER_MS), 2);
	end_runtime(&r);
}

static void a_costly_map_is_read_in_steps_and_names_nothing_until_the_end(void **state)
{
	struct op_jit_reading reading = { .now = OP_NS_PER_S };
	struct runtime r;

	start_runtime(&r);
	append(&r, "7000000 10 0\n");
	reading.size = append(&r, "7000000 10 1\n");
	r.names.read_until = 3600 * OP_NS_PER_S;
	assert_null(op_jit_names_read(&r.names, reading, 0));
	assert_true(op_jit_names_behind(&r.names));
	assert_int_equal(op_jit_names_generation(&r.names, CODE, reading.now), OP_JIT_AMBIGUOUS);
	reading.now = r.names.read_until;
	assert_null(op_jit_names_read(&r.names, reading, 0));
	assert_int_equal(look_up(&r, CODE, reading.now), 1);
	end_runtime(&r);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(marks_date_each_line),
		cmocka_unit_test(a_costly_map_is_read_in_steps_and_names_nothing_until_the_end),
		cmocka_unit_test(memory_follows_what_is_live),
		cmocka_unit_test(a_look_up_gives_the_right_function_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
