// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The BPF source. Its programs write samples and context switches to rings of their own. The rest
 * is left to two perf sources inside it. One is for whole CPUs: it owns the events that run the
 * sampler, and gives the notes. The other is for probes, since a uprobe on a whole CPU would stop
 * every process that runs the code.
 *
 * Lane 0 has the programs' own code, and then the statistics. Then come the rings, and the lanes of
 * those two.
 */
#include <sys/epoll.h>
#include <sys/stat.h>

#include "daemon/source/bpf/lane.h"
#include "daemon/source/bpf/probe_words.h"
#include "daemon/source/bpf/programs.h"
#include "daemon/source/bpf/stalls.h"
#include "libop/bpf/functions.h"
#include "libop/settings/validate.h"

enum {
	CPUS,
	PROBES,
	INNER_SOURCES
};

struct inner_source {
	struct op_source *source; /* NULL if it is not needed */
	struct op_settings settings; /* borrows its strings */
	uint32_t first_lane;
	/* For each lane, its oldest record once peek() has given it. The filter may change after. */
	const struct op_record **shown;
};

struct bpf_source {
	struct op_source base;
	struct op_bpf_programs programs;
	struct op_bpf_decoder decoder;
	OP_VEC(struct op_bpf_lane) lanes;
	OP_VEC(struct op_probe_words) probe_words; /* for each CPU, if they are recorded */
	uint64_t horizon; /* of this pass */
	struct inner_source inner[INNER_SOURCES];
	struct op_event events[OP_EVENTS_MAX]; /* as the kernel is asked for them */
	struct op_stats stats; /* not yet reported */
	struct op_stall_allowance stalls;
	op_bpf_functions unannounced;
	struct op_record stat;
	bool has_stat, on;
	uint32_t divisor;
};

static struct bpf_source *bpf_of(struct op_source *source)
{
	return (struct bpf_source *)source;
}

static uint64_t tick_ns(const struct bpf_source *bpf)
{
	return bpf->programs.tick_ns * bpf->divisor;
}

static op_must_check struct op_error *bpf_fill(struct op_source *source, uint64_t *horizon)
{
	struct bpf_source *bpf = bpf_of(source);
	struct op_stats news = { 0 };

	ring_buffer__consume(bpf->programs.doorbell);
	op_vec_each(lane, &bpf->lanes)
		op_bpf_lane_fill(lane, &news);
	op_stalls_judge(&bpf->stalls, tick_ns(bpf), &news);
	op_stats_add(&bpf->stats, &news);
	for (int i = 0; i < INNER_SOURCES; i++) {
		struct op_source *inner = bpf->inner[i].source;

		if (!inner)
			continue;
		inner->descriptors_max = source->descriptors_max;
		OP_TRY(inner->ops->fill(inner, horizon));
		if (i == CPUS)
			source->saw_notes = inner->saw_notes;
	}
	bpf->horizon = *horizon;
	return NULL;
}

static const struct inner_source *owner_of(const struct bpf_source *bpf, uint32_t lane)
{
	const struct inner_source *probes = &bpf->inner[PROBES];

	return probes->source && lane >= probes->first_lane ? probes : &bpf->inner[CPUS];
}

/* The events of whole CPUs give the notes of every task. A child's bit is set after its note. */
static bool concerns_target(const struct bpf_source *bpf, const struct op_record *note)
{
	if (note->type == OP_RECORD_KERNEL_CODE)
		return true;
	/* The sampler counts the samples that it misses, whatever the kernel says of them. */
	if (note->type == OP_RECORD_LOST)
		return note->lost.stat > OP_STAT_LOST_OTHER;
	return op_bpf_programs_follow(
		&bpf->programs, note->type == OP_RECORD_FORK ? note->parent.tgid : note->tgid);
}

static bool concerns_probes(const struct op_record *record)
{
	return record->type == OP_RECORD_PROBE ||
	       (record->type == OP_RECORD_LOST && record->lost.stat == OP_STAT_PROBES_MISSED);
}

static struct op_probe_words *words_of(const struct bpf_source *bpf, const struct op_record *record)
{
	return record && record->type == OP_RECORD_PROBE && record->cpu < bpf->probe_words.n ?
		       &bpf->probe_words.v[record->cpu] :
		       NULL;
}

static const struct op_record *peek_inner(struct bpf_source *bpf, uint32_t index)
{
	const struct inner_source *inner = owner_of(bpf, index);
	struct op_source *source = inner->source;
	uint32_t lane = index - inner->first_lane;
	const struct op_record *record;

	while ((record = source->ops->peek(source, lane)) && !inner->shown[lane] &&
	       !(inner == &bpf->inner[CPUS] ? concerns_target(bpf, record) :
					      concerns_probes(record)))
		source->ops->pop(source, lane);
	inner->shown[lane] = record;
	return words_of(bpf, record) ? op_probe_words_join(words_of(bpf, record), record) : record;
}

/* No note tells of the programs, since they were loaded before the first event was opened. */
static bool announce_function(struct bpf_source *bpf)
{
	if (!bpf->unannounced.n)
		return false;

	const struct op_bpf_function *next = &bpf->unannounced.v[--bpf->unannounced.n];

	bpf->stat.type = OP_RECORD_KERNEL_CODE;
	bpf->stat.code = (struct op_kernel_code){ .start = next->start,
						  .size = next->size,
						  .name = next->name };
	return true;
}

static const struct op_record *bpf_peek(struct op_source *source, uint32_t index)
{
	struct bpf_source *bpf = bpf_of(source);

	if (index > bpf->lanes.n)
		return peek_inner(bpf, index);
	if (index)
		return op_bpf_lane_peek(&bpf->lanes.v[index - 1], &bpf->decoder);
	bpf->has_stat = bpf->has_stat || announce_function(bpf) ||
			op_record_take_stat(&bpf->stat, &bpf->stats);
	return bpf->has_stat ? &bpf->stat : NULL;
}

static void bpf_pop(struct op_source *source, uint32_t index)
{
	struct bpf_source *bpf = bpf_of(source);
	const struct inner_source *inner = owner_of(bpf, index);

	if (index > bpf->lanes.n) {
		uint32_t lane = index - inner->first_lane;

		if (words_of(bpf, inner->shown[lane]))
			op_probe_words_pop(words_of(bpf, inner->shown[lane]));
		inner->source->ops->pop(inner->source, lane);
		inner->shown[lane] = NULL;
	} else if (index) {
		if (bpf->lanes.v[index - 1].kind == OP_BPF_SAMPLES)
			op_stalls_earn(&bpf->stalls, tick_ns(bpf));
		op_bpf_lane_pop(&bpf->lanes.v[index - 1]);
	} else {
		bpf->has_stat = false;
	}
}

static void bpf_release(struct op_source *source)
{
	struct bpf_source *bpf = bpf_of(source);

	op_vec_each(lane, &bpf->lanes)
		op_bpf_lane_release(lane);
	op_vec_each(words, &bpf->probe_words)
		op_probe_words_release(words, bpf->horizon);
}

static op_must_check struct op_error *run_sampler(struct bpf_source *bpf, bool on)
{
	struct op_source *cpus = bpf->inner[CPUS].source;

	op_bpf_programs_hold_ticks(&bpf->programs);
	__atomic_store_n(&bpf->programs.control->paused, !on, __ATOMIC_SEQ_CST);
	OP_TRY(cpus->ops->enable(cpus, on));
	bpf->on = on;
	if (on)
		op_bpf_programs_count_ticks(&bpf->programs, bpf->divisor);
	return NULL;
}

static op_must_check struct op_error *bpf_enable(struct op_source *source, bool on)
{
	struct op_source *probes = bpf_of(source)->inner[PROBES].source;

	OP_TRY(run_sampler(bpf_of(source), on));
	return probes ? probes->ops->enable(probes, on) : NULL;
}

static op_must_check struct op_error *bpf_slow_down(struct op_source *source, uint32_t divisor)
{
	struct bpf_source *bpf = bpf_of(source);
	struct op_source *cpus = bpf->inner[CPUS].source;

	op_bpf_programs_hold_ticks(&bpf->programs);
	bpf->programs.control->slow_down = bpf->divisor = divisor;
	OP_TRY(cpus->ops->slow_down(cpus, divisor));
	if (bpf->on)
		op_bpf_programs_count_ticks(&bpf->programs, divisor);
	return NULL;
}

static op_must_check struct op_error *bpf_follow_cgroup(struct op_source *source, int dir)
{
	struct bpf_source *bpf = bpf_of(source);
	struct op_source *probes = bpf->inner[PROBES].source;
	struct stat st;

	if (fstat(dir, &st) < 0)
		return op_error_os(errno, NULL, "cannot open the cgroup");
	if (probes)
		OP_TRY(probes->ops->follow_cgroup(probes, dir));
	__atomic_store_n(&bpf->programs.control->cgroup, st.st_ino, __ATOMIC_RELAXED);
	return NULL;
}

static op_must_check struct op_error *bpf_watch(struct op_source *source, const struct op_ids *tids)
{
	op_vec_each(tid, tids)
		op_bpf_programs_watch(&bpf_of(source)->programs, *tid);
	return NULL;
}

static op_must_check struct op_error *bpf_set_recipe(struct op_source *source, uint32_t tgid,
						     const struct op_recipe *recipe)
{
	struct op_recipe_table *table = bpf_of(source)->programs.recipes;

	if (!recipe)
		op_recipe_table_forget(table, tgid);
	else if (!op_recipe_table_set(table, tgid, recipe))
		return op_error_os(ENOSPC, NULL, "cannot read the frames of process %u", tgid);
	return NULL;
}

static void bpf_wake_for(struct op_source *source, unsigned int wanted)
{
	struct bpf_source *bpf = bpf_of(source);
	struct op_source *cpus = bpf->inner[CPUS].source;

	__atomic_store_n(&bpf->programs.control->awaiting_words, wanted & OP_WAKE_RECIPE,
			 __ATOMIC_SEQ_CST);
	if (cpus->ops->wake_for)
		cpus->ops->wake_for(cpus, wanted & OP_WAKE_NOTE);
}

static void bpf_read_times(struct op_source *source, op_times_fn *take, void *data)
{
	struct op_source *cpus = bpf_of(source)->inner[CPUS].source;

	cpus->ops->read_times(cpus, take, data);
}

static void bpf_destroy(struct op_source *source)
{
	struct bpf_source *bpf = bpf_of(source);

	op_closep(&source->fd);
	for (int i = 0; i < INNER_SOURCES; i++) {
		if (bpf->inner[i].source)
			bpf->inner[i].source->ops->destroy(bpf->inner[i].source);
		free(bpf->inner[i].shown);
	}
	op_bpf_programs_close(&bpf->programs);
	op_vec_deinit(&bpf->unannounced);
	op_vec_deinit(&bpf->lanes);
	op_vec_deinit(&bpf->probe_words);
	free(bpf);
}

static const struct op_source_ops bpf_ops = {
	.fill = bpf_fill,
	.peek = bpf_peek,
	.pop = bpf_pop,
	.release = bpf_release,
	.enable = bpf_enable,
	.slow_down = bpf_slow_down,
	.follow_cgroup = bpf_follow_cgroup,
	.watch = bpf_watch,
	.set_recipe = bpf_set_recipe,
	.wake_for = bpf_wake_for,
	.read_times = bpf_read_times,
	.destroy = bpf_destroy,
};

static op_must_check struct op_error *wait_on(struct bpf_source *bpf, int fd)
{
	struct epoll_event wanted = { .events = EPOLLIN };

	if (bpf->base.fd < 0)
		bpf->base.fd = epoll_create1(EPOLL_CLOEXEC);
	if (bpf->base.fd < 0 || epoll_ctl(bpf->base.fd, EPOLL_CTL_ADD, fd, &wanted) < 0)
		return op_error_os(errno, NULL, "cannot wait for samples");
	return NULL;
}

static op_must_check struct op_error *add_rings(struct bpf_source *bpf, enum op_bpf_ring_kind kind)
{
	const struct op_bpf_programs *programs = &bpf->programs;

	for (uint32_t cpu = 0; programs->rings[kind] && cpu < programs->n_cpus; cpu++) {
		const struct op_bpf_lane lane = {
			.ring = op_bpf_programs_ring(programs, kind, cpu),
			.kind = kind,
			.size = programs->constants.ring_size[kind],
			.slack = OP_BPF_RING_SLACK(programs->constants.stack_size),
			.record.cpu = cpu,
		};

		OP_TRY(op_vec_push(&bpf->lanes, lane));
		bpf->base.n_lanes++;
		bpf->base.buffer_bytes += lane.size;
	}
	return NULL;
}

static op_must_check struct op_error *add_inner(struct bpf_source *bpf, struct inner_source *inner,
						struct op_source_config config)
{
	inner->settings.stack_size =
		op_min(inner->settings.stack_size, (uint32_t)OP_PERF_STACK_SIZE);
	config.settings = &inner->settings;
	config.sampler = &bpf->programs.sampler;
	OP_TRY(op_perf_source_create(&config, &inner->source));
	inner->shown = calloc(inner->source->n_lanes, sizeof(*inner->shown));
	OP_TRY_ALLOC(inner->shown);
	inner->first_lane = bpf->base.n_lanes;
	bpf->base.n_lanes += inner->source->n_lanes;
	bpf->base.buffer_bytes += inner->source->buffer_bytes;
	return wait_on(bpf, inner->source->fd);
}

/*
 * A timer fires in both modes, or its ticks in the other would seem to be missed. It skips idle CPUs
 * if it can: the kernel limits the samples between two ticks of the scheduler, and those have none.
 */
static op_must_check struct op_error *add_cpus(struct bpf_source *bpf,
					       struct op_source_config config)
{
	const struct op_bpf_constants *constants = &bpf->programs.constants;
	struct inner_source *cpus = &bpf->inner[CPUS];

	for (uint32_t i = 0; i < constants->n_events; i++) {
		bpf->events[i] = config.events[i];
		if (constants->events[i] & OP_BPF_TIMER)
			bpf->events[i].kernel = bpf->events[i].user = true;
	}
	cpus->settings = (struct op_settings){ .note_size = config.settings->note_size };
	config.events = bpf->events;
	config.n_events = constants->n_events;
	config.probes = NULL;
	config.skips_idle = constants->by_process || constants->by_cgroup;
	return add_inner(bpf, cpus, config);
}

/* The plan of a perf source takes the last event to be the probes', and opens none of that kind. */
static op_must_check struct op_error *add_probes(struct bpf_source *bpf,
						 struct op_source_config config)
{
	const struct op_bpf_programs *programs = &bpf->programs;
	struct op_event events[OP_EVENTS_MAX];

	for (uint32_t i = 0; i < config.n_events; i++)
		events[i] = config.events[config.n_events - 1];
	if (config.settings->probe_stacks && config.settings->stack_size > OP_PERF_STACK_SIZE)
		op_warnf(config.notices, ERANGE, "--source=module copies as much for a probe",
			 "--stack-size applies to samples, but a probe copies at most 64K");
	bpf->inner[PROBES].settings = *config.settings;
	config.events = events;
	config.is_prompt = false;
	config.on_probe = programs->constants.probe_words ? &programs->on_probe : NULL;
	for (uint32_t cpu = 0; config.on_probe && cpu < programs->n_cpus; cpu++) {
		const struct op_probe_words words = {
			.ring = op_bpf_programs_ring(programs, OP_BPF_PROBES, cpu),
			.size = programs->constants.ring_size[OP_BPF_PROBES],
		};

		OP_TRY(op_vec_push(&bpf->probe_words, words));
		bpf->base.buffer_bytes += words.size;
	}
	return add_inner(bpf, &bpf->inner[PROBES], config);
}

static op_must_check struct op_error *start(struct bpf_source *bpf, struct op_source_config *config)
{
	OP_TRY(op_check_stack_size(config->settings, OP_SOURCE_BPF));
	OP_TRY(op_bpf_programs_load(&bpf->programs, config));
	OP_TRY(op_bpf_list_functions(&bpf->programs.bpf, &bpf->unannounced));
	OP_TRY(wait_on(bpf, ring_buffer__epoll_fd(bpf->programs.doorbell)));
	for (uint32_t i = 0; i < config->n_events; i++) {
		bpf->decoder.events.of_counter[i] = i;
		if (config->events[i].kind == OP_EVENT_OFF_CPU)
			bpf->decoder.events.off_cpu = i;
	}
	if (bpf->programs.constants.off_cpu)
		op_bpf_decoder_find_scheduler(&bpf->decoder);
	OP_TRY(add_rings(bpf, OP_BPF_SAMPLES));
	OP_TRY(add_rings(bpf, OP_BPF_SWITCHES));
	OP_TRY(add_cpus(bpf, *config));
	if (config->probes)
		OP_TRY(add_probes(bpf, *config));
	/* The programs themselves wait for the exec. */
	return config->settings->on_exec ? run_sampler(bpf, true) : NULL;
}

struct op_error *op_bpf_source_create(struct op_source_config *config, struct op_source **out)
{
	struct bpf_source *bpf = calloc(1, sizeof(*bpf));

	OP_TRY_ALLOC(bpf);
	bpf->base = (struct op_source){ .ops = &bpf_ops, .name = "bpf", .fd = -1, .n_lanes = 1 };
	bpf->divisor = 1;

	struct op_error *err = start(bpf, config);

	if (err)
		bpf_destroy(&bpf->base);
	else
		*out = &bpf->base;
	return err;
}
