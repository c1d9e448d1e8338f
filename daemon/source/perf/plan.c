// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/plan.h"

#include "daemon/source/perf/ring.h"
#include "daemon/source/rate.h"
#include "libop/base/file.h"
#include "libop/profile/coverage.h"
#include "module/uapi.h"

enum {
	ENTRY_BYTES = 64, /* the unit of --buffer-size: a sample with no stack */
	RING_PREFERRED = 2 << 20,
	RING_MAX = 64 << 20,
	NOTES_RING = 256 << 10,
	EXEC_NOTES = 256, /* the notes of any exec take more bytes than this */
	SLOTS_MIN = 8,
	PROBE_STACK = 16 << 10, /* less than usual, since calls come in bursts */
};

static uint64_t round_down_pow2(uint64_t n)
{
	return 1ULL << (63 - __builtin_clzll(n | 1));
}

/*
 * Every record ends with the same struct sample_id, whichever event wrote it. The page size is asked
 * for only as room after the cgroup; take_cgroup() says why.
 */
static struct perf_event_attr base_attr(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.type = type,
		.config = config,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE,
		.exclude_hv = 1,
	};
}

/* Makes the samples of @attr carry the kernel chain, the user registers and the user stack. */
static void add_stacks(const struct op_perf_plan *plan, const struct op_settings *settings,
		       struct perf_event_attr *attr)
{
	uint32_t size = settings->stack_size ?: OP_PERF_STACK_MAX;

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = !settings->go_stacks;
	/* Without this, newer kernels require privilege even if the kernel is excluded. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->sample_max_stack = (uint16_t)plan->chain_max;
	attr->sample_regs_user = OP_PERF_REGS_MASK;
#if OP_HAS_LINK_REGISTER
	attr->sample_type |= PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = 1ULL << OP_REG_LINK;
#endif
	attr->sample_stack_user = op_min(size, (uint32_t)OP_PERF_STACK_MAX) & ~7U;
}

static struct op_perf_stream sampled_stream(const struct op_event *event, uint32_t index)
{
	struct op_perf_stream stream = {
		.attr = base_attr(event->perf_type, event->perf_config),
		.kind = OP_PERF_SAMPLES,
		.type = OP_RECORD_SAMPLE,
		.sampled = event,
		.event = index,
		.weight = event->period,
		.name = event->name,
	};

	stream.attr.config1 = event->perf_config1;
	stream.attr.config2 = event->perf_config2;
	stream.attr.exclude_kernel = !event->kernel;
	stream.attr.exclude_user = !event->user;
	stream.attr.sample_period = event->frequency ?: event->period;
	stream.attr.freq = event->frequency != 0;
	/*
	 * With a fixed period, PERF_SAMPLE_PERIOD makes a software event sample every occurrence.
	 */
	if (event->frequency)
		stream.attr.sample_type |= PERF_SAMPLE_PERIOD;
	return stream;
}

/* The kernel makes no use of @sig_data here, so it can tell the sampler which event has fired. */
static void hand_to_sampler(struct op_perf_stream *stream, const int *sampler)
{
	stream->sampler = sampler;
	stream->attr.sig_data = stream->event;
	/* The kernel refuses a program that reads the stacks of a precise event without this. */
	if (stream->sampled->precise_max)
		stream->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
}

/* Only the chain tells where a precise counter's interrupt came, and so whose stack was copied. */
static void add_sampled_stacks(const struct op_perf_plan *plan, const struct op_settings *settings,
			       struct op_perf_stream *stream)
{
	add_stacks(plan, settings, &stream->attr);
	if (!stream->sampled->precise_max)
		return;
	stream->drops_callers = stream->attr.exclude_callchain_user;
	stream->attr.exclude_callchain_user = 0;
}

/* A sample of user mode may skid into the kernel, and then only the registers have its address. */
static void allow_for_skid(struct op_perf_stream *stream)
{
	if (!op_perf_stream_is_hardware(stream) || !stream->attr.exclude_kernel || stream->sampler)
		return;
	stream->attr.sample_type |= PERF_SAMPLE_REGS_USER;
	stream->attr.sample_regs_user = OP_PERF_REGS_MASK;
}

/*
 * A ring holds about an eighth of a second of samples, since a busy machine can keep the daemon
 * waiting that long. It holds half a second where that takes little memory.
 */
static uint64_t ring_size_for(double bytes_per_s, uint32_t n_cpus)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t size = round_down_pow2((uint64_t)op_min(bytes_per_s * 0.14, (double)RING_MAX));

	uint64_t preferred = (uint64_t)op_min(op_max(bytes_per_s * 0.6, (double)RING_PREFERRED),
					      4.0 * RING_PREFERRED);

	size = op_max(size, round_down_pow2(op_min(preferred, (uint64_t)RING_MAX / n_cpus)));
	return op_max(op_min(size, round_down_pow2(memory / 32 / n_cpus)), op_perf_ring_min());
}

/*
 * Every context switch is timed, which is cheap and makes the totals exact. Stacks are expensive,
 * so they have a ring of their own, and those that do not fit in it are not copied.
 */
static op_must_check struct op_error *add_switches(struct op_perf_plan *plan,
						   const struct op_source_config *config,
						   uint32_t event, uint32_t n_cpus)
{
	struct op_perf_stream stream = {
		.attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES),
		.kind = OP_PERF_SWITCH_STACKS,
		.type = OP_RECORD_SWITCH_OUT,
		.event = event,
		.weight = 1,
		.name = config->events[event].name,
	};

	stream.attr.sample_period = 1;
	if (config->depth)
		add_stacks(plan, config->settings, &stream.attr);
	plan->ring_size[stream.kind] = ring_size_for(1000.0 * OP_PERF_STACK_MAX, n_cpus);
	OP_TRY(op_vec_push(&plan->streams, stream));

	stream.attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	stream.attr.context_switch = 1;
	stream.kind = OP_PERF_SWITCHES;
	plan->ring_size[stream.kind] = ring_size_for(0, n_cpus);
	return op_vec_push(&plan->streams, stream);
}

struct op_error *op_perf_plan_probes(struct op_perf_plan *plan,
				     const struct op_source_config *config,
				     const struct op_perf_probes *probes, uint32_t n_cpus)
{
	const struct op_settings *settings = config->settings;
	uint64_t entries = settings->cpu_buffer_size ?: settings->buffer_size;

	for (int kind = 0; kind < OP_TRACE_KINDS; kind++) {
		struct op_perf_stream stream = {
			.attr = base_attr(PERF_TYPE_TRACEPOINT, probes->ids[kind]),
			.kind = OP_PERF_PROBES,
			.type = OP_RECORD_PROBE,
			.event = config->n_events - 1,
			.point_offset = op_trace_point_offset(kind),
			.name = "probes",
			.is_uprobe = kind < OP_TRACE_KERNEL_ENTRY,
		};

		if (!probes->ids[kind])
			continue;
		stream.attr.sample_period = 1;
		stream.attr.sample_type |= PERF_SAMPLE_RAW;
		if (stream.is_uprobe) {
			plan->needs_anchors = settings->pids.n;
			/* The return address on top of the stack tells one call from another. */
			stream.attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
			stream.attr.sample_regs_user = OP_PERF_REGS_MASK;
			stream.attr.sample_stack_user = OP_PROBE_STACK_MIN;
		}
		if (settings->probe_stacks && config->depth &&
		    (kind == OP_TRACE_USER_ENTRY || kind == OP_TRACE_KERNEL_ENTRY)) {
			add_stacks(plan, settings, &stream.attr);
			if (!settings->stack_size)
				stream.attr.sample_stack_user = PROBE_STACK;
		}
		OP_TRY(op_vec_push(&plan->streams, stream));
	}
	plan->ring_size[OP_PERF_PROBES] =
		op_max(ring_size_for(settings->probe_stacks ? 3e8 : 1e8, n_cpus),
		       round_down_pow2(entries * ENTRY_BYTES));
	return NULL;
}

static void apply_size_settings(struct op_perf_plan *plan, const struct op_settings *settings)
{
	uint64_t entries = settings->cpu_buffer_size ?: settings->buffer_size;
	uint64_t *size = &plan->ring_size[OP_PERF_SAMPLES];

	if (entries)
		*size = round_down_pow2(op_max(entries * ENTRY_BYTES, op_perf_ring_min()) * 2 - 1);
	if (settings->note_size)
		plan->ring_size[OP_PERF_NOTES] = round_down_pow2(
			op_max(settings->note_size * ENTRY_BYTES, op_perf_ring_min()));
	/* OProfile's watershed is the room that is left when the reader is woken. */
	if (settings->buffer_watershed && settings->buffer_watershed * ENTRY_BYTES < *size)
		plan->watermark = *size - settings->buffer_watershed * ENTRY_BYTES;
}

struct op_error *op_perf_plan_init(struct op_perf_plan *plan, const struct op_source_config *config,
				   uint32_t n_cpus)
{
	int64_t chain_max =
		op_read_number("/proc/sys/kernel/perf_event_max_stack", OP_PERF_CHAIN_MAX);
	double bytes_per_s = 0;

	*plan = (struct op_perf_plan){ .chain_max = (uint32_t)op_min(chain_max,
								     (int64_t)OP_PERF_CHAIN_MAX) };
	/* Each wakeup costs the task an interrupt. With a sampler, a fork inherits its recipe. */
	if (config->is_prompt)
		plan->notes_watermark = config->sampler ? EXEC_NOTES : 1;
	for (uint32_t i = 0; i < config->n_events; i++) {
		const struct op_event *event = &config->events[i];

		if (event->kind == OP_EVENT_OFF_CPU)
			OP_TRY(add_switches(plan, config, i, n_cpus));
		if (!op_event_is_sampled(event))
			continue;

		struct op_perf_stream stream = sampled_stream(event, i);

		stream.is_clock = event == op_clock_event(config->events, config->n_events);
		stream.attr.exclude_idle = config->skips_idle && event->kind == OP_EVENT_TIMER;
		if (config->sampler)
			hand_to_sampler(&stream, config->sampler);
		else if (config->depth)
			add_sampled_stacks(plan, config->settings, &stream);
		allow_for_skid(&stream);
		bytes_per_s +=
			op_expected_rate(event) * (ENTRY_BYTES + stream.attr.sample_stack_user);
		OP_TRY(op_vec_push(&plan->streams, stream));
	}
	plan->ring_size[OP_PERF_SAMPLES] = ring_size_for(bytes_per_s, n_cpus);
	if (!config->depth && bytes_per_s < RING_PREFERRED)
		plan->ring_size[OP_PERF_SAMPLES] =
			op_min(plan->ring_size[OP_PERF_SAMPLES], (uint64_t)RING_PREFERRED / 4);
	plan->ring_size[OP_PERF_NOTES] = n_cpus > 64 ? NOTES_RING / 2 : NOTES_RING;
	apply_size_settings(plan, config->settings);
	/* With a sampler, this ring gets only the records of throttling. */
	if (config->sampler) {
		plan->ring_size[OP_PERF_SAMPLES] = op_perf_ring_min();
		plan->watermark = 0;
	}
	return NULL;
}

/* A ring must hold several samples, even if that leaves less of each stack. */
static void fit_stacks(struct op_perf_plan *plan)
{
	op_vec_each(stream, &plan->streams)
		stream->attr.sample_stack_user =
			(uint32_t)op_min((uint64_t)stream->attr.sample_stack_user,
					 plan->ring_size[stream->kind] / SLOTS_MIN);
}

/*
 * PERF_SAMPLE_READ on an inherited event stops tasks from swapping their events, even if it takes
 * no samples. Kernels before 6.12 refuse it.
 */
static bool can_stop_swaps(struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_READ;
	attr.inherit = attr.disabled = 1;

	op_auto_close int fd = op_perf_event_open(&attr, 0, UINT32_MAX, 0);

	return fd >= 0;
}

struct op_error *op_perf_plan_finish(struct op_perf_plan *plan, const struct op_settings *settings)
{
	struct op_perf_stream notes = {
		.attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY),
		.kind = OP_PERF_NOTES,
		.name = "forks and mappings",
	};

	notes.attr.exclude_kernel = 1;
	op_vec_each(stream, &plan->streams)
		plan->anchors_parents |= settings->pids.n && stream->kind == OP_PERF_SAMPLES;
	if ((plan->needs_anchors || plan->anchors_parents) && can_stop_swaps(notes.attr)) {
		notes.attr.sample_type |= PERF_SAMPLE_READ;
		plan->needs_anchors = plan->anchors_parents = false;
	}
	notes.attr.mmap = notes.attr.mmap2 = 1;
	notes.attr.comm = notes.attr.comm_exec = notes.attr.task = notes.attr.ksymbol = 1;
	OP_TRY(op_vec_push(&plan->streams, notes));
	op_vec_each(stream, &plan->streams) {
		stream->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
					   PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
		stream->attr.sample_id_all = 1;
		stream->attr.disabled = 1;
		stream->attr.inherit = settings->pids.n != 0;
		stream->attr.enable_on_exec = settings->on_exec;
	}
	fit_stacks(plan);
	return NULL;
}

bool op_perf_plan_shrink(struct op_perf_plan *plan)
{
	uint64_t *largest = &plan->ring_size[0];

	for (int kind = 1; kind < OP_PERF_KINDS; kind++)
		if (plan->ring_size[kind] > *largest)
			largest = &plan->ring_size[kind];
	if (*largest <= op_perf_ring_min())
		return false;
	*largest /= 2;
	plan->watermark = 0;
	fit_stacks(plan);
	return true;
}

/* Without the kernel, such an event would never take a sample. */
static bool happens_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static bool exclude_kernel_mode(struct op_perf_plan *plan)
{
	bool changed = false;

	op_vec_each(stream, &plan->streams) {
		if (stream->kind != OP_PERF_SAMPLES || stream->attr.exclude_kernel ||
		    stream->attr.exclude_user || happens_in_kernel(&stream->attr))
			continue;
		stream->attr.exclude_kernel = stream->attr.exclude_callchain_kernel = 1;
		allow_for_skid(stream);
		changed = plan->kernel_denied = true;
	}
	return changed;
}

bool op_perf_plan_fall_back(struct op_perf_plan *plan, int code)
{
	struct perf_event_attr notes = plan->streams.v[plan->streams.n - 1].attr;

	if (code == EACCES || code == EPERM)
		return exclude_kernel_mode(plan);
	if (code != EINVAL)
		return false;
	/* Drop one feature, the newest first. They came in Linux 6.0, 5.11, 5.7 and 5.1. */
	op_vec_each(stream, &plan->streams) {
		if (notes.read_format & PERF_FORMAT_LOST)
			stream->attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
		else if (notes.sample_type & PERF_SAMPLE_DATA_PAGE_SIZE)
			stream->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_DATA_PAGE_SIZE;
		else if (notes.sample_type & PERF_SAMPLE_CGROUP)
			stream->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
		else
			stream->attr.ksymbol = 0;
	}
	return notes.ksymbol;
}
