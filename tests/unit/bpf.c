// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts of the BPF source that need no kernel. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/source/bpf/lane.h"
#include "daemon/source/bpf/probe_words.h"
#include "daemon/source/bpf/sizes.h"
#include "daemon/source/bpf/stalls.h"
#include "libop/bpf/kernel_types.h"
#include "libop/bpf/object.h"
#include "module/subsample.h"

static bool is_safe(const char *release, const char *version)
{
	struct utsname system = { 0 };

	snprintf(system.release, sizeof(system.release), "%s", release);
	snprintf(system.version, sizeof(system.version), "%s", version);
	return !op_failed(op_bpf_check_user_reads(&system));
}

static void kernels_that_can_hang_are_refused(void **state)
{
	assert_true(is_safe("5.15.0-91-generic", "#101-Ubuntu SMP"));
	assert_false(is_safe("5.19.0-50-generic", "#50-Ubuntu SMP"));
	assert_false(is_safe("6.1.38-59.109.amzn2023.x86_64", "#1 SMP"));
	assert_true(is_safe("6.1.300", "#1 SMP"));
	assert_false(is_safe("6.2.0-39-generic", "#40-Ubuntu SMP"));
	assert_true(is_safe("6.5", "#1"));
	assert_false(is_safe("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1"));
	assert_true(is_safe("6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1"));
}

static void brief_stalls_are_apart_and_long_ones_lost(void **state)
{
	struct op_stall_allowance allowance = { 0 };
	struct op_stats stats = { .n[OP_STAT_HELD_UP] = 15 };

	op_stalls_judge(&allowance, OP_NS_PER_MS, &stats);
	assert_int_equal(op_stats_lost(&stats), 0);
	op_stalls_judge(&allowance, OP_NS_PER_MS, &stats);
	assert_int_equal(op_stats_lost(&stats), 15);
	assert_int_equal(stats.n[OP_STAT_HELD_UP], 0);

	/* However they come, few go uncounted among the lost. */
	uint64_t apart = 0;

	for (int pass = 0; pass < 1000; pass++) {
		for (int sample = 0; sample < 100; sample++)
			op_stalls_earn(&allowance, OP_NS_PER_MS);
		stats = (struct op_stats){ .n[OP_STAT_HELD_UP] = pass % 8 == 0 };
		op_stalls_judge(&allowance, OP_NS_PER_MS, &stats);
		apart += stats.n[OP_STAT_HELD_UP];
	}
	assert_in_range(apart, 120, 125);
	stats = (struct op_stats){ .n[OP_STAT_HELD_UP] = 21 };
	op_stalls_judge(&allowance, OP_NS_PER_MS, &stats);
	assert_int_equal(op_stats_lost(&stats), 21);
}

static void an_entry_that_runs_past_the_end_is_read_whole(void **state)
{
	enum {
		SIZE = 4096,
		SLACK = 1024,
		START = 3 * SIZE - OP_SLOT_SIZE,
		LENGTH = 5 * OP_SLOT_SIZE
	};
	static _Alignas(struct op_bpf_ring)
		uint8_t memory[sizeof(struct op_bpf_ring) + SIZE + SLACK];
	struct op_bpf_ring *ring = (void *)memory;
	struct op_bpf_lane lane = { .ring = ring, .size = SIZE, .slack = SLACK, .tail = START };
	const struct op_bpf_decoder decoder = { .scheduler_start = 100, .scheduler_end = 200 };
	const uint64_t chain[] = { 900, 50, 150, 120, 700 };
	struct op_entry *first = (void *)(ring->data + START % SIZE);
	struct op_stats stats = { 0 };

	*first = (struct op_entry){ .size = LENGTH, .type = OP_ENTRY_SWITCH_OUT, .n_kernel = 5 };
	memcpy(first + 1, chain, sizeof(chain));
	*(struct op_entry *)(ring->data + (START + LENGTH) % SIZE) =
		(struct op_entry){ .size = OP_SLOT_SIZE, .type = OP_ENTRY_SWITCH_IN, .pid = 7 };
	ring->head = START + LENGTH + OP_SLOT_SIZE;
	ring->missed = 5;
	ring->held_up = 2;
	op_bpf_lane_fill(&lane, &stats);
	op_bpf_lane_fill(&lane, &stats);
	assert_int_equal(stats.n[OP_STAT_LOST_OTHER], 3);

	const struct op_sample_record *sample = &op_bpf_lane_peek(&lane, &decoder)->sample;

	assert_int_equal(sample->ip, 150);
	assert_int_equal(sample->n_kernel, 3);
	assert_int_equal(sample->kernel_chain[2], 700);
	op_bpf_lane_pop(&lane);
	assert_int_equal(op_bpf_lane_peek(&lane, &decoder)->tid, 7);
	op_bpf_lane_pop(&lane);
	assert_null(op_bpf_lane_peek(&lane, &decoder));
	assert_int_equal(ring->tail, ring->head);
}

/* Writes an entry whose one word is its time, or which has none. */
static void add_words(struct op_probe_words *words, uint32_t tid, uint64_t time, uint16_t n)
{
	struct op_entry *entry = (void *)(words->ring->data + words->ring->head % words->size);

	*entry = (struct op_entry){
		.size = (1 + n) * OP_SLOT_SIZE, .time = time, .pid = tid, .n_words = n
	};
	if (n)
		memcpy(entry + 1, &time, sizeof(time));
	words->ring->head += entry->size;
}

static uint64_t word_of_hit(struct op_probe_words *words, uint32_t tid, uint64_t time)
{
	const struct op_record hit = { .type = OP_RECORD_PROBE, .tid = tid, .time = time };
	const struct op_record *joined = op_probe_words_join(words, &hit);
	uint64_t word = joined->sample.n_words ? *joined->sample.words : 0;
	uint64_t tail = words->ring->tail;

	/* A hit can stay in hand from one pass to the next. */
	op_probe_words_release(words, time);
	assert_ptr_equal(op_probe_words_join(words, &hit), joined);
	assert_true(!word || words->ring->tail == tail);
	op_probe_words_pop(words);
	return word;
}

static void a_hit_gets_its_own_words_or_none(void **state)
{
	static _Alignas(struct op_bpf_ring) uint8_t memory[sizeof(struct op_bpf_ring) + 4096];
	struct op_probe_words words = { .ring = (void *)memory, .size = 2048 };
	const uint64_t t = OP_NS_PER_S;

	add_words(&words, 7, t + 10, 1); /* its hit is lost */
	add_words(&words, 7, t + 20, 1);
	add_words(&words, 8, t + 30, 1);
	add_words(&words, 7, t + 40, 1); /* lost too, and the ring then overflows */
	add_words(&words, 7, t + 50, 0);
	add_words(&words, 7, t + 70, 1);
	assert_int_equal(word_of_hit(&words, 7, t + 21), t + 20);
	assert_int_equal(word_of_hit(&words, 7, t + 22), 0);
	assert_int_equal(word_of_hit(&words, 7, t + 31), 0);
	assert_int_equal(word_of_hit(&words, 7, t + 61), 0);
	op_probe_words_release(&words, t + 80);
	assert_int_not_equal(words.ring->tail, words.ring->head);
	op_probe_words_release(&words, 2 * t);
	assert_int_equal(words.ring->tail, words.ring->head);
}

static void rings_always_hold_several_of_the_largest_stacks(void **state)
{
	struct op_event timer = { .kind = OP_EVENT_TIMER, .period = OP_NS_PER_S / 25000 };
	struct op_settings settings = { .stack_size = 512 << 10 };
	const struct op_source_config config = { .settings = &settings,
						 .events = &timer,
						 .n_events = 1 };
	struct op_bpf_constants constants = { .chain_max = OP_BPF_CHAIN_MAX };

	op_bpf_choose_sizes(&constants, &config, 1);
	while (op_bpf_shrink_rings(&constants))
		;
	assert_int_equal(constants.ring_size[OP_BPF_SAMPLES], 2 << 20);
	assert_int_equal(constants.stack_size, 512 << 10);
	settings.buffer_size = 2048;
	op_bpf_choose_sizes(&constants, &config, 1);
	assert_int_equal(constants.ring_size[OP_BPF_SAMPLES], 128 << 10);
	assert_int_equal(constants.stack_size, 32 << 10);
}

/* Before Linux 5.19, a ring and its slack must be under 4 MB, even if that ring is not used. */
static void the_default_rings_shrink_to_fit_an_old_kernel(void **state)
{
	struct op_event timer = { .kind = OP_EVENT_TIMER, .period = OP_NS_PER_MS };
	struct op_settings settings = { 0 };
	const struct op_source_config config = { .settings = &settings,
						 .events = &timer,
						 .n_events = 1 };

	for (int off_cpu = 0; off_cpu < 2; off_cpu++) {
		struct op_bpf_constants constants = { .chain_max = OP_BPF_CHAIN_MAX,
						      .off_cpu = off_cpu };
		const uint32_t *sizes = constants.ring_size;

		op_bpf_choose_sizes(&constants, &config, 1);
		while (op_max(sizes[OP_BPF_SAMPLES], sizes[OP_BPF_SWITCHES]) >= 4 << 20)
			assert_true(op_bpf_shrink_rings(&constants));
		assert_int_equal(sizes[OP_BPF_SAMPLES], 2 << 20);
	}
}

static void a_large_machine_at_a_low_rate_gets_small_rings(void **state)
{
	struct op_event timer = { .kind = OP_EVENT_TIMER, .period = OP_NS_PER_S / 97 };
	struct op_settings settings = { 0 };
	const struct op_source_config config = { .settings = &settings,
						 .events = &timer,
						 .n_events = 1 };
	struct op_bpf_constants constants = { .chain_max = OP_BPF_CHAIN_MAX };

	op_bpf_choose_sizes(&constants, &config, 256);
	assert_int_equal(constants.ring_size[OP_BPF_SAMPLES], 512 << 10);
	assert_int_equal(constants.stack_size, 128 << 10);
	op_bpf_choose_sizes(&constants, &config, 128);
	assert_int_equal(constants.stack_size, 256 << 10);
	settings.stack_size = 256 << 10;
	op_bpf_choose_sizes(&constants, &config, 256);
	assert_int_equal(constants.stack_size, 256 << 10);
}

static void the_ring_of_switches_has_the_chosen_size(void **state)
{
	struct op_settings settings = { .cpu_buffer_size = 524288 };
	struct op_bpf_constants constants = { .chain_max = OP_BPF_CHAIN_MAX, .off_cpu = true };

	op_bpf_choose_sizes(&constants, &(struct op_source_config){ .settings = &settings }, 1);
	assert_int_equal(constants.ring_size[OP_BPF_SWITCHES], 32 << 20);
}

/* Adds a structure with a number at byte 0 and a field of @type at byte 8. */
static int add_struct(struct btf *btf, const char *name, int number, int type)
{
	int id = btf__add_struct(btf, name, 64);

	assert_int_equal(btf__add_field(btf, "number", number, 0, 0), 0);
	assert_int_equal(btf__add_field(btf, "field", type, 64, 0), 0);
	return id;
}

static const struct btf_type *field_type(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);

	assert_true(id > 0);
	assert_int_equal(btf_member_bit_offset(btf__type_by_id(btf, id), 1), 64);
	return btf__type_by_id(btf, btf_members(btf__type_by_id(btf, id))[1].type);
}

static void only_shared_types_and_their_parts_are_picked(void **state)
{
	struct btf *kernel = btf__new_empty(), *program = btf__new_empty();
	int number = btf__add_int(kernel, "int", 4, BTF_INT_SIGNED);
	int far = add_struct(kernel, "far", number, number);
	int part = add_struct(kernel, "part", number, btf__add_ptr(kernel, far));
	int parts = btf__add_array(kernel, number, btf__add_typedef(kernel, "part_t", part), 3);
	op_auto_buffer struct op_buffer raw = { 0 };

	add_struct(kernel, "task", number, btf__add_const(kernel, parts));
	add_struct(kernel, "tas", number, number);
	add_struct(kernel, "tasks", number, number);
	btf__add_struct(program, "task___x86", 0);
	assert_true(op_btf_pick_shared(kernel, program, &raw));

	struct btf *picked = btf__new(raw.data, raw.size);
	const struct btf_array *array = btf_array(field_type(picked, "task"));

	assert_int_equal(array->nelems, 3);
	assert_int_equal(array->type, btf__find_by_name(picked, "part"));
	assert_true(btf_is_ptr(field_type(picked, "part")));
	assert_true(btf__find_by_name(picked, "far") < 0);
	assert_true(btf__find_by_name(picked, "tas") < 0 && btf__find_by_name(picked, "tasks") < 0);
	btf__free(picked);
	btf__free(program);
	btf__free(kernel);
}

/* One site blocks 100,000 times a second, and another ten times. */
static void rationing_keeps_totals_and_rare_waits(void **state)
{
	static struct op_subsamplers cpu;
	uint64_t total[2] = { 0 }, recorded[2] = { 0 }, random = 1;

	for (uint32_t i = 0; i < 1000000; i++) {
		bool rare = i % 10000 == 0;

		random = random * 6364136223846793005 + 1442695040888963407;

		const struct op_switch now = { .ip = 0x1000 + rare,
					       .tid = 5,
					       .window = 2 + i / 5000,
					       .slow_down = 1,
					       .random = random >> 32 };
		uint64_t weight = op_switch_weight(&cpu, &now);

		total[rare] += weight;
		recorded[rare] += weight != 0;
	}
	assert_in_range(total[0], 980000, 1020000);
	assert_in_range(recorded[0], 10000, 15000);
	assert_int_equal(total[1], 100);
	assert_int_equal(recorded[1], 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernels_that_can_hang_are_refused),
		cmocka_unit_test(brief_stalls_are_apart_and_long_ones_lost),
		cmocka_unit_test(an_entry_that_runs_past_the_end_is_read_whole),
		cmocka_unit_test(a_hit_gets_its_own_words_or_none),
		cmocka_unit_test(rings_always_hold_several_of_the_largest_stacks),
		cmocka_unit_test(the_default_rings_shrink_to_fit_an_old_kernel),
		cmocka_unit_test(a_large_machine_at_a_low_rate_gets_small_rings),
		cmocka_unit_test(only_shared_types_and_their_parts_are_picked),
		cmocka_unit_test(the_ring_of_switches_has_the_chosen_size),
		cmocka_unit_test(rationing_keeps_totals_and_rare_waits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
