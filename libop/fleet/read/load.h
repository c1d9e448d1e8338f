/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of loading from a fleet, in their order, and what they share. */
#ifndef OP_FLEET_READ_LOAD_H
#define OP_FLEET_READ_LOAD_H

#include "libop/fleet/keys.h"
#include "libop/fleet/schema.h"
#include "libop/profile/reader.h"

/* A run of one host's daemon, or several with the same settings and labels. */
struct op_fleet_source {
	uint64_t key, host_id;
	struct op_origin origin; /* its strings are the profile's */
	/* Its part of op_fleet_load.events, which is empty if it has sent only news of losses. */
	size_t events_at, n_events;
	uint32_t pool; /* the index of the origin that its samples get */

	/*
	 * The rest sums up its commits in the time range. @precedence is their lowest, or 0 if there
	 * are none. Commits that arrive during the load have a lower one still, and are left out.
	 */
	uint64_t precedence;
	uint64_t start, end, samples, lost, unsent;
};

/* The least and the greatest of a column, in the rows that are selected. */
struct op_fleet_range {
	uint64_t first, last;
};

/* Samples that have the same members up to @time, as the server has summed them. */
struct op_fleet_sum {
	struct op_fleet_frame leaf;
	uint64_t stack, process, time;
	uint32_t context; /* the profile's */
	uint64_t count, weight, peak, cpu_ns;
};

/* One statement's share of the selected samples. */
struct op_fleet_part {
	const char *array;
	bool by_task; /* it has no leaves */
	enum {
		OP_ALL_COMMITS,
		OP_WHOLE_COMMITS, /* all of whose samples are in the time range */
		OP_EDGE_COMMITS
	} commits;
};

struct op_fleet_stat {
	const struct op_fleet_source *source;
	uint64_t key, value;
};

/* Contexts whose samples are added up have one class. */
struct op_fleet_class {
	uint32_t pool, number;
	uint32_t context; /* the profile's */
};

/* Maps a key of the fleet, and for a runtime's function its first line, to the profile. */
struct op_fleet_link {
	uint64_t key, line;
	uint64_t start; /* of that function */
	uint32_t index;
	bool used;
};

struct op_fleet_load {
	struct op_fleet_client client;
	const struct op_load_request *request;
	struct op_profile *profile;
	struct op_shown shown; /* what will be loaded, which may be more than the request's */
	bool merges_hosts; /* they are pooled, although the report shows hosts */
	bool whole_stacks; /* a leaf that may be folded gets all its callers */

	OP_VEC(struct op_fleet_source) sources; /* those that are wanted, by host and time */
	struct op_table source_links;
	bool all_sources;
	OP_VEC(struct op_event) events;

	struct op_fleet_range days, minutes;
	/*
	 * Only the commits of the minutes up to @first can begin before the time range, and only
	 * those from @last on can end after it.
	 */
	struct op_fleet_range edges;
	uint64_t n_commits, n_news, n_entries;
	bool shards_overlap; /* a host that has moved may have sent some rows to two of them */
	struct op_time_span span;
	OP_VEC(struct op_fleet_stat) stats;
	/* The condition that selects the commits. It lets news pass too, whose arrays are empty. */
	struct op_buffer commits;
	struct op_buffer pools; /* the expression for a commit's pool */

	op_number_vec wanted, classes; /* the keys of the wanted contexts, and the class of each */
	struct op_table class_links;
	uint64_t expected_count, expected_weight; /* of the samples that have a class */
	OP_VEC(struct op_fleet_sum) sums;
	bool drops_contexts; /* some have no class */
	bool has_plain_weights; /* each wanted sample weighs its event's period */
	bool has_sums; /* the contexts' totals were all that is wanted */

	struct op_table images, definitions, stacks, processes; /* of struct op_fleet_link */
	uint32_t all_images; /* the image that stands for all, or OP_NONE until it is needed */
	bool lacks_rows; /* something was referred to, and not found */
};

#define OP_NO_CLASS UINT32_MAX
/* The server's DateTime has 32 bits. This leaves a day to spare. */
#define OP_FLEET_MINUTE_MAX (UINT32_MAX - 86400)

static inline bool op_fleet_wants_times(const struct op_fleet_load *load)
{
	return load->request->times || load->request->want_series;
}

static inline bool op_fleet_wants_only_tasks(const struct op_fleet_load *load)
{
	const struct op_load_request *request = load->request;

	return load->shown.grain == OP_GRAIN_TASK && !request->stacks && !request->runtime_stacks &&
	       !request->processes;
}

static inline struct op_fleet_link *op_fleet_link_of(const struct op_table *links, uint64_t key,
						     uint64_t line)
{
	uint32_t found = op_table_find(links, &(struct op_fleet_link){ .key = key, .line = line });

	return found == OP_NONE ? NULL : op_table_at(links, found);
}

static inline op_must_check struct op_error *op_fleet_add_link(struct op_table *links,
							       struct op_fleet_link link)
{
	struct op_fleet_link *entry = op_table_put(links, &link, NULL);

	OP_TRY_ALLOC(entry);
	*entry = link;
	return NULL;
}

/* Reads a source's key. Returns NULL if the request does not want that source. */
static inline struct op_fleet_source *op_fleet_read_source(struct op_fleet_load *load,
							   struct op_reader *r)
{
	const struct op_fleet_link *link = op_fleet_link_of(&load->source_links, op_read_u64(r), 0);

	return link ? &load->sources.v[link->index] : NULL;
}

/* Lists the sources that the request wants, of any time. */
op_must_check struct op_error *op_fleet_find_sources(struct op_fleet_load *load);
/* Finds where the commits of the time range are. The later steps need that there are some. */
op_must_check struct op_error *op_fleet_find_commits(struct op_fleet_load *load);
/* Sums up each source's commits and losses, and adds those to the profile. */
op_must_check struct op_error *op_fleet_load_commits(struct op_fleet_load *load);
/* A part of that step: adds what was never sent to the losses. */
op_must_check struct op_error *op_fleet_load_news(struct op_fleet_load *load);
/* From here on, the number of hosts that have commits in the time range. */
size_t op_fleet_count_hosts(const struct op_fleet_load *load);
/* Adds the origins and the events of the sources that have commits, and pools those that are alike. */
op_must_check struct op_error *op_fleet_load_origins(struct op_fleet_load *load);
/* Adds each source's statistics. */
op_must_check struct op_error *op_fleet_load_stats(struct op_fleet_load *load);
/* Adds the contexts, and chooses those whose samples are wanted. */
op_must_check struct op_error *op_fleet_load_contexts(struct op_fleet_load *load);
op_must_check struct op_error *op_fleet_fetch_sums(struct op_fleet_load *load);
/* Adds the images, and numbers the functions of runtimes. */
op_must_check struct op_error *op_fleet_load_images(struct op_fleet_load *load);
op_must_check struct op_error *op_fleet_load_stacks(struct op_fleet_load *load);
op_must_check struct op_error *op_fleet_add_sums(struct op_fleet_load *load);
/* Adds the functions and the code of the images that have sites. */
op_must_check struct op_error *op_fleet_load_names(struct op_fleet_load *load);

/* Appends a condition on the days that the selected commits are of. */
void op_fleet_put_days(struct op_fleet_load *load);
/* The minutes under which the rows of the request's time range may be filed. */
struct op_fleet_range op_fleet_possible_minutes(const struct op_load_request *request);
/*
 * Each of these three appends a narrower condition than the one before. The first selects the
 * wanted hosts in @minutes, the second adds the request's exact times, and the third leaves out the
 * copies that a row has on other shards.
 */
op_must_check struct op_error *op_fleet_put_place(struct op_fleet_load *load,
						  struct op_fleet_range minutes);
op_must_check struct op_error *op_fleet_put_time_range(struct op_fleet_load *load,
						       struct op_fleet_range minutes);
op_must_check struct op_error *op_fleet_put_overlap(struct op_fleet_load *load,
						    struct op_fleet_range minutes);
/**
 * op_fleet_split() - choose the arrays to read the selected samples from
 * @coarse: an array that will do for the commits that lie wholly in the time range, or NULL
 * @fine: one that has the tick of each element
 *
 * Return: the number of parts.
 */
size_t op_fleet_split(const struct op_fleet_load *load, const char *coarse, const char *fine,
		      struct op_fleet_part parts[2]);
/* Chooses the arrays for samples of which only the context, and if @timed the bin, are wanted. */
size_t op_fleet_split_tasks(const struct op_fleet_load *load, bool timed,
			    struct op_fleet_part parts[2]);
/* Appends ", ... AS bin". op_fleet_bin_time() gives the time of a value of that column. */
void op_fleet_put_bin(struct op_fleet_load *load, const struct op_fleet_part *part);
uint64_t op_fleet_bin_time(const struct op_fleet_load *load, uint64_t bin);
/* Appends the columns count, weight, peak and cpu_ns, and then FROM and WHERE. */
void op_fleet_put_sums(struct op_fleet_load *load, const struct op_fleet_part *part);
void op_fleet_read_sums(struct op_reader *r, struct op_fleet_sum *sum);
op_must_check struct op_error *op_fleet_site(struct op_fleet_load *load,
					     struct op_fleet_frame frame, uint32_t *site);
/* The site of samples whose place is not wanted. */
op_must_check struct op_error *op_fleet_any_site(struct op_fleet_load *load, uint32_t *site);
/* The error for two answers that disagree. Its code is EAGAIN. */
op_must_check struct op_error *op_fleet_changed(const struct op_fleet_load *load) op_never_null;

#endif
