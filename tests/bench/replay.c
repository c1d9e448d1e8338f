// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * replay SESSION_DIR CPUS SAMPLES STACKS PROCESSES BINARIES MAPPINGS
 *
 * Sends a generated stream of records through the daemon's own collector, counter and store, and
 * prints the CPU seconds of each of its two threads, and what was stored.
 *
 * The stacks are copies of this program's own, with a choice of two call sites at each level.
 * The binaries are links to this program, SESSION_DIR/N. The first process also maps MAPPINGS pages
 * of anonymous code, downwards as the kernel places them, and none next to another.
 */
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "daemon/collect/collect.h"
#include "daemon/write/writer_thread.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "tests/bench/arch/context.h"
#include "utils/common/cli.h"

#define NOINLINE __attribute__((noinline))

enum {
	LEVELS = 36,
	CHOICES = 20, /* the innermost levels, at which stacks differ */
	PER_PASS = 4096,
	FIRST_PID = 1 << 23 /* above any real one */
};

static struct model {
	struct op_regs regs;
	uint64_t stack[8192];
	size_t words;
	uint64_t *slots[LEVELS]; /* the return addresses in @stack */
	uint64_t sites[2];
	OP_VEC(struct op_map_desc) maps; /* the executable's is the first */
} model;

static struct replay {
	struct op_source base;
	uint64_t cpus, samples, stacks, processes, binaries, mappings;
	const char *dir;
	uint64_t first, end, time; /* the samples of this pass */
	uint64_t *next; /* by lane */
	uint64_t born, notes; /* lane 0 carries the records that start the newest process */
	struct op_record record;
	char path[PATH_MAX];
} replay;

static void *top_of_stack;
static uint64_t *return_slots[LEVELS];

static NOINLINE void take_model(void)
{
	static ucontext_t context;

	getcontext(&context);
	for (int i = 0; i < OP_REG_COUNT; i++)
		model.regs.r[i] = saved_register(&context.uc_mcontext, i);
	model.regs.word_size = 8;

	uint64_t *sp = (uint64_t *)model.regs.r[OP_REG_SP]; /* NOLINT(performance-no-int-to-ptr) */

	model.words = op_min((size_t)((uint64_t *)top_of_stack - sp), OP_ARRAY_SIZE(model.stack));
	memcpy(model.stack, sp, model.words * sizeof(*sp));
	for (int i = 0; i < LEVELS; i++)
		model.slots[i] = model.stack + (return_slots[i] - sp);
	model.sites[0] = *return_slots[0];
	model.sites[1] = *return_slots[1];
}

static NOINLINE void descend(int level)
{
	return_slots[level] = (uint64_t *)__builtin_frame_address(0) + 1;
	if (!level) {
		take_model();
	} else if (level % 2) {
		descend(level - 1);
		__asm__ volatile("nop");
	} else {
		descend(level - 1);
		__asm__ volatile("nop; nop");
	}
	__asm__ volatile("");
}

static struct op_error *read_own_maps(void)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;

	for (bool open = op_maps_open(&maps, getpid(), getpid()); open && op_maps_next(&maps);) {
		OP_TRY(op_vec_push(&model.maps, maps.map));
		model.maps.v[model.maps.n - 1].path = strdup(maps.map.path);
	}
	return NULL;
}

static uint64_t process_of(uint64_t sample)
{
	return sample * replay.processes / replay.samples;
}

static uint64_t time_of(uint64_t sample)
{
	return replay.time + 2 * (sample - replay.first);
}

static struct op_error *fill(struct op_source *source, uint64_t *horizon)
{
	replay.first = replay.end;
	replay.end = op_min(replay.first + PER_PASS, replay.samples);
	replay.time = *horizon - 2ULL * PER_PASS;
	for (uint64_t cpu = 0; cpu < replay.cpus; cpu++)
		replay.next[1 + cpu] = replay.first + cpu;
	return NULL;
}

/* For each process: the exit of the one before, its exec, and its mappings. */
static const struct op_record *peek_note(void)
{
	uint64_t sample = (replay.born * replay.samples + replay.processes - 1) / replay.processes;
	uint32_t pid = FIRST_PID + (uint32_t)replay.born - !replay.notes;
	struct op_record *r = &replay.record;
	struct stat st;

	if (sample >= replay.end)
		return NULL;
	*r = (struct op_record){ .type = OP_RECORD_MAP,
				 .time = time_of(sample) - 1,
				 .tgid = pid,
				 .tid = pid,
				 .comm = "replay" };
	if (replay.notes < 2) {
		r->type = replay.notes ? OP_RECORD_EXEC : OP_RECORD_EXIT;
		return r;
	}
	if (replay.notes >= 2 + model.maps.n) {
		r->map = (struct op_map_desc){ .tgid = pid,
					       .tid = pid,
					       .start = (1ULL << 40) - replay.notes * 8192,
					       .size = 4096,
					       .path = "//anon" };
		return r;
	}
	r->map = model.maps.v[replay.notes - 2];
	r->map.tgid = r->map.tid = pid;
	snprintf(replay.path, sizeof(replay.path), "%s/%" PRIu64, replay.dir,
		 replay.born % replay.binaries);
	if (replay.notes == 2 && stat(replay.path, &st) == 0) {
		r->map.path = replay.path;
		r->map.major = major(st.st_dev);
		r->map.minor = minor(st.st_dev);
		r->map.inode = st.st_ino;
	}
	return r;
}

static const struct op_record *peek(struct op_source *source, uint32_t lane)
{
	uint64_t sample = replay.next[lane], choices = sample * 2654435761U % replay.stacks;
	uint32_t pid = FIRST_PID + (uint32_t)process_of(sample);

	if (!lane)
		return peek_note();
	if (sample >= replay.end)
		return NULL;
	for (int i = 0; i < CHOICES; i++)
		*model.slots[i] = model.sites[choices >> i & 1];
	replay.record = (struct op_record){
		.type = OP_RECORD_SAMPLE,
		.time = time_of(sample),
		.tgid = pid,
		.tid = pid,
		.cpu = lane - 1,
		.sample = { .weight = OP_NS_PER_MS,
			    .ip = model.regs.r[OP_REG_IP],
			    .regs = model.regs,
			    .stack = { .data = { (uint8_t *)model.stack },
				       .size = { (uint32_t)model.words * 8 } } },
	};
	return &replay.record;
}

static void pop(struct op_source *source, uint32_t lane)
{
	if (lane) {
		replay.next[lane] += replay.cpus;
	} else if (++replay.notes == 2 + model.maps.n + (replay.born ? 0 : replay.mappings)) {
		replay.notes = 0;
		replay.born++;
	}
}

static struct op_error *run(struct op_collector *collector, struct op_writer_thread *writer)
{
	struct op_queue *queue = writer->queue;
	struct op_writer_command command = { .kind = OP_WRITER_END, .client = -1 };

	OP_TRY(op_writer_thread_start(writer));
	while (replay.end < replay.samples) {
		OP_TRY(op_collect(collector));
		OP_TRY(op_queue_send(queue, collector->horizon, NULL));
		/* Real samples would come no faster than a machine can take them. */
		while (__atomic_load_n(&queue->n_waiting, __ATOMIC_RELAXED) > 8)
			usleep(500);
	}
	OP_TRY(op_queue_send(queue, collector->horizon, &command));
	op_writer_thread_join(writer);

	struct op_store_totals totals = op_store_totals(writer->segments->store);
	double collecting = (double)op_clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1e9;

	printf("%.6f %.6f %" PRIu64 " %" PRIu64 "\n", collecting,
	       (double)op_clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1e9 - collecting, totals.samples,
	       totals.complete);
	return NULL;
}

static struct op_error *set_up_and_run(void)
{
	static const struct op_source_ops ops = { .fill = fill, .peek = peek, .pop = pop };
	static const struct op_origin origin = {
		.host = "",
		.source = "perf",
		.cpu_name = "",
		.cpu_type = "timer",
		.kernel_release = "",
		.vmlinux = "",
		.command = "",
		.depth = 1024,
	};
	static struct op_event timer = { .name = "TIMER", .period = OP_NS_PER_MS };
	static struct op_settings settings;
	static struct op_session session;
	static struct op_daemon_log log;
	static struct op_queue queue;
	static struct op_collector collector;
	static struct op_segment_writer segments;
	struct op_source_config config = {
		.settings = &settings,
		.events = &timer,
		.n_events = 1,
		.depth = 1024,
		.notices = &op_cli_notices,
	};

	op_settings_init(&settings);
	settings.transient = true;
	log = OP_DAEMON_LOG_INIT;
	replay.base = (struct op_source){ .ops = &ops, .n_lanes = 1 + (uint32_t)replay.cpus };
	replay.next = calloc(replay.base.n_lanes, sizeof(*replay.next));
	OP_TRY(replay.next ? read_own_maps() : op_error_nomem());
	OP_TRY(op_session_open(&session, replay.dir, false));
	OP_TRY(op_queue_init(&queue));
	OP_TRY(op_collector_init(&collector, &replay.base, &queue, &config));
	OP_TRY(op_segment_writer_init(&segments, &session, &log, &origin, &config));
	return run(&collector, &(struct op_writer_thread){ .queue = &queue,
							   .segments = &segments,
							   .session = &session,
							   .source = "perf" });
}

int main(int argc, char **argv)
{
	uint64_t *numbers[] = { &replay.cpus,	   &replay.samples,  &replay.stacks,
				&replay.processes, &replay.binaries, &replay.mappings };

	for (int i = 0; i < 6; i++)
		if (argc != 8 || !op_parse_u64(argv[i + 2], 10, numbers[i]) || !*numbers[i])
			return 2;
	replay.dir = argv[1];
	top_of_stack = argv;
	descend(LEVELS - 1);
	return op_cli_status(set_up_and_run());
}
