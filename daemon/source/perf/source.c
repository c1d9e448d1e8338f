// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The perf_event source. Each ring buffer is a lane. Lane 0 has the statistics that the source
 * keeps itself; their time is 0, so they come first in a pass.
 */
#include <sys/epoll.h>

#include "daemon/source/perf/anchors.h"
#include "daemon/source/perf/attach.h"
#include "daemon/source/perf/events.h"
#include "daemon/source/perf/parse.h"
#include "daemon/source/perf/recipes.h"
#include "daemon/source/perf/times.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/kernel/uevent.h"
#include "libop/settings/validate.h"

#define HOTPLUG_CHECK_NS (250 * OP_NS_PER_MS)
/* Reading the clock visits every task's events, so it gets one part in this many of the time. */
#define TIMER_CHECK_PARTS 1000
#define TIMER_CHECK_MIN_NS (200 * OP_NS_PER_MS)
#define TIMER_CHECK_MAX_NS (5 * OP_NS_PER_S)
#define USUAL_NOTE_MAX 512
#define SWITCH_STACKS_HZ 2000
#define UEVENTS_TAG 1 /* in the epoll set, where all other descriptors have 0 */
#define CPU_ONLINE_UEVENT "online@/devices/system/cpu/cpu"

/* Turning switch stacks off may take at most one part in this many of the daemon's time. */
#define GATE_TIME_PARTS 100

/* Whether the events of a ring of switch stacks are on. */
enum gate {
	GATE_OPEN,
	GATE_CLOSED,
	/* A task that was being forked may have inherited the old state, so this is done twice. */
	GATE_OPENED_ONCE
};

struct perf_lane {
	struct op_perf_cpu *cpu;
	struct op_perf_ring *ring;
	enum op_perf_kind kind;
	bool ready; /* @parsed is the oldest record */
	uint32_t size; /* the bytes that it takes in the ring */
	/*
	 * The kernel reports losses in a PERF_RECORD_LOST once there is room, and through read().
	 */
	uint64_t lost_in_records, lost_read, lost_reported;
	/* Some kernels also count samples that they drop although the ring has room. */
	uint64_t lost_with_room;
	bool half_full; /* the ring was half full when the losses were last read */
	bool was_full; /* a ring of notes may have lost some, which old kernels only tell later */
	uint32_t skipped;
	uint64_t stack_credit; /* bytes of a ring of switch stacks that may be released */
	enum gate gate;
	struct op_perf_parsed parsed;
};

struct perf_source {
	struct op_source base;
	struct op_perf_events events;
	struct op_perf_probes probes;
	struct op_perf_anchors anchors;
	struct op_perf_recipes *recipes; /* NULL until there is one */
	struct perf_lane *lanes;
	/* An epoll descriptor of the rings of notes, if those wake the daemon only on request; or -1. */
	int notes;
	bool awaits_note;
	int uevents; /* a socket on which the kernel announces CPUs that come online, or -1 */
	struct op_stats stats; /* not yet reported by lane 0 */
	uint64_t filled_at, cpus_checked, timer_due;
	struct op_perf_times times;
	struct op_perf_clock clock; /* as last reported */
	/* Samples taken before @slowed_at have the old divisor. */
	uint32_t divisor, old_divisor;
	uint64_t slowed_at;
	uint64_t may_close_at; /* no gate is closed before this time */
	bool paused, has_counters;
};

static struct perf_source *perf_of(struct op_source *source)
{
	return (struct perf_source *)source;
}

/*
 * Polling alone would miss a CPU that comes online and goes again between two checks. It is still
 * needed, since there is no uevent after a suspend, or in a container with a user namespace.
 */
static void listen_for_uevents(struct perf_source *perf)
{
	struct epoll_event wanted = { .events = EPOLLIN, .data.u32 = UEVENTS_TAG };

	perf->uevents = op_uevent_socket();
	if (perf->uevents < 0 ||
	    epoll_ctl(perf->base.fd, EPOLL_CTL_ADD, perf->uevents, &wanted) < 0)
		op_closep(&perf->uevents);
}

/* Marks the CPUs that were announced as online, and returns whether there were any. */
static bool read_uevents(struct perf_source *perf)
{
	struct sockaddr_nl sender = { 0 };
	socklen_t size = sizeof(sender);
	char text[64] = "";
	bool any = false;

	while (perf->uevents >= 0 && recvfrom(perf->uevents, text, sizeof(text) - 1, 0,
					      (struct sockaddr *)&sender, &size) > 0) {
		/* A process with CAP_NET_ADMIN can send here too. Only the kernel has port 0. */
		if (sender.nl_pid || !op_starts_with(text, CPU_ONLINE_UEVENT))
			continue;
		op_vec_each(cpu, &perf->events.cpus)
			if (cpu->number == strtoul(text + strlen(CPU_ONLINE_UEVENT), NULL, 10))
				any = cpu->announced = true;
	}
	return any;
}

/* A CPU without events loses its notes as well as its samples. */
static void check_cpus(struct perf_source *perf, uint64_t now)
{
	op_vec_each(cpu, &perf->events.cpus) {
		if (!op_perf_events_check_cpu(&perf->events, cpu))
			continue;
		/* At worst, it came online just after the last check. */
		perf->stats.n[OP_STAT_CPU_GAP_NS] +=
			perf->events.on ? op_clock_ns(CLOCK_MONOTONIC) - perf->cpus_checked : 0;
		perf->stats.n[OP_STAT_NOTES_LOST]++;
	}
	perf->cpus_checked = now;
}

static void check_timer(struct perf_source *perf, uint64_t now)
{
	uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct op_perf_clock clock = op_perf_clock_read(&perf->events);
	uint64_t wait = (op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * TIMER_CHECK_PARTS;

	if (clock.ns > perf->clock.ns && clock.cycles >= perf->clock.cycles) {
		perf->stats.n[OP_STAT_TARGET_CPU_NS] += clock.ns - perf->clock.ns;
		perf->stats.n[OP_STAT_CYCLES_COUNTED] += clock.cycles - perf->clock.cycles;
		perf->clock = clock;
	}
	perf->timer_due = now + op_min(op_max(wait, TIMER_CHECK_MIN_NS), TIMER_CHECK_MAX_NS);
}

static bool is_half_full(const struct op_perf_ring *ring)
{
	return ring->head - ring->tail > ring->size / 2;
}

/* Whether the note of a mapping with a path of the usual length would not fit. */
static bool is_full(const struct op_perf_ring *ring)
{
	return ring->size - (ring->head - ring->tail) < USUAL_NOTE_MAX;
}

/*
 * A full ring stops the kernel from copying a stack at every context switch, however late the
 * daemon is. So that ring is released no faster than its credit allows.
 */
static void consume(struct perf_lane *lane, uint64_t size)
{
	lane->ring->tail += size;
	if (lane->kind == OP_PERF_SWITCH_STACKS)
		lane->stack_credit -= op_perf_ring_release(lane->ring, lane->stack_credit);
	else
		op_perf_ring_release(lane->ring, UINT64_MAX);
}

static void add_stack_credit(struct perf_source *perf, struct perf_lane *lane, uint64_t now)
{
	uint64_t per_second = (uint64_t)SWITCH_STACKS_HZ * OP_PERF_STACK_MAX / perf->divisor;
	uint64_t ms = op_min(now / OP_NS_PER_MS - perf->filled_at / OP_NS_PER_MS, 1000ULL);

	lane->stack_credit = op_min(lane->stack_credit + per_second * ms / 1000, per_second);
	consume(lane, 0);
}

/*
 * The kernel unwinds its own stack before it finds that the ring is full, and that is most of the
 * cost of a switch. So the events are off while the ring is in debt.
 */
static void work_gate(struct perf_source *perf, struct perf_lane *lane, uint64_t now)
{
	const struct op_perf_ring *ring = lane->ring;
	uint64_t held = ring->head - ring->released;

	if (lane->gate != GATE_CLOSED && held > lane->stack_credit + ring->size / 4 &&
	    now >= perf->may_close_at) {
		uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		op_perf_events_enable_kind(lane->cpu, lane->kind, false);
		lane->gate = GATE_CLOSED;
		perf->may_close_at =
			op_max(perf->may_close_at, now - OP_NS_PER_S) +
			(op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * GATE_TIME_PARTS;
	} else if (lane->gate == GATE_OPENED_ONCE ||
		   (lane->gate == GATE_CLOSED && held <= lane->stack_credit)) {
		op_perf_events_enable_kind(lane->cpu, lane->kind, true);
		lane->gate = lane->gate == GATE_CLOSED ? GATE_OPENED_ONCE : GATE_OPEN;
	}
}

static void read_losses(struct perf_source *perf, struct perf_lane *lane)
{
	uint64_t lost = op_perf_events_lost(lane->cpu, lane->kind);
	uint64_t known = op_max(lane->lost_in_records, lane->lost_read) + lane->lost_with_room;
	bool was_half_full = lane->half_full;

	op_perf_ring_refresh(lane->ring);
	lane->half_full = is_half_full(lane->ring);
	if (lost <= known)
		return;
	if (was_half_full || lane->half_full || lane->kind != OP_PERF_SAMPLES) {
		lane->lost_read = lost - lane->lost_with_room;
	} else {
		lane->lost_with_room += lost - known;
		perf->stats.n[OP_STAT_LOST_OTHER] += lost - known;
	}
}

/* Returns the tags of the descriptors that were ready. */
static uint32_t clear_wakeups(int epoll)
{
	struct epoll_event woken[64];
	uint32_t tags = 0;
	int n;

	do {
		n = epoll < 0 ? 0 : epoll_wait(epoll, woken, OP_ARRAY_SIZE(woken), 0);
		for (int i = 0; i < n; i++)
			tags |= woken[i].data.u32;
	} while (n == OP_ARRAY_SIZE(woken));
	return tags;
}

static op_must_check struct op_error *perf_fill(struct op_source *source, uint64_t *horizon)
{
	struct perf_source *perf = perf_of(source);
	bool per_task = perf->events.settings->pids.n;

	clear_wakeups(perf->notes);
	source->saw_notes = false;

	bool has_uevents = clear_wakeups(source->fd) & UEVENTS_TAG;

	if (!per_task && ((has_uevents && read_uevents(perf)) ||
			  *horizon - perf->cpus_checked >= HOTPLUG_CHECK_NS))
		check_cpus(perf, *horizon);
	if (per_task && *horizon >= perf->timer_due)
		check_timer(perf, *horizon);
	perf->stats.n[OP_STAT_PROBES_MISSED] += op_perf_probes_missed(&perf->probes);
	for (struct perf_lane *lane = perf->lanes + 1; lane < perf->lanes + source->n_lanes;
	     lane++) {
		struct op_perf_ring *ring = lane->ring;

		if (lane->kind == OP_PERF_SWITCH_STACKS)
			add_stack_credit(perf, lane, *horizon);
		op_perf_ring_refresh(ring);
		if (lane->kind == OP_PERF_SWITCH_STACKS && !perf->paused)
			work_gate(perf, lane, *horizon);
		source->saw_notes |= lane->kind == OP_PERF_NOTES && ring->head != ring->tail;
		lane->was_full |= lane->kind == OP_PERF_NOTES && is_full(ring);
		if (lane->half_full || is_half_full(ring))
			read_losses(perf, lane);
	}
	if (perf->recipes)
		op_perf_recipes_fill(perf->recipes, per_task ? perf->divisor : 1);
	perf->filled_at = *horizon;
	return NULL;
}

static bool report_losses(struct perf_lane *lane)
{
	static const enum op_stat stat_of_kind[OP_PERF_KINDS] = {
		[OP_PERF_NOTES] = OP_STAT_NOTES_LOST,
		[OP_PERF_SAMPLES] = OP_STAT_LOST_OVERFLOW,
		[OP_PERF_SWITCHES] = OP_STAT_SWITCHES_LOST,
		[OP_PERF_PROBES] = OP_STAT_PROBES_MISSED,
	};
	uint64_t count = op_max(lane->lost_in_records, lane->lost_read) - lane->lost_reported;

	lane->lost_reported += count;
	/* A switch without its stack is still timed. */
	if (!count || lane->kind == OP_PERF_SWITCH_STACKS)
		return false;
	op_record_set_lost(&lane->parsed.record, stat_of_kind[lane->kind], count);
	return true;
}

/*
 * Scales the weight of a sample while sampling is slowed down. The period of an inherited event
 * cannot be changed, so its samples are skipped instead. Returns false for those. One that has been
 * read is kept, which brings this count into step with its follower's.
 */
static bool apply_divisor(struct perf_source *perf, struct perf_lane *lane,
			  const struct op_perf_stream *stream)
{
	struct op_record *record = &lane->parsed.record;
	uint32_t divisor = record->time < perf->slowed_at ? perf->old_divisor : perf->divisor;

	if (stream->attr.inherit && ++lane->skipped < divisor && !record->sample.n_words) {
		perf->stats.n[OP_STAT_THINNED]++;
		return false;
	}
	if (stream->attr.inherit)
		record->sample.weight *= lane->skipped;
	else if (!stream->attr.freq)
		record->sample.weight *= divisor;
	lane->skipped = 0;
	return true;
}

static bool parse(struct perf_source *perf, struct perf_lane *lane)
{
	const struct op_perf_ring *ring = lane->ring;
	const struct perf_event_header header = op_perf_ring_header(ring, ring->tail);
	struct op_record *record = &lane->parsed.record;

	lane->size = header.size;
	if (header.type == PERF_RECORD_SAMPLE) {
		const struct op_perf_stream *stream =
			op_perf_events_stream(&perf->events, ring, ring->tail, lane->kind);

		if (!stream) {
			op_record_set_lost(record, OP_STAT_LOST_OTHER, 1);
			return true;
		}
		op_perf_parse_sample(ring, ring->tail, &perf->events.plan, stream, &lane->parsed);
		if (perf->recipes)
			op_perf_recipes_join(perf->recipes, lane->cpu, lane->kind, record);
		return lane->kind != OP_PERF_SAMPLES || apply_divisor(perf, lane, stream);
	}

	uint64_t previous = record->time;

	if (!op_perf_parse_note(ring, ring->tail, &lane->parsed))
		return false;
	if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT)
		op_perf_anchors_note(&perf->anchors, &perf->events.plan, record);
	if (header.type == PERF_RECORD_FORK && perf->base.times_tasks && !perf->paused)
		perf->stats.n[OP_STAT_TASKS_TIMED]++;
	if (header.type != PERF_RECORD_LOST)
		return true;
	/* The record has the time at which the loss ended, but tasks are stale from its start. */
	if (lane->kind == OP_PERF_NOTES)
		record->time = previous;
	lane->lost_in_records += record->lost.count;
	return report_losses(lane);
}

static bool advance(struct perf_source *perf, struct perf_lane *lane)
{
	if (!lane->ring)
		return op_record_take_stat(&lane->parsed.record, &perf->stats);
	while (lane->ring->tail < lane->ring->head) {
		if (parse(perf, lane))
			return true;
		consume(lane, lane->size);
	}
	/* The losses came after the last record, so they are reported with its time. */
	lane->size = 0;
	if (!lane->was_full)
		return report_losses(lane);
	lane->was_full = false;
	if (!report_losses(lane))
		op_record_set_lost(&lane->parsed.record, OP_STAT_NOTES_LOST, 0);
	return true;
}

static const struct op_record *perf_peek(struct op_source *source, uint32_t index)
{
	struct perf_lane *lane = &perf_of(source)->lanes[index];

	lane->ready = lane->ready || advance(perf_of(source), lane);
	return lane->ready ? &lane->parsed.record : NULL;
}

static void perf_pop(struct op_source *source, uint32_t index)
{
	struct perf_lane *lane = &perf_of(source)->lanes[index];

	lane->ready = false;
	if (lane->size)
		consume(lane, lane->size);
}

static op_must_check struct op_error *perf_enable(struct op_source *source, bool on)
{
	struct perf_source *perf = perf_of(source);

	/* The notes have run on meanwhile. */
	if (on && !perf->events.on && perf->has_counters)
		op_perf_times_read(&perf->times, &perf->events, NULL, NULL);
	OP_TRY(op_perf_events_enable(&perf->events, on));
	perf->paused = !on;
	if (on)
		return NULL;
	for (struct perf_lane *lane = perf->lanes + 1; lane < perf->lanes + source->n_lanes; lane++)
		read_losses(perf, lane);
	perf->timer_due = 0;
	return NULL;
}

static op_must_check struct op_error *perf_slow_down(struct op_source *source, uint32_t divisor)
{
	struct perf_source *perf = perf_of(source);

	perf->old_divisor = perf->divisor;
	perf->divisor = divisor;
	perf->slowed_at = op_clock_ns(CLOCK_MONOTONIC);
	return perf->events.settings->pids.n ? NULL :
					       op_perf_events_slow_down(&perf->events, divisor);
}

static op_must_check struct op_error *perf_follow_cgroup(struct op_source *source, int dir)
{
	return op_perf_events_follow_cgroup(&perf_of(source)->events, dir);
}

static op_must_check struct op_error *perf_set_recipe(struct op_source *source, uint32_t tgid,
						      const struct op_recipe *recipe)
{
	struct perf_source *perf = perf_of(source);

	if (!perf->recipes && !recipe)
		return NULL;
	if (!perf->recipes)
		OP_TRY(op_perf_recipes_create(&perf->events, source->fd, &perf->recipes));
	return op_perf_recipes_set(perf->recipes, tgid, recipe, source->descriptors_max / 2);
}

static void perf_wake_for(struct op_source *source, unsigned int wanted)
{
	struct perf_source *perf = perf_of(source);
	bool awaits_note = wanted & OP_WAKE_NOTE;

	if (perf->recipes)
		op_perf_recipes_wake(perf->recipes, wanted & OP_WAKE_RECIPE);
	if (perf->notes >= 0 && awaits_note != perf->awaits_note &&
	    !epoll_ctl(source->fd, EPOLL_CTL_MOD, perf->notes,
		       &(struct epoll_event){ .events = awaits_note ? EPOLLIN : 0 }))
		perf->awaits_note = awaits_note;
}

static void perf_read_times(struct op_source *source, op_times_fn *take, void *data)
{
	struct perf_source *perf = perf_of(source);

	perf->times.is_sampling =
		perf->events.on || (perf->events.settings->on_exec && !perf->paused);
	op_perf_times_read(&perf->times, &perf->events, take, data);
}

static void perf_destroy(struct op_source *source)
{
	struct perf_source *perf = perf_of(source);

	op_perf_recipes_destroy(perf->recipes);
	op_closep(&perf->notes);
	op_closep(&source->fd);
	op_closep(&perf->uevents);
	op_perf_anchors_close(&perf->anchors);
	op_perf_events_close(&perf->events);
	op_perf_probes_remove(&perf->probes);
	op_vec_deinit(&perf->times.cpus);
	free(perf->lanes);
	free(perf);
}

static const struct op_source_ops perf_ops = {
	.fill = perf_fill,
	.peek = perf_peek,
	.pop = perf_pop,
	.enable = perf_enable,
	.slow_down = perf_slow_down,
	.follow_cgroup = perf_follow_cgroup,
	.set_recipe = perf_set_recipe,
	.wake_for = perf_wake_for,
	.read_times = perf_read_times,
	.destroy = perf_destroy,
};

static op_must_check struct op_error *add_lane(struct perf_source *perf, struct op_perf_cpu *cpu,
					       enum op_perf_kind kind)
{
	struct perf_lane *lane = &perf->lanes[perf->base.n_lanes++];
	struct epoll_event wanted = { .events = EPOLLIN };
	int epoll = kind == OP_PERF_NOTES && perf->notes >= 0 ? perf->notes : perf->base.fd;

	lane->cpu = cpu;
	lane->kind = kind;
	lane->ring = &cpu->rings[kind];
	lane->parsed.record.cpu = cpu->number;
	perf->base.buffer_bytes += lane->ring->size;
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, lane->ring->fd, &wanted) < 0)
		return op_error_os(errno, NULL, "cannot wait for samples");
	return NULL;
}

static bool gather_notes(struct perf_source *perf)
{
	perf->notes = epoll_create1(EPOLL_CLOEXEC);
	perf->awaits_note = true;
	return perf->notes >= 0 && !epoll_ctl(perf->base.fd, EPOLL_CTL_ADD, perf->notes,
					      &(struct epoll_event){ .events = EPOLLIN });
}

static op_must_check struct op_error *start(struct perf_source *perf,
					    struct op_source_config *config)
{
	struct op_perf_events *events = &perf->events;

	OP_TRY(op_check_stack_size(config->settings, OP_SOURCE_PERF));
	OP_TRY(op_perf_events_find_cpus(events));
	OP_TRY(op_perf_plan_init(&events->plan, config, (uint32_t)events->cpus.n));
	if (config->probes) {
		OP_TRY(op_perf_probes_define(&perf->probes, config->probes));
		if (config->on_probe)
			OP_TRY(op_perf_probes_attach(&perf->probes, *config->on_probe));
		OP_TRY(op_perf_plan_probes(&events->plan, config, &perf->probes,
					   (uint32_t)events->cpus.n));
	}
	OP_TRY(op_perf_plan_finish(&events->plan, config->settings));
	perf->base.fd = epoll_create1(EPOLL_CLOEXEC);
	if (perf->base.fd < 0 ||
	    (config->is_prompt && !events->plan.needs_anchors && !gather_notes(perf)))
		return op_error_os(errno, NULL, "cannot wait for samples");
	if (!config->settings->pids.n)
		listen_for_uevents(perf);
	OP_TRY(op_perf_events_open(events, config->notices));
	if (config->settings->pids.n)
		OP_TRY(op_perf_attach(events, config->notices));
	op_vec_each(stream, &events->plan.streams)
		perf->has_counters |= op_perf_stream_is_hardware(stream);
	perf->base.kernel_denied = events->plan.kernel_denied;
	perf->stats.n[OP_STAT_TASKS_TIMED] = op_perf_events_timed_threads(events);
	perf->base.times_tasks = perf->stats.n[OP_STAT_TASKS_TIMED];
	config->stack_size = events->plan.streams.v[0].attr.sample_stack_user;
	perf->lanes = calloc(1 + events->cpus.n * OP_PERF_KINDS, sizeof(*perf->lanes));
	if (!perf->lanes)
		return op_error_os(errno, NULL, "cannot wait for samples");
	op_vec_each(cpu, &events->cpus)
		for (int kind = 0; kind < OP_PERF_KINDS; kind++)
			if (cpu->rings[kind].page)
				OP_TRY(add_lane(perf, cpu, kind));
	perf->cpus_checked = op_clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

struct op_error *op_perf_source_create(struct op_source_config *config, struct op_source **out)
{
	struct perf_source *perf = malloc(sizeof(*perf));

	OP_TRY_ALLOC(perf);
	*perf = (struct perf_source){
		.base = { .ops = &perf_ops, .name = "perf", .fd = -1, .n_lanes = 1 },
		.events = OP_PERF_EVENTS_INIT(config->settings),
		.probes = OP_PERF_PROBES_INIT,
		.anchors = { .most = &perf->base.descriptors_max, .notices = config->notices },
		.notes = -1,
		.uevents = -1,
		.divisor = 1,
	};

	struct op_error *err = start(perf, config);

	if (err)
		perf_destroy(&perf->base);
	else
		*out = &perf->base;
	return err;
}
