// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/profile/coverage.h"

#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/base/text.h"

/* Any run has a little time without samples: its start, and what is left of its last period. */
#define UNSAMPLED_MIN_NS (20 * OP_NS_PER_MS)

enum {
	UNSAMPLED_MIN_PERIODS = 5,
	EXPLAINED_PERCENT = 10,
	/* A virtual machine's host may steal time at any moment, so no known cause needs more. */
	UNEXPLAINED_PERCENT = 25,
	UNEXPLAINED_MIN_PERIODS = 200,
	APPS_LISTED = 4,
	APP_LISTED_PERCENT = 5,
};

#define SHORT_TASKS_CURE "record as root with --source=bpf, or raise --frequency"
#define BOTH_CURE                                                                        \
	"record as root with --source=bpf, or with a higher --frequency and the sysctl " \
	"kernel.perf_event_paranoid at 1"

struct app_share {
	const struct op_unsampled_app *app;
	double runs_ns; /* an estimate of the time in its short runs, which only orders the list */
};

static double size_of(const struct app_share *share)
{
	return (double)share->app->ns + share->runs_ns;
}

OP_DEFINE_ORDER(by_size, struct app_share,
		op_cmp(size_of(b), size_of(a)) ?: strcmp(a->app->app, b->app->app))

const struct op_event *op_clock_event(const struct op_event *events, size_t n)
{
	const struct op_event *cycles = NULL;

	for (size_t i = 0; i < n; i++) {
		if (events[i].kind == OP_EVENT_TIMER)
			return &events[i];
		if (!cycles && !strcmp(events[i].name, OP_CYCLES_NAME))
			cycles = &events[i];
	}
	return cycles;
}

/*
 * The nanoseconds in a unit of weight. A cycle has no fixed length, so it is measured. Cycles are
 * not counted in a kernel that is denied, and the applications' rows then hold the time there.
 */
static double unit_ns(const struct op_coverage *c)
{
	double cycles = (double)c->stats->n[OP_STAT_CYCLES_COUNTED];
	double counted_ns = (double)c->stats->n[OP_STAT_TARGET_CPU_NS];

	if (c->clock->kind == OP_EVENT_TIMER)
		return 1;
	for (size_t i = 0; i < c->n_apps; i++)
		counted_ns -= (double)c->apps[i].ns;
	return cycles ? op_max(counted_ns, 0.0) / cycles : 0;
}

static double period_ns(const struct op_coverage *c)
{
	return c->clock->frequency ? (double)OP_NS_PER_S / c->clock->frequency :
				     (double)c->clock->period * unit_ns(c);
}

uint64_t op_unsampled_ns(const struct op_coverage *c)
{
	if (!c->clock)
		return 0;

	uint64_t cpu_ns = c->stats->n[OP_STAT_TARGET_CPU_NS];
	uint64_t dropped = op_stats_lost(c->stats) + c->stats->n[OP_STAT_FILTERED];
	double covered = (double)c->weight * unit_ns(c) + (double)dropped * period_ns(c);

	return covered < (double)cpu_ns ? cpu_ns - (uint64_t)covered : 0;
}

/*
 * A task has a timer on each CPU, and the last period of each never ends. This asks whether half a
 * period for each of those could be a fair part of @unsampled.
 */
static bool may_be_in_short_tasks(const struct op_coverage *c, uint64_t unsampled)
{
	double periods = (double)c->stats->n[OP_STAT_TASKS_TIMED] * op_max(c->n_cpus, 2U) / 2;

	return periods * period_ns(c) >= (double)unsampled / 4;
}

/* Appends the applications that hold most of @unsampled, as far as they are known. */
static void put_apps(struct op_buffer *b, const struct op_coverage *c, uint64_t unsampled,
		     bool with_runs)
{
	op_auto_vec OP_VEC(struct app_share) shares = { 0 };
	double rest = (double)unsampled, runs = 0;
	size_t listed = 0;

	for (size_t i = 0; i < c->n_apps; i++) {
		rest -= (double)c->apps[i].ns;
		runs += (double)c->apps[i].runs;
	}

	/* The processes' clocks also run during an exit, so they can add up to more than the total. */
	double scale = rest < 0 ? (double)unsampled / ((double)unsampled - rest) : 1;
	double per_run = with_runs && runs && rest > 0 ? rest / runs : 0;

	for (size_t i = 0; i < c->n_apps; i++)
		op_ignore_error(op_vec_push(
			&shares,
			(struct app_share){ .app = &c->apps[i],
					    .runs_ns = per_run * (double)c->apps[i].runs }));
	op_vec_sort(&shares, by_size);
	op_vec_each(share, &shares) {
		const struct op_unsampled_app *app = share->app;

		if (listed == APPS_LISTED ||
		    size_of(share) < (double)unsampled * APP_LISTED_PERCENT / 100)
			break;
		op_put_format(b, "%s%s (", listed++ ? ", " : ", such as in ",
			      op_basename(app->app));
		if (share->runs_ns > (double)app->ns)
			op_put_format(b, "%" PRIu64 " short run%s)", app->runs,
				      app->runs == 1 ? "" : "s");
		else
			op_put_format(b, "%.2f s)", (double)app->ns * scale / OP_NS_PER_S);
	}
}

static op_must_check struct op_error *unexplained(const struct op_coverage *c, double percent)
{
	if (!period_ns(c) || percent <= UNEXPLAINED_PERCENT ||
	    (double)c->stats->n[OP_STAT_TARGET_CPU_NS] < UNEXPLAINED_MIN_PERIODS * period_ns(c))
		return NULL;

	double hz = OP_NS_PER_S / period_ns(c);

	return op_error_new(
		ENODATA, "if the processes are very short, raise --frequency; otherwise lower it",
		"the samples cover only %.0f%% of the CPU time: %.0f Hz was achieved, not %.0f",
		100 - percent, (100 - percent) / 100 * hz, hz);
}

struct op_error *op_coverage_warning(const struct op_coverage *c)
{
	uint64_t unsampled = op_unsampled_ns(c);

	if (unsampled < UNSAMPLED_MIN_NS ||
	    (double)unsampled < UNSAMPLED_MIN_PERIODS * period_ns(c))
		return NULL;

	double cpu_ns = (double)c->stats->n[OP_STAT_TARGET_CPU_NS];
	double percent = 100 * (double)unsampled / cpu_ns;
	bool short_tasks = may_be_in_short_tasks(c, unsampled);
	bool one_mode = !c->clock->kernel || !c->clock->user;
	op_auto_buffer struct op_buffer text = { 0 };

	/* It is no news that a mode which the user left out has no samples. */
	if (!short_tasks && one_mode)
		return NULL;
	if (!short_tasks && !c->kernel_denied)
		return unexplained(c, percent);
	if (percent < EXPLAINED_PERCENT)
		return NULL;
	/* Round down, so that 100% is printed only if there is no sample at all. */
	op_put_format(&text, "%d%% of the CPU time has no samples (%.2f of %.2f s)", (int)percent,
		      (double)unsampled / OP_NS_PER_S, cpu_ns / OP_NS_PER_S);
	put_apps(&text, c, unsampled, short_tasks);
	op_put_text(&text, ": ");
	if (short_tasks)
		op_put_format(&text, "short tasks end before the period of %.3g ms is over%s",
			      period_ns(c) / OP_NS_PER_MS,
			      c->kernel_denied || one_mode ? ", and " : "");
	if (c->kernel_denied)
		op_put_text(&text, OP_KERNEL_DENIED_TEXT);
	else if (one_mode)
		op_put_format(&text, "the event leaves out %s mode",
			      c->clock->user ? "kernel" : "user");
	return op_error_new(ENODATA,
			    !short_tasks     ? OP_KERNEL_DENIED_CURE :
			    c->kernel_denied ? BOTH_CURE :
					       SHORT_TASKS_CURE,
			    "%s", op_buffer_text(&text));
}
