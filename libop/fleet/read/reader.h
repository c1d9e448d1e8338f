/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a fleet as one session, whose location is the URL of its server. */
#ifndef OP_FLEET_READ_READER_H
#define OP_FLEET_READ_READER_H

#include "libop/profile/reader.h"

extern const struct op_session_reader op_fleet_reader;

#define OP_UNSENT_CURE \
	"keep opsend running, and give --retain and --max-size room for the longest outage"

/* Returns NULL unless segments were deleted unsent. */
op_must_check struct op_error *op_unsent_segments_warning(const struct op_stats *stats);

struct op_fleet_host {
	const char *name;
	const char *labels; /* its latest, as in struct op_origin */
	uint64_t start, end; /* wall-clock nanoseconds; 0 if nothing of it arrived */
	uint64_t samples, lost; /* the lost ones include the unsent */
	uint64_t unsent;
};

struct op_fleet_hosts {
	struct op_fleet_host *v; /* by name */
	size_t n, cap;
	struct op_profile profile; /* has their strings, and the statistics of their losses */
};

/* Fills a zeroed @hosts with those that have commits or losses in the request's time. */
op_must_check struct op_error *op_fleet_list_hosts(const char *url,
						   const struct op_load_request *request,
						   struct op_fleet_hosts *hosts);
void op_fleet_hosts_deinit(struct op_fleet_hosts *hosts);

#endif
