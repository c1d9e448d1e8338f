// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/read/reader.h"

#include "libop/fleet/read/load.h"
#include "libop/store/format.h"

#define LINKS OP_TABLE_INIT(struct op_fleet_link, offsetof(struct op_fleet_link, start))
/* A day after 1970 that is just short of the end of the server's DateTime, in 2106. */
#define DAY_MAX 49000

/* Up to this many stored rows, all are loaded that could change how a figure is rounded. */
#define EXACT_ROWS_MAX (1 << 20)
/*
 * If stacks are wanted over time, and the request leaves the bins to us, then more rows than this are
 * summed in about COARSE_BINS bins. Their hosts are merged too, unless there are only a few.
 */
#define FINE_ROWS_MAX (4 << 20)
#define COARSE_BINS 60
#define APART_HOSTS_MAX 4
/* A survey reads the whole history of no more sources than this. */
#define SURVEYED_SOURCES_MAX 16

static void load_deinit(struct op_fleet_load *load)
{
	struct op_table *const tables[] = { &load->source_links, &load->class_links,
					    &load->images,	 &load->definitions,
					    &load->stacks,	 &load->processes };

	for (size_t i = 0; i < OP_ARRAY_SIZE(tables); i++)
		op_table_deinit(tables[i]);
	op_fleet_close(&load->client);
	op_vec_deinit(&load->sources);
	op_vec_deinit(&load->events);
	op_vec_deinit(&load->sums);
	op_vec_deinit(&load->stats);
	op_buffer_deinit(&load->commits);
	op_buffer_deinit(&load->pools);
	op_vec_deinit(&load->wanted);
	op_vec_deinit(&load->classes);
}

#define op_auto_load op_cleanup(load_deinit)

/* Connects, and checks the schema. */
static op_must_check struct op_error *begin(struct op_fleet_load *load, const char *url,
					    const struct op_load_request *request,
					    struct op_profile *profile)
{
	uint64_t span = OP_SEGMENT_SPAN_S * OP_NS_PER_S;

	*load = (struct op_fleet_load){
		.request = request,
		.profile = profile,
		.shown = request->shown,
		.source_links = LINKS,
		.class_links = OP_TABLE_INIT(struct op_fleet_class,
					     offsetof(struct op_fleet_class, context)),
		.images = LINKS,
		.definitions = LINKS,
		.stacks = LINKS,
		.processes = LINKS,
		.all_sources = true,
		.all_images = OP_NONE,
		.days = { .first = op_min((request->since - op_min(request->since, span)) /
						  OP_DAY_NS,
					  DAY_MAX * 1ULL),
			  .last = op_min((request->until ? request->until + span : UINT64_MAX) /
						 OP_DAY_NS,
					 DAY_MAX * 1ULL) },
	};
	OP_TRY(op_fleet_open(&load->client, url, request->access));
	return op_fleet_check(&load->client, NULL);
}

struct op_error *op_fleet_changed(const struct op_fleet_load *load)
{
	return op_error_new(EAGAIN, "try again, once its replicas agree and no --expire is running",
			    "the fleet at %s changed while it was being read", load->client.url);
}

/* Whether each sampled event has had one fixed period, on every host and at all times. */
static bool has_fixed_periods(const struct op_fleet_load *load)
{
	op_vec_each(event, &load->events) {
		const struct op_event *first = load->events.v;

		while (strcmp(first->name, event->name) != 0)
			first++;
		if (op_event_is_sampled(event) &&
		    (!event->period || event->period != first->period))
			return false;
	}
	return true;
}

/* Waits are of any length, and a hardware event's weights are scaled if it was multiplexed. */
static bool needs_rounding(const struct op_fleet_load *load)
{
	op_vec_each(event, &load->events)
		if (event->kind == OP_EVENT_OFF_CPU || event->kind == OP_EVENT_HARDWARE)
			return true;
	return !(load->profile->traits & OP_FIXED_PERIODS);
}

static void choose_detail(struct op_fleet_load *load)
{
	static const enum op_grain grains[] = {
		[OP_DETAIL_SITES] = OP_GRAIN_ADDRESS,
		[OP_DETAIL_IMAGES] = OP_GRAIN_IMAGE,
		[OP_DETAIL_TASKS] = OP_GRAIN_TASK,
		[OP_DETAIL_TOTALS] = OP_GRAIN_TASK,
	};
	struct op_series *series = &load->profile->series;

	if (load->n_entries <= EXACT_ROWS_MAX && needs_rounding(load)) {
		load->shown = (struct op_shown){ 0 };
		load->whole_stacks = load->request->runtime_stacks;
	}
	load->shown.grain = op_max(load->shown.grain, grains[load->request->detail]);
	if (!load->request->want_series || !series->may_coarsen || load->n_entries <= FINE_ROWS_MAX)
		return;
	series->grid.step = op_round_step(
		op_max(load->profile->tick, (load->span.end - load->span.start) / COARSE_BINS));
	load->merges_hosts = !load->shown.pooled && op_fleet_count_hosts(load) > APART_HOSTS_MAX;
	if (load->merges_hosts)
		op_warnf(load->request->notices, E2BIG,
			 "select fewer hosts or a shorter time, or use --serve",
			 "there are too many samples to keep the hosts apart in one file");
}

/* The periods that are fixed come with the sources. One that varies is the mean of its samples. */
static op_must_check struct op_error *survey(struct op_fleet_load *load)
{
	bool varies = false;

	op_vec_each(event, &load->events)
		varies |= event->frequency && !event->period;
	if (varies && load->sources.n <= SURVEYED_SOURCES_MAX) {
		OP_TRY(op_fleet_find_commits(load));
		OP_TRY(op_fleet_load_commits(load));
	}
	OP_TRY(op_fleet_load_origins(load));
	return load->n_commits ? op_fleet_load_contexts(load) : NULL;
}

static op_must_check struct op_error *
load_fleet(const char *url, const struct op_load_request *request, struct op_profile *profile)
{
	op_auto_load struct op_fleet_load load = { 0 };

	OP_TRY(begin(&load, url, request, profile));
	OP_TRY(op_fleet_find_sources(&load));
	if (request->survey_segments)
		return survey(&load);
	op_progress(request->notices, "asking the fleet", 0, 0);
	OP_TRY(op_fleet_find_commits(&load));
	OP_TRY(op_fleet_load_commits(&load));
	if (!load.n_commits)
		return NULL;
	profile->traits |= has_fixed_periods(&load) ? OP_FIXED_PERIODS : 0;
	choose_detail(&load);
	OP_TRY(op_fleet_load_origins(&load));
	OP_TRY(op_fleet_load_stats(&load));
	OP_TRY(op_fleet_load_contexts(&load));
	op_progress(request->notices, "asking the fleet", 0, 0);
	OP_TRY(op_fleet_fetch_sums(&load));
	OP_TRY(op_fleet_load_images(&load));
	OP_TRY(op_fleet_load_stacks(&load));
	OP_TRY(op_fleet_add_sums(&load));
	OP_TRY(op_fleet_load_names(&load));
	profile->partial |= load.lacks_rows;
	if (load.lacks_rows)
		op_warnf(request->notices, EBADMSG, "try again, in case a replica was behind",
			 "%s lacks some stacks or images, so their frames are marked as unknown",
			 url);
	return NULL;
}

static op_must_check struct op_error *
find_span(const char *url, const struct op_load_request *request, struct op_time_span *span)
{
	op_cleanup(op_profile_deinit) struct op_profile profile;
	op_auto_load struct op_fleet_load load = { 0 };

	op_profile_init(&profile);
	OP_TRY(begin(&load, url, request, &profile));
	if (request->want_origin)
		OP_TRY(op_fleet_find_sources(&load));
	OP_TRY(op_fleet_find_commits(&load));
	if (load.n_commits)
		*span = (struct op_time_span){ .start = op_min(load.span.start, load.span.end),
					       .end = load.span.end };
	return NULL;
}

const struct op_session_reader op_fleet_reader = {
	.description = "a fleet",
	.traits = OP_MANY_HOSTS,
	.recognise = op_is_fleet_url,
	.span = find_span,
	.load = load_fleet,
};

struct op_error *op_unsent_segments_warning(const struct op_stats *stats)
{
	unsigned long long n = stats->n[OP_STAT_SEGMENTS_UNSENT];

	return n ? op_error_new(
			   ENODATA, OP_UNSENT_CURE,
			   "%llu segment%s deleted before being sent in full, so an unknown number of samples is missing",
			   n, n == 1 ? " was" : "s were") :
		   NULL;
}

struct op_error *op_fleet_list_hosts(const char *url, const struct op_load_request *request,
				     struct op_fleet_hosts *hosts)
{
	op_auto_load struct op_fleet_load load = { 0 };

	op_profile_init(&hosts->profile);
	OP_TRY(begin(&load, url, request, &hosts->profile));
	OP_TRY(op_fleet_find_sources(&load));
	OP_TRY(op_fleet_find_commits(&load));
	OP_TRY(op_fleet_load_commits(&load));
	op_vec_each(source, &load.sources) {
		if (!source->precedence && !source->unsent)
			continue;
		if (!hosts->n || hosts->v[hosts->n - 1].name != source->origin.host)
			OP_TRY(op_vec_push(hosts,
					   (struct op_fleet_host){ .name = source->origin.host }));

		struct op_fleet_host *host = &hosts->v[hosts->n - 1];

		host->labels = source->end >= host->end ? source->origin.labels : host->labels;
		host->start = source->start ? op_min(host->start ?: UINT64_MAX, source->start) :
					      host->start;
		host->end = op_max(host->end, source->end);
		host->samples += source->samples;
		host->lost += source->lost + source->unsent;
		host->unsent += source->unsent;
	}
	return NULL;
}

void op_fleet_hosts_deinit(struct op_fleet_hosts *hosts)
{
	op_vec_deinit(hosts);
	op_profile_deinit(&hosts->profile);
}
