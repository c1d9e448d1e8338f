// SPDX-License-Identifier: GPL-2.0-or-later
/* perf_event's records must read the same wherever they lie in the ring, aligned or not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/source/perf/parse.h"
#include "libop/unwind/memory.h"

#define RING_BYTES 1024
#define STACK_WORDS 9 /* of 32 bits, so that the sample's size is no multiple of 8 */

/* The ring is followed by filler, so a read past its end gives a wrong value. */
static uint8_t bytes[2 * RING_BYTES];
static const struct op_perf_ring ring = { .data = bytes, .size = RING_BYTES };

static void put(uint64_t at, const void *record, size_t size)
{
	memset(bytes, 0xee, sizeof(bytes));
	memcpy(bytes + at, record, size);
	memcpy(bytes, bytes + RING_BYTES, at + size > RING_BYTES ? at + size - RING_BYTES : 0);
	memset(bytes + RING_BYTES, 0xee, RING_BYTES);
}

static void a_sample_reads_the_same_at_every_position(void **state)
{
	struct __attribute__((packed)) {
		struct perf_event_header header;
		uint64_t id, ip;
		uint32_t tgid, tid;
		uint64_t time, n_chain, chain[3], abi, regs[OP_REG_COUNT], slot;
		uint32_t stack[STACK_WORDS];
		uint64_t used, cgroup;
	} written = {
		.header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(written) },
		.ip = 0x8049000,
		.tgid = 40,
		.tid = 41,
		.time = 0x1122334455667788,
		.n_chain = 3,
		.chain = { PERF_CONTEXT_USER, 0x8049000, 0x8049100 },
		.abi = PERF_SAMPLE_REGS_ABI_32,
		.slot = sizeof(written.stack),
		.stack = { 100, 101, 102, 103, 104, 105, 106, 107, 108 },
		.used = sizeof(written.stack),
		.cgroup = 77,
	};
	const struct op_perf_plan plan = { .chain_max = OP_PERF_CHAIN_MAX };
	const struct op_perf_stream stream = {
		.attr.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
				    PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP,
	};

	for (int i = 0; i < OP_REG_COUNT; i++)
		written.regs[i] = 0xffff550c;
	for (uint64_t at = 0; at < RING_BYTES; at++) {
		struct op_perf_parsed parsed = { 0 };
		const struct op_sample_record *sample = &parsed.record.sample;

		put(at, &written, sizeof(written));
		op_perf_parse_sample(&ring, at, &plan, &stream, &parsed);
		assert_false(sample->in_kernel);
		assert_int_equal(sample->ip, written.ip);
		assert_int_equal(parsed.record.tgid, written.tgid);
		assert_int_equal(parsed.record.tid, written.tid);
		assert_int_equal(parsed.record.time, written.time);
		assert_int_equal(sample->stack.n_fp_chain, 1);
		assert_int_equal(sample->stack.fp_chain[0], 0x8049100);
		assert_int_equal(sample->regs.word_size, 4);
		for (int i = 0; i < OP_REG_COUNT; i++)
			assert_int_equal(sample->regs.r[i], 0xffff550c);
		assert_int_equal(sample->cgroup, written.cgroup);

		const struct op_memory memory = { .copy = sample->stack, .base = 0xffff550c };
		uint64_t word;

		for (uint64_t i = 0; i < STACK_WORDS; i++) {
			assert_true(op_memory_read(&memory, memory.base + 4 * i, 4, &word));
			assert_int_equal(word, 100 + i);
		}
		assert_false(op_memory_read(&memory, memory.base + written.used, 4, &word));
	}
}

static void an_exiting_task_keeps_its_cgroup_in_either_layout(void **state)
{
	const struct op_perf_plan plan = { 0 };
	const struct op_perf_stream stream = {
		.attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
				    PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE,
	};

	for (int shifted = 0; shifted < 2; shifted++) {
		struct {
			struct perf_event_header header;
			uint64_t id, ip, task, time, abi, regs[OP_REG_COUNT], slot, rest[2];
		} written = {
			.header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof(written) },
			.abi = PERF_SAMPLE_REGS_ABI_64,
		};
		struct op_perf_parsed parsed = { 0 };

		written.rest[shifted] = 77;
		put(0, &written, sizeof(written));
		op_perf_parse_sample(&ring, 0, &plan, &stream, &parsed);
		assert_int_equal(parsed.record.sample.cgroup, 77);
	}
}

static void a_loss_reads_the_same_at_every_position(void **state)
{
	const struct {
		struct perf_event_header header;
		uint64_t id, lost;
		uint32_t tgid, tid;
		uint64_t time, identifier;
	} written = {
		.header = { PERF_RECORD_LOST, 0, sizeof(written) },
		.lost = 12345,
		.time = 0x1122334455667788,
	};

	for (uint64_t at = 0; at < RING_BYTES; at++) {
		struct op_perf_parsed parsed = { 0 };

		put(at, &written, sizeof(written));
		assert_true(op_perf_parse_note(&ring, at, &parsed));
		assert_int_equal(parsed.record.lost.count, written.lost);
		assert_int_equal(parsed.record.time, written.time);
	}
}

static void kernel_code_has_its_time_whatever_follows_its_trailer(void **state)
{
	struct {
		struct perf_event_header header;
		uint64_t start;
		uint32_t size, flags;
		char name[16];
		uint64_t task, time, id, stale[6];
	} written = { .name = "bpf_prog_ab", .time = 1234, .stale = { -1, -1, -1, -1, -1, -1 } };

	for (size_t listeners = 0; listeners < 3; listeners++) {
		struct op_perf_parsed parsed = { 0 };

		written.header = (struct perf_event_header){
			.type = PERF_RECORD_KSYMBOL,
			.size = offsetof(typeof(written), stale) + 24 * listeners,
		};
		put(RING_BYTES - 32, &written, sizeof(written));
		assert_true(op_perf_parse_note(&ring, RING_BYTES - 32, &parsed));
		assert_string_equal(parsed.record.code.name, written.name);
		assert_int_equal(parsed.record.time, written.time);
		assert_int_equal(parsed.record.code.time, written.time);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_reads_the_same_at_every_position),
		cmocka_unit_test(an_exiting_task_keeps_its_cgroup_in_either_layout),
		cmocka_unit_test(a_loss_reads_the_same_at_every_position),
		cmocka_unit_test(kernel_code_has_its_time_whatever_follows_its_trailer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
