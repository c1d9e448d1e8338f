// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/bpf/programs.h"

#include <linux/perf_event.h>

#include "daemon/source/bpf/sizes.h"
#include "daemon/source/target.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"

#define ATTACH_ROUNDS 16

_Static_assert(OP_BPF_EVENTS == OP_EVENTS_MAX, "every event has its place");

extern const struct op_bpf_code op_bpf_sampler;

static const char *const ring_maps[OP_BPF_RING_KINDS] = { "op_samples", "op_switches",
							  "op_probes" };

static bool is_timer(const struct op_event *event)
{
	return event->perf_type == PERF_TYPE_SOFTWARE &&
	       event->perf_config <= PERF_COUNT_SW_TASK_CLOCK;
}

static void describe_events(struct op_bpf_programs *programs, const struct op_source_config *config)
{
	struct op_bpf_constants *constants = &programs->constants;

	for (uint32_t i = 0; i < config->n_events; i++) {
		const struct op_event *event = &config->events[i];

		constants->off_cpu |= event->kind == OP_EVENT_OFF_CPU;
		if (!op_event_is_sampled(event))
			continue;
		constants->n_events = i + 1;
		/* The kernel itself leaves out a counter's other mode. */
		constants->events[i] = OP_BPF_IN_KERNEL | OP_BPF_IN_USER;
		if (!is_timer(event))
			continue;
		constants->has_timer = true;
		constants->events[i] = OP_BPF_TIMER | (event->kernel ? OP_BPF_IN_KERNEL : 0) |
				       (event->user ? OP_BPF_IN_USER : 0);
		programs->periods[i] =
			event->frequency ? OP_NS_PER_S / event->frequency : event->period;
		programs->tick_ns = op_max(programs->tick_ns, programs->periods[i]);
	}
}

static op_must_check struct op_error *choose_constants(struct op_bpf_programs *programs,
						       const struct op_source_config *config)
{
	const struct op_settings *settings = config->settings;
	struct op_bpf_constants *constants = &programs->constants;
	int64_t chain_max =
		op_read_number("/proc/sys/kernel/perf_event_max_stack", OP_BPF_CHAIN_MAX);
	op_auto_vec struct op_ids cpus = { 0 };
	struct stat namespace;

	OP_TRY(op_ids_of_cpus("present", &cpus));
	if (!cpus.n || stat("/proc/self/ns/pid", &namespace) < 0)
		return op_error_os(errno, "mount /proc and /sys, or use --source=perf",
				   "cannot find the CPUs and the pid namespace");
	programs->n_cpus = cpus.v[cpus.n - 1] + 1;
	chain_max = op_max(op_min(chain_max, (int64_t)OP_BPF_CHAIN_MAX), (int64_t)1);
	*constants = (struct op_bpf_constants){
		.chain_max = config->depth ? (uint32_t)chain_max : 0,
		.pid_namespace = (uint32_t)namespace.st_ino,
		.by_process = settings->pids.n != 0,
		.by_cgroup = settings->cgroup != NULL,
		.go_stacks = settings->go_stacks,
		.probe_words = config->probes && settings->probe_stacks && settings->runtimes &&
			       config->depth,
	};
	describe_events(programs, config);
	op_bpf_choose_sizes(constants, config, programs->n_cpus);
	return NULL;
}

static bool uses_ring(const struct op_bpf_constants *constants, enum op_bpf_ring_kind kind)
{
	if (kind == OP_BPF_PROBES)
		return constants->probe_words;
	return kind == OP_BPF_SAMPLES || constants->off_cpu;
}

/* Whether ticks must be charged at each switch, though the switches themselves are not recorded. */
static bool only_times_switches(const struct op_bpf_constants *constants)
{
	return !constants->off_cpu && constants->has_timer &&
	       (constants->by_process || constants->by_cgroup);
}

static op_must_check struct op_error *load(struct op_bpf_programs *programs)
{
	const struct op_bpf_constants *constants = &programs->constants;
	struct op_bpf *bpf = &programs->bpf;

	OP_TRY(op_bpf_open(bpf, &op_bpf_sampler, constants, sizeof(*constants)));
	for (int kind = 0; kind < OP_BPF_RING_KINDS; kind++) {
		struct bpf_map *map = op_bpf_map(bpf, ring_maps[kind]);
		bool used = uses_ring(constants, kind);

		bpf_map__set_value_size(map, op_bpf_ring_stride(constants, kind));
		bpf_map__set_max_entries(map, used ? programs->n_cpus : 1);
	}
	bpf_map__set_max_entries(op_bpf_map(bpf, "op_doorbell"), (uint32_t)sysconf(_SC_PAGESIZE));
	bpf_program__set_autoload(op_bpf_program(bpf, "op_on_switch"), constants->off_cpu);
	bpf_program__set_autoload(op_bpf_program(bpf, "op_time_switch"),
				  only_times_switches(constants));
	bpf_program__set_autoload(op_bpf_program(bpf, "op_on_probe"), constants->probe_words);
	return op_bpf_load(bpf);
}

/* Before Linux 5.19, the value of an array must be under 4 MB. */
static op_must_check struct op_error *load_shrinking(struct op_bpf_programs *programs)
{
	struct op_error *err;

	while ((err = load(programs)) && err->code == E2BIG &&
	       op_bpf_shrink_rings(&programs->constants)) {
		op_error_destroy(err);
		op_bpf_close(&programs->bpf);
	}
	return err;
}

static int ignore_ring(void *context, void *data, size_t size)
{
	return 0;
}

static op_must_check struct op_error *share(struct op_bpf_programs *programs)
{
	struct op_bpf *bpf = &programs->bpf;

	OP_TRY(op_bpf_share(bpf, ".bss", (void **)&programs->control));
	OP_TRY(op_bpf_share(bpf, "op_id_sets", (void **)&programs->id_sets));
	OP_TRY(op_bpf_share(bpf, "op_recipes", (void **)&programs->recipes));
	for (int kind = 0; kind < OP_BPF_RING_KINDS; kind++)
		if (uses_ring(&programs->constants, kind))
			OP_TRY(op_bpf_share(bpf, ring_maps[kind], (void **)&programs->rings[kind]));
	programs->sampler = bpf_program__fd(op_bpf_program(bpf, "op_on_sample"));
	programs->on_probe = bpf_program__fd(op_bpf_program(bpf, "op_on_probe"));
	programs->doorbell = ring_buffer__new(bpf_map__fd(op_bpf_map(bpf, "op_doorbell")),
					      ignore_ring, NULL, NULL);
	return programs->doorbell ? NULL : op_error_os(errno, NULL, "cannot wait for samples");
}

/* Sets the bit of @id, and returns whether it was clear. */
static bool set_bit(__u64 *bits, uint32_t id)
{
	__u64 bit = 1ULL << id % 64;

	return !(__atomic_fetch_or(&bits[id / 64 % OP_BPF_ID_WORDS], bit, __ATOMIC_SEQ_CST) & bit);
}

static op_must_check struct op_error *follow_processes(struct op_bpf_programs *programs,
						       const struct op_settings *settings)
{
	op_auto_vec struct op_ids tgids = { 0 };
	bool more = true;

	for (int round = 0; more && round < ATTACH_ROUNDS; round++) {
		more = false;
		OP_TRY(op_target_list(settings, &tgids));
		if (!round && !tgids.n)
			return op_target_missing(settings);
		op_vec_each(tgid, &tgids)
			more |= set_bit(programs->id_sets[OP_BPF_FOLLOWED].bits, *tgid);
	}
	return NULL;
}

struct op_error *op_bpf_programs_load(struct op_bpf_programs *programs,
				      struct op_source_config *config)
{
	const struct op_settings *settings = config->settings;
	struct stat cgroup = { 0 };
	struct utsname system;

	if (settings->cgroup && stat(settings->cgroup, &cgroup) < 0)
		return op_error_os(errno, "give --cgroup a directory under /sys/fs/cgroup",
				   "cannot open the cgroup %s", settings->cgroup);
	uname(&system);
	OP_TRY(op_bpf_check_user_reads(&system));
	OP_TRY(choose_constants(programs, config));
	OP_TRY(load_shrinking(programs));
	op_bpf_warn_of_small_rings(&programs->constants, config);
	OP_TRY(share(programs));
	config->stack_size = programs->constants.stack_size;
	programs->control->paused = true;
	programs->control->awaiting_exec = settings->on_exec;
	programs->control->slow_down = 1;
	programs->control->cgroup = cgroup.st_ino;
	OP_TRY(op_bpf_attach(&programs->bpf, "op_on_fork", NULL));
	OP_TRY(op_bpf_attach(&programs->bpf, "op_on_rename", NULL));
	OP_TRY(op_bpf_attach(&programs->bpf, "op_on_exec", NULL));
	OP_TRY(op_bpf_attach(&programs->bpf, "op_on_exit", NULL));
	if (only_times_switches(&programs->constants))
		OP_TRY(op_bpf_attach(&programs->bpf, "op_time_switch", NULL));
	if (programs->constants.off_cpu)
		OP_TRY(op_bpf_attach(&programs->bpf, "op_on_switch", NULL));
	return settings->pids.n ? follow_processes(programs, settings) : NULL;
}

void op_bpf_programs_close(struct op_bpf_programs *programs)
{
	ring_buffer__free(programs->doorbell);
	op_bpf_close(&programs->bpf);
}

struct op_bpf_ring *op_bpf_programs_ring(const struct op_bpf_programs *programs,
					 enum op_bpf_ring_kind kind, uint32_t cpu)
{
	return (void *)(programs->rings[kind] +
			(size_t)cpu * op_bpf_ring_stride(&programs->constants, kind));
}

void op_bpf_programs_hold_ticks(struct op_bpf_programs *programs)
{
	__atomic_store_n(&programs->control->ticking_since, 0, __ATOMIC_SEQ_CST);
}

void op_bpf_programs_count_ticks(struct op_bpf_programs *programs, uint32_t divisor)
{
	for (uint32_t i = 0; i < programs->constants.n_events; i++)
		programs->control->periods[i] = programs->periods[i] * divisor;
	__atomic_store_n(&programs->control->ticking_since, op_clock_ns(CLOCK_MONOTONIC),
			 __ATOMIC_SEQ_CST);
}

bool op_bpf_programs_follow(const struct op_bpf_programs *programs, uint32_t tgid)
{
	const __u64 *word = &programs->id_sets[OP_BPF_FOLLOWED].bits[tgid / 64 % OP_BPF_ID_WORDS];

	return !programs->constants.by_process ||
	       __atomic_load_n(word, __ATOMIC_RELAXED) >> tgid % 64 & 1;
}

void op_bpf_programs_watch(struct op_bpf_programs *programs, uint32_t tid)
{
	set_bit(programs->id_sets[OP_BPF_SWITCHED_OUT].bits, tid);
}
