// SPDX-License-Identifier: GPL-2.0-or-later
/* Warns of lost samples, scaled counters and missing names, and says how to cure each. */
#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/fleet/read/reader.h"
#include "libop/profile/cgroup_gap.h"
#include "libop/query/coverage.h"
#include "libop/query/cpu_time.h"
#include "libop/query/problem.h"
#include "libop/query/rows.h"
#include "libop/query/runtime.h"
#include "libop/query/stack_cure.h"
#include "libop/query/steps.h"
#include "libop/query/switch_cost.h"

/* The sizes are above the defaults of every source, and within their limits. */
#define BIGGER_BUFFERS \
	"a larger --cpu-buffer-size, such as 524288 (without root, raise 'ulimit -l' too)"

/* Thresholds for the warnings. The first three are percentages. */
enum {
	MANY_UNNAMED = 10,
	MANY_UNKNOWN = 5,
	WORTH_LISTING = 1,
	IMAGES_LISTED = 3
};

/* Less time than this on CPUs that lack an event is not worth a warning. */
#define ABSENT_MIN_PERCENT 0.5

static const char *const loss_cures[] = {
	[OP_STAT_LOST_OVERFLOW] = ("record at a lower --frequency, or with " BIGGER_BUFFERS),
	[OP_STAT_LOST_BACKLOG] = "the daemon fell behind: record at a lower --frequency",
	[OP_STAT_LOST_DISK] = "make room on the session's disk, or set --max-size",
	[OP_STAT_LOST_DAMAGED] = "restore the damaged files from a copy if you have one",
	[OP_STAT_LOST_OTHER] = "record at a lower --frequency, or with a larger count",
	[OP_STAT_LOST_UNSENT] = OP_UNSENT_CURE,
};

static const char *loss_cure(const struct op_profile *profile, enum op_stat reason)
{
	op_vec_each(origin, &profile->origins)
		if (reason == OP_STAT_LOST_OTHER && !strcmp(origin->source, "bpf"))
			return "the timer was held up, as on a busy hypervisor, or other BPF code "
			       "ran: record at a lower --frequency, or with --source=perf";
	return loss_cures[reason];
}

struct image_share {
	const struct op_result_image *image;
	uint64_t samples;
};

typedef OP_VEC(struct image_share) share_vec;

/* @unnamed has an element for each image. */
static void add_entry(struct op_result *result, const struct op_result_entry *entry,
		      struct image_share *unnamed)
{
	const struct op_context *context = op_context_at(&result->profile, entry->context);
	struct op_result_image *image = op_result_site_image(result, entry->site);
	uint64_t count = op_sample_at(&result->profile, entry->sample)->count;
	struct op_health *health = &result->health;

	result->columns.v[entry->column].total += entry->value;
	result->columns.v[entry->column].observations += count;
	image->selected = true;
	health->samples += count;
	health->by_end[context->end] += count;
	health->complete += context->end == OP_END_COMPLETE ? count : 0;
	health->truncated += op_stack_is_truncated(context->end) ? count : 0;
	/* A hidden image without a problem is code that kallsyms never lists, even to root. */
	if (image->ident->kind == OP_IMAGE_KERNEL_HIDDEN && image->ident->problem) {
		health->kernel_hidden += count;
	} else if (entry->symbol != OP_NONE &&
		   result->symbols.v[entry->symbol].flags & OP_SYMBOL_UNNAMED) {
		image = result->symbols.v[entry->symbol].image;
		health->unnamed += count;
		unnamed[image->index].image = image;
		/* The reader's check of such a binary has already warned about its names. */
		unnamed[image->index].samples += image->path_only ? 0 : count;
	}
}

#define WARN(cure, ...) op_result_warn(result, op_error_new(ENODATA, cure, __VA_ARGS__))

static void warn_counter(struct op_result *result, const struct op_event *event)
{
	const struct op_counter_times *times = &event->times;
	double absent = op_percent(times->absent_ns, times->absent_ns + times->enabled_ns);

	if (times->enabled_ns && !times->running_ns)
		WARN(OP_MULTIPLEXED_CURE, "%s never had a counter, so it has no samples",
		     event->name);
	else if (op_event_is_scaled(event))
		WARN(OP_MULTIPLEXED_CURE,
		     "%s was multiplexed: it had a counter for %.1f%% of the time, so its counts "
		     "are scaled by %.2f",
		     event->name, op_percent(times->running_ns, times->enabled_ns),
		     (double)times->enabled_ns / (double)times->running_ns);
	if (absent >= ABSENT_MIN_PERCENT)
		WARN(OP_ABSENT_CURE,
		     "%s was not counted for %.1f%% of the time, on CPUs that have no such event",
		     event->name, absent);
}

void op_query_warn_counters(struct op_result *result)
{
	if (result->query->probes)
		return;
	op_vec_each(event, &result->profile.events)
		warn_counter(result, event);
	if (result->has_estimated_time && (result->query->wall || result->want & OP_WANT_TIMES))
		WARN("record again, to have it measured",
		     "%s recorded these cycles, so their CPU time is an estimate",
		     strcmp(result->origin->source, OP_SOURCE_PERF_DATA) != 0 ? "an older release" :
										"perf");
}

/* Nothing is known about a lost sample, so losses are compared with all that was read. */
static void warn_losses(struct op_result *result, uint64_t kept)
{
	const struct op_stats *stats = &result->profile.stats;
	uint64_t lost = op_stats_lost(stats);
	enum op_stat worst = OP_STAT_LOST_OVERFLOW;
	struct op_error *gap = op_cgroup_gap_warning(stats);

	for (enum op_stat reason = worst; reason <= OP_STAT_LOST_OTHER; reason++)
		if (stats->n[reason] > stats->n[worst])
			worst = reason;
	if (stats->n[OP_STAT_LOST_UNSENT] > stats->n[worst])
		worst = OP_STAT_LOST_UNSENT;
	if (stats->n[OP_STAT_SEGMENTS_UNSENT])
		op_result_warn(result, op_unsent_segments_warning(stats));
	if (lost)
		WARN(loss_cure(&result->profile, worst),
		     "%" PRIu64 " sample%s (%.1f%%) %s lost (%s %" PRIu64 ")", lost,
		     lost == 1 ? "" : "s", op_percent(lost, kept + lost),
		     lost == 1 ? "was" : "were", op_stat_name(worst), stats->n[worst]);
	if (stats->n[OP_STAT_NOTES_LOST])
		WARN(OP_NOTES_CURE,
		     "%" PRIu64 " records of forks and mappings were lost, so some samples may "
		     "be in unknown code",
		     stats->n[OP_STAT_NOTES_LOST]);
	if (stats->n[OP_STAT_OVER_BUDGET_NS])
		WARN("raise it, or record fewer processes with --pid or --cgroup",
		     "--max-overhead could not be met at any sampling rate for %.0f s",
		     (double)stats->n[OP_STAT_OVER_BUDGET_NS] / OP_NS_PER_S);
	if (stats->n[OP_STAT_CPU_GAP_NS])
		WARN("--source=module samples a CPU from the moment that it comes up",
		     "CPUs that came online ran unsampled for up to %.3f s",
		     (double)stats->n[OP_STAT_CPU_GAP_NS] / OP_NS_PER_S);
	if (gap)
		op_result_warn(result, gap);
	if (stats->n[OP_STAT_PROBES_MISSED] && result->query->probes)
		WARN("probe fewer functions, or record with " BIGGER_BUFFERS,
		     "%" PRIu64 " probe hits were missed", stats->n[OP_STAT_PROBES_MISSED]);
}

static void warn_rate(struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	const uint64_t *stats = profile->stats.n;
	uint64_t kept = 0;

	op_table_each(const struct op_sample, sample, &profile->samples) {
		const struct op_event *event =
			&profile->events.v[op_context_at(profile, sample->context)->event];

		if (op_event_is_sampled(event))
			kept += sample->count;
	}
	warn_losses(result, kept);
	if (stats[OP_STAT_THROTTLED])
		WARN("record at a lower --frequency, or raise kernel.perf_event_max_sample_rate",
		     "the kernel throttled sampling %" PRIu64 " times, so busy stretches count "
		     "for too little",
		     stats[OP_STAT_THROTTLED]);
}

/* A report of probes does not rest on samples. */
static void warn_unsampled(struct op_result *result, uint32_t flags)
{
	struct op_coverage coverage = op_result_coverage(result);
	struct op_error *warning = result->query->probes ? NULL : op_coverage_warning(&coverage);

	if (warning)
		op_result_warn(result, warning);
	else if (flags & OP_KERNEL_DENIED)
		WARN(OP_KERNEL_DENIED_CURE, OP_KERNEL_DENIED_TEXT);
}

static void warn_stacks(struct op_result *result, bool recorded)
{
	const struct op_health *health = &result->health;

	if (result->want & (OP_WANT_STACKS | OP_WANT_CALLS) && health->samples && !recorded &&
	    !result->profile.arcs.n && !result->query->probes)
		WARN("record without --no-callgraph, or after opcontrol --callgraph=1024",
		     "the samples have no callers");
}

static void warn_kernel(struct op_result *result)
{
	if (result->health.kernel_hidden && !(result->profile.traits & OP_CLASSIC_REPORTS))
		WARN("record as root, with the sysctl kernel.kptr_restrict at 0 or 1",
		     "the kernel's addresses were hidden, so %.1f%% of the samples have no names",
		     op_percent(result->health.kernel_hidden, result->health.samples));
}

OP_DEFINE_ORDER(compare_shares, struct image_share,
		op_cmp(b->samples, a->samples) ?:
			(a->samples ? strcmp(a->image->name, b->image->name) : 0))

static const char *generated_naming_cure(const struct op_result *result, uint32_t index)
{
	const struct op_profile *profile = &result->profile;
	enum op_jit_maker runtime = op_runtime_of_jit(profile, index);
	const struct op_profile_image *image = &profile->images.v[index];
	bool has_map = false;

	if (result->query->native && op_runtime_was_read(profile, runtime))
		return "leave out --native, to see the functions that were read from the runtime";
	if (op_problem_of(&image->ident) == OP_PROBLEM_FOREIGN_MAP)
		return "remove that file, so that the runtime writes its own, and record again";
	op_vec_each(function, &image->functions)
		has_map |= !!function->name;
	if (has_map || image->ident.problem)
		return "the runtime's map gives no sure name there; a jitdump does, if the runtime "
		       "can write one";
	switch (runtime) {
	case OP_RUNTIME_JVM:
		return "Java's methods are named unless stacks or runtimes are off, or its version "
		       "is not 17, 21 or 25; then run java with -XX:+UnlockDiagnosticVMOptions "
		       "-XX:+DumpPerfMapAtExit, and record until it exits";
	case OP_RUNTIME_PYTHON:
		return "Python's functions are named unless stacks or runtimes are off, or its "
		       "version is not known; then run it with -X perf (3.12 or later)";
	case OP_RUNTIME_NODE:
		return "node's functions are named unless stacks or runtimes are off, or its version "
		       "is not known; then run node with --perf-basic-prof";
	default:
		return "have what generates that code write a perf map, /tmp/perf-PID.map, or a jitdump";
	}
}

static const char *naming_cure(const struct op_result *result, const struct op_result_image *image)
{
	const struct op_ident *ident = image->ident;

	if (ident->kind == OP_IMAGE_JIT)
		return generated_naming_cure(result, image->index);
	if (ident->kind == OP_IMAGE_KERNEL_HIDDEN)
		return "the kernel generated it: a seccomp filter, which never has a name, or a BPF "
		       "program, which needs the sysctl net.core.bpf_jit_kallsyms at 1";
	if (ident->kind == OP_IMAGE_UNKNOWN)
		return op_unknown_code_cure(result);
	if (ident->kind == OP_IMAGE_FILE && ident->problem)
		return ident->id_size && op_problem_of(ident) != OP_PROBLEM_NO_BUILD_ID ?
			       "put the build that ran in a directory, under the same name, "
			       "and give that with --image-path" :
			       op_unusable_file_cure(ident);
	return "install their debug symbols (Debian: the -dbgsym packages), set DEBUGINFOD_URLS, "
	       "or give unstripped copies of the same names with --image-path";
}

static op_must_check struct op_error *warn_unnamed(struct op_result *result, share_vec *shares)
{
	op_auto_buffer struct op_buffer list = { 0 };
	uint64_t all = result->health.samples, unnamed = 0;
	bool unreadable = false;

	op_vec_each(share, shares) {
		unnamed += share->samples;
		unreadable |= op_percent(share->samples, all) >= WORTH_LISTING &&
			      share->image->ident->problem;
	}
	if (op_percent(unnamed, all) <= MANY_UNNAMED && !unreadable)
		return NULL;
	op_vec_sort(shares, compare_shares);
	for (size_t i = 0; i < op_min(shares->n, (size_t)IMAGES_LISTED); i++) {
		const struct image_share *share = &shares->v[i];

		if (i && op_percent(share->samples, all) < WORTH_LISTING)
			break;
		op_put_format(&list, "%s%s (%.1f%%", i ? ", " : "", share->image->name,
			      op_percent(share->samples, all));
		if (share->image->ident->problem)
			op_put_format(&list, ": %s", share->image->ident->problem);
		op_put_text(&list, ")");
	}
	WARN(naming_cure(result, shares->v[0].image),
	     "%.1f%% of the samples are in functions with no name, in %s", op_percent(unnamed, all),
	     op_buffer_text(&list));
	return op_buffer_error(&list);
}

OP_DEFINE_ORDER(compare_names, const struct op_result_image *, strcmp((*a)->name, (*b)->name))

/* The session holds the names, but source lines need the same build that was sampled. */
static op_must_check struct op_error *warn_lines(struct op_result *result)
{
	op_auto_vec OP_VEC(const struct op_result_image *) lacking = { 0 };
	op_auto_vec OP_VEC(bool) shown = { 0 };

	OP_TRY(op_vec_resize(&shown, result->images.n));
	op_vec_each(entry, &result->entries)
		shown.v[op_result_site_image(result, entry->shown_site)->index] = true;
	op_vec_each(image, &result->images)
		if (shown.v[image->index] && image->binary && !image->path_only &&
		    image->ident->kind == OP_IMAGE_FILE && !op_binary_debug_path(image->binary) &&
		    op_binary_info(image->binary)->state != OP_BINARY_FOUND)
			OP_TRY(op_vec_push(&lacking, image));
	op_vec_sort(&lacking, compare_names);
	op_vec_each(image, &lacking) {
		enum op_binary_state state = op_binary_info((*image)->binary)->state;

		WARN("give the recorded build's directory with --image-path",
		     "%s %s, so it has no lines or inlined calls", (*image)->name,
		     state == OP_BINARY_CHANGED ? "has been rebuilt" :
		     state == OP_BINARY_FOREIGN ? "is for another architecture here" :
						  "cannot be read");
	}
	return NULL;
}

static bool shows_runtime_frames(const struct op_result *result)
{
	op_vec_each(symbol, &result->symbols)
		if (symbol->flags & OP_SYMBOL_RUNTIME)
			return true;
	return false;
}

void op_query_warn_runtimes(struct op_result *result)
{
	struct op_stats stats = { 0 };

	for (const struct op_result *side = result; side; side = side->old)
		if (shows_runtime_frames(side))
			op_stats_add(&stats, &side->profile.stats);

	uint64_t late = stats.n[OP_STAT_RUNTIME_APPROXIMATE];
	uint64_t unknown = stats.n[OP_STAT_RUNTIME_UNKNOWN];
	uint64_t all = op_max(stats.n[OP_STAT_RUNTIME_STACKS], op_max(late, unknown));

	if (late)
		WARN("for exact ones, record as root with --source=bpf or --source=module",
		     "a runtime's frames were read just after the sample in %" PRIu64 " of %" PRIu64
		     " stacks, so they are approximate",
		     late, all);
	if (op_percent(unknown, all) > MANY_UNKNOWN)
		WARN("they are shown as [unknown], and --native shows the code that ran them",
		     "%.1f%% of the stacks with a runtime's frames have some that could not be read "
		     "or named (runtime_unknown %" PRIu64 ")",
		     op_percent(unknown, all), unknown);
}

struct op_error *op_query_check_health(struct op_result *result)
{
	op_auto_vec share_vec unnamed = { 0 };
	uint32_t flags = 0; /* of all origins that have selected samples */
	bool stacks = false; /* some selected sample has a stack */

	OP_TRY(op_vec_resize(&unnamed, result->images.n));
	op_vec_each(entry, &result->entries) {
		const struct op_context *context = op_context_at(&result->profile, entry->context);

		flags |= result->profile.origins.v[context->origin].flags;
		stacks |= context->end != OP_END_NO_STACK && context->end != OP_END_OUTSIDE;
		add_entry(result, entry, unnamed.v);
	}
	warn_rate(result);
	warn_stacks(result, stacks);
	op_query_warn_switch_cost(result);
	warn_unsampled(result, flags);
	warn_kernel(result);
	if (result->want & (OP_WANT_LINES | OP_WANT_INLINES))
		OP_TRY(warn_lines(result));
	return warn_unnamed(result, &unnamed);
}
