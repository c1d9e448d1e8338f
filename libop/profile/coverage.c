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

uint64_t op_unsampled_ns(const struct op_coverage *c)
{
	if (!c->timer)
		return 0;

	uint64_t cpu_ns = c->stats->n[OP_STAT_TARGET_CPU_NS];
	uint64_t dropped = op_stats_lost(c->stats) + c->stats->n[OP_STAT_FILTERED];

	return cpu_ns - op_min(cpu_ns, c->sampled_ns + dropped * c->timer->period);
}

/*
 * A task has a timer on each CPU, and the last period of each never ends. This asks whether half a
 * period for each of those could be a fair part of @unsampled.
 */
static bool may_be_in_short_tasks(const struct op_coverage *c, uint64_t unsampled)
{
	double periods = (double)c->stats->n[OP_STAT_TASKS_TIMED] * op_max(c->n_cpus / 2, 1U);

	return periods * (double)c->timer->period >= (double)unsampled / 4;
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
			op_put_format(b, "%.2f s)",
				      (double)op_min(app->ns, unsampled) / OP_NS_PER_S);
	}
}

static op_must_check struct op_error *unexplained(const struct op_coverage *c, double percent)
{
	double hz = (double)OP_NS_PER_S / (double)c->timer->period;

	if (percent <= UNEXPLAINED_PERCENT ||
	    c->stats->n[OP_STAT_TARGET_CPU_NS] / c->timer->period < UNEXPLAINED_MIN_PERIODS)
		return NULL;
	return op_error_new(
		ENODATA, "if the processes are very short, raise --frequency; otherwise lower it",
		"the samples cover only %.0f%% of the CPU time: %.0f Hz was achieved, not %.0f",
		100 - percent, (100 - percent) / 100 * hz, hz);
}

struct op_error *op_coverage_warning(const struct op_coverage *c)
{
	uint64_t unsampled = op_unsampled_ns(c);

	if (unsampled < UNSAMPLED_MIN_NS || !c->timer->period ||
	    unsampled / c->timer->period < UNSAMPLED_MIN_PERIODS)
		return NULL;

	double cpu_ns = (double)c->stats->n[OP_STAT_TARGET_CPU_NS];
	double percent = 100 * (double)unsampled / cpu_ns;
	bool short_tasks = may_be_in_short_tasks(c, unsampled);
	bool one_mode = !c->timer->kernel || !c->timer->user;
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
		op_put_format(&text, "short tasks end before their timer of %.3g ms is due%s",
			      (double)c->timer->period / OP_NS_PER_MS,
			      c->kernel_denied || one_mode ? ", and " : "");
	if (c->kernel_denied)
		op_put_text(&text, OP_KERNEL_DENIED_TEXT);
	else if (one_mode)
		op_put_format(&text, "the event leaves out %s mode",
			      c->timer->user ? "kernel" : "user");
	return op_error_new(ENODATA,
			    !short_tasks     ? OP_KERNEL_DENIED_CURE :
			    c->kernel_denied ? BOTH_CURE :
					       SHORT_TASKS_CURE,
			    "%s", op_buffer_text(&text));
}
