// SPDX-License-Identifier: GPL-2.0-or-later
/* What all runtimes share, with a reader that is told what to find. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/clock.h"
#include "libop/runtime/set.h"

enum {
	CODE = 0x10000,
	STACK = 0x7000,
	MAX = 8,
	UNNAMED = -1
};

struct told_frame {
	uint32_t host;
	int name; /* a letter */
};

static struct op_runtimes *all;
static struct op_runtime_set *set;
static struct op_unwinder *unwinder;
static struct op_images *images;
static struct op_address_space space;
static struct op_user_frame frames[2 * MAX];
static const struct told_frame *told;
static uint32_t n_native;
static enum op_stack_end native_end;

static bool step(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		 struct op_step_over *over, enum op_stack_end *end)
{
	over->frame =
		(struct op_frame_regs){ .ip = CODE + over->index + 2, .sp = over->frame.sp + 16 };
	*end = over->index + 1 < n_native ? OP_END_NOT_YET : native_end;
	return true;
}

static void place(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	for (uint32_t i = 0; i < sample->n_frames; i++)
		assert_int_equal(sample->sps[i], STACK + 16 * i);
	for (const struct told_frame *f = told; f->name; f++) {
		const char name[] = { (char)f->name, 0 };

		op_runtime_add_frame(
			runtime, f->host,
			f->name == UNNAMED ?
				op_runtime_unknown(OP_LANGUAGE_RUBY) :
				op_runtime_function(runtime, OP_LANGUAGE_RUBY, name, "a.rb", 3),
			7);
	}
}

static const struct op_runtime_reader reader = { .step = step, .place = place };

/* Spells the stack from its leaf: a native frame's index, a function's name, or "?" and "-". */
static enum op_stack_end expect(const char *spelled, uint32_t natives, enum op_stack_end end,
				const struct told_frame *hosted)
{
	struct op_regs regs = { .word_size = 8, .r = { [OP_REG_IP] = CODE, [OP_REG_SP] = STACK } };
	struct op_runtime_stack stack = { .space = &space,
					  .regs = &regs,
					  .copy = &(struct op_stack_copy){ .n_fp_chain = 0 } };
	char text[2 * MAX + 1] = "";
	struct op_function function;
	uint32_t n;

	told = hosted;
	n_native = natives;
	native_end = end;
	end = op_runtime_unwind(set, unwinder, &stack, frames, MAX, &n);
	for (uint32_t i = 0; i < n; i++) {
		if (!frames[i].image || frames[i].image == space.jit) {
			text[i] = (char)(frames[i].image ? '0' + frames[i].offset - CODE : '-');
			continue;
		}
		assert_true(op_image_function(frames[i].image, frames[i].offset, &function));
		assert_int_equal(op_runtime_line(frames[i].offset), function.start ? 7 : 0);
		text[i] = (char)(function.start ? *function.name : '?');
	}
	assert_string_equal(text, spelled);
	return end;
}

#define TOLD(...) ((const struct told_frame[]){ __VA_ARGS__, { 0 } })

static void frames_are_the_callers_of_their_hosts(void **state)
{
	assert_int_equal(
		expect("0ab12c3", 4, OP_END_COMPLETE, TOLD({ 0, 'a' }, { 0, 'b' }, { 2, 'c' })),
		OP_END_COMPLETE);
	expect("01?", 2, OP_END_COMPLETE, TOLD({ 1, UNNAMED }));
	expect("01", 2, OP_END_COMPLETE, TOLD({ .name = 0 }));
	assert_int_equal(op_runtimes_stats(all)->n[OP_STAT_RUNTIME_STACKS], 2);
	assert_int_equal(op_runtimes_stats(all)->n[OP_STAT_RUNTIME_UNKNOWN], 1);
}

static void only_a_truncated_stack_has_an_unseen_host(void **state)
{
	const struct told_frame *hosted =
		TOLD({ 1, 'a' }, { OP_HOST_UNSEEN, 'b' }, { OP_HOST_UNSEEN, 'c' });

	assert_int_equal(expect("01a-bc", 2, OP_END_COPY, hosted), OP_END_COPY);
	expect("01a", 2, OP_END_COMPLETE, hosted);
}

static void too_many_frames_cut_the_callers_too(void **state)
{
	assert_int_equal(expect("0abcd1efg", 4, OP_END_COMPLETE,
				TOLD({ 0, 'a' }, { 0, 'b' }, { 0, 'c' }, { 0, 'd' }, { 1, 'e' },
				     { 1, 'f' }, { 1, 'g' }, { 1, 'h' }, { 3, 'i' })),
			 OP_END_DEPTH);
	assert_int_equal(expect("01234567-abcdefg", MAX, OP_END_COPY,
				TOLD({ OP_HOST_UNSEEN, 'a' }, { OP_HOST_UNSEEN, 'b' },
				     { OP_HOST_UNSEEN, 'c' }, { OP_HOST_UNSEEN, 'd' },
				     { OP_HOST_UNSEEN, 'e' }, { OP_HOST_UNSEEN, 'f' },
				     { OP_HOST_UNSEEN, 'g' }, { OP_HOST_UNSEEN, 'h' })),
			 OP_END_DEPTH);
}

static void a_memo_in_use_outlasts_the_others(void **state)
{
	struct op_runtime *runtime = &set->members[0].runtime;

	*(int *)op_memo_add(runtime, 1, 1, sizeof(int)) = 42;
	assert_null(op_memo_find(runtime, 1, 2));
	for (uint64_t i = 2; i < 40; i++) {
		assert_non_null(op_memo_add(runtime, i, 0, OP_MEMO_SIZE_MAX));
		op_memos_trim(&all->memos);
		assert_int_equal(*(int *)op_memo_find(runtime, 1, 1), 42);
	}
	assert_null(op_memo_find(runtime, 2, 0));
	assert_non_null(op_memo_find(runtime, 39, 0));
}

static void names_start_afresh_with_the_memos_and_old_ones_stay_right(void **state)
{
	struct op_runtime *runtime = &set->members[0].runtime;
	char name[OP_RUNTIME_NAME_MAX];
	struct op_function function;

	expect("0a", 1, OP_END_COMPLETE, TOLD({ 0, 'a' }));

	struct op_user_frame old = { .image = op_image_get(frames[1].image),
				     .offset = frames[1].offset };

	assert_non_null(op_memo_add(runtime, 1, 1, 1));
	for (int i = 0; i < 10000; i++) {
		snprintf(name, sizeof(name), "%1000d", i);
		op_runtime_function(runtime, OP_LANGUAGE_PHP, name, "", 0);
	}
	expect("0b", 1, OP_END_COMPLETE, TOLD({ 0, 'b' }));
	assert_null(op_memo_find(runtime, 1, 1));
	assert_ptr_not_equal(frames[1].image, old.image);
	assert_true(op_image_function(old.image, old.offset, &function));
	assert_string_equal(function.name, "a");
	op_image_put(old.image);
}

static uint32_t n_words_placed;

static void no_steps(struct op_runtime *runtime, struct op_recipe *recipe)
{
}

static void count_words(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	n_words_placed = sample->n_words;
}

static uint32_t words_after_a_move(bool needs_no_registers, uint64_t ip)
{
	const struct op_runtime_reader follower = { .needs_no_registers = needs_no_registers,
						    .recipe = no_steps,
						    .step = step,
						    .place = count_words };
	struct op_runtime_file file = { .references = 1, .reader = &follower };
	struct op_regs regs = { .word_size = 8, .r = { [OP_REG_IP] = ip } };
	struct op_runtime_set *other = NULL;
	uint32_t n;

	n_native = 1;
	native_end = OP_END_COMPLETE;
	op_runtime_set_add(all, &other, (uint32_t)getpid(), &file, space.jit, 0);
	op_runtime_unwind(
		other, unwinder,
		&(struct op_runtime_stack){ .space = &space,
					    .regs = &regs,
					    .copy = &(struct op_stack_copy){ .n_fp_chain = 0 },
					    .words = (const uint64_t[]){ other->recipe.tag, 1 },
					    .n_words = 2,
					    .words_are_late = true,
					    .thread_has_moved = true },
		frames, MAX, &n);
	op_runtime_set_destroy(other);
	return n_words_placed;
}

static void later_frames_stand_in_only_within_the_interpreter(void **state)
{
	assert_int_equal(words_after_a_move(true, CODE), 1);
	assert_int_equal(words_after_a_move(true, 3 * (uint64_t)CODE), 0);
	assert_int_equal(words_after_a_move(false, CODE), 0);
}

static uint32_t read_word(struct op_remote *memory, const uint32_t *at, uint64_t time)
{
	op_remote_begin(memory, (uint32_t)getpid(), time);
	return op_remote_u32(memory, (uintptr_t)at);
}

static void a_page_serves_only_the_samples_before_its_reading(void **state)
{
	static _Atomic uint32_t word = 1;
	uint64_t before = op_clock_ns(CLOCK_MONOTONIC);

	assert_int_equal(read_word(set->memory, (uint32_t *)&word, before), 1);
	word = 2;
	assert_int_equal(read_word(set->memory, (uint32_t *)&word, before), 1);
	assert_int_equal(read_word(set->memory, (uint32_t *)&word, op_clock_ns(CLOCK_MONOTONIC)),
			 2);
	assert_false(op_remote_read(set->memory, 4096, &before, 1));
	assert_false(op_remote_is_gone(set->memory));
}

static _Atomic uint32_t has_started;

static bool attach_once_started(struct op_runtime *runtime)
{
	return op_remote_u32(runtime->memory, (uintptr_t)&has_started);
}

static void samples_in_a_backlog_see_a_runtime_that_has_started_since(void **state)
{
	const struct op_runtime_reader late = { .attach = attach_once_started };
	struct op_runtime_file file = { .references = 1, .reader = &late };
	struct op_runtime_set *other = NULL;

	op_runtime_set_add(all, &other, (uint32_t)getpid(), &file, space.jit, 0);
	assert_false(other->members[0].is_attached);

	uint64_t sampled_at = op_clock_ns(CLOCK_MONOTONIC);

	/* This leaves a page that is newer than the sample, and older than the start. */
	assert_int_equal(read_word(other->memory, (uint32_t *)&has_started, sampled_at), 0);
	has_started = 1;
	op_runtime_set_attach(other, sampled_at);
	assert_true(other->members[0].is_attached);
	op_runtime_set_destroy(other);
}

static int set_up(void **state)
{
	struct op_runtime_file *file = calloc(1, sizeof(*file));
	uint32_t pid = (uint32_t)getpid();

	assert_non_null(file);
	file->references = 1;
	file->reader = &reader;
	assert_null(op_runtimes_create(&(struct op_runtimes_config){ 0 }, &all));
	assert_null(op_unwinder_create(&unwinder));
	assert_null(op_images_create(NULL, &images));
	assert_null(op_images_jit(images, pid, pid, &space.jit));
	assert_null(op_address_space_map(&space, &(struct op_mapping){ .start = CODE,
								       .end = 2 * CODE,
								       .offset = CODE,
								       .image = space.jit }));
	op_runtime_set_add(all, &set, pid, file, space.jit, 0);
	op_runtime_file_put(file);
	return !set;
}

static int tear_down(void **state)
{
	op_runtime_set_destroy(op_take(set));
	op_runtimes_destroy(all);
	op_address_space_deinit(&space);
	op_image_put(op_take(space.jit));
	op_unwinder_destroy(unwinder);
	op_images_destroy(images);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(frames_are_the_callers_of_their_hosts),
		TEST(only_a_truncated_stack_has_an_unseen_host),
		TEST(too_many_frames_cut_the_callers_too),
		TEST(a_memo_in_use_outlasts_the_others),
		TEST(names_start_afresh_with_the_memos_and_old_ones_stay_right),
		TEST(later_frames_stand_in_only_within_the_interpreter),
		TEST(a_page_serves_only_the_samples_before_its_reading),
		TEST(samples_in_a_backlog_see_a_runtime_that_has_started_since),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
