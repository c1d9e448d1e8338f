/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of op_query_run(), in their order. Each adds to the result. */
#ifndef OP_QUERY_STEPS_H
#define OP_QUERY_STEPS_H

#include "libop/query/result.h"
#include "libop/query/selection.h"

/* Fills the zeroed selections of both sides from the specification and the narrowing. */
op_must_check struct op_error *op_query_parse(const struct op_query *query,
					      struct op_selection *spec, struct op_selection *old,
					      bool *compared);
op_must_check struct op_error *op_query_check_patterns(const struct op_query *query);
/* Makes a result from the sessions of one side. It takes the steps up to op_query_select(). */
op_must_check struct op_error *op_query_load(const struct op_query *query,
					     const struct op_selection *spec,
					     struct op_result **out);
/* Applies the query's @hide to the profile, before its images are listed. */
op_must_check struct op_error *op_query_hide(struct op_result *result);
/* Whether the query takes the samples of @context, as far as that alone decides. */
bool op_query_selects_context(const struct op_result *result, const struct op_selection *spec,
			      const struct op_context *context);
/* Makes the columns, and an entry or a pair for each sample or arc that the query wants. */
op_must_check struct op_error *op_query_select(struct op_result *result,
					       const struct op_selection *spec);
/* Warns of events that were scaled, that never had a counter, or that some CPUs lack. */
void op_query_warn_counters(struct op_result *result);
/* The error for a selection that has no entries, with the likeliest cure. */
op_must_check struct op_error *op_query_no_samples(const struct op_result *result,
						   const struct op_selection *spec);
/* Warns of each value in the specification that matches nothing. */
void op_query_warn_unmatched(struct op_result *result, const struct op_selection *spec);
/* Gives entries and pairs their symbols and frames. */
op_must_check struct op_error *op_query_symbolize(struct op_result *result);
/* Applies the query's lists of symbols and its patterns for stacks. */
op_must_check struct op_error *op_query_filter(struct op_result *result);
/* Totals the columns and the health counters, and warns of anything that makes them unreliable. */
op_must_check struct op_error *op_query_check_health(struct op_result *result);
/* Says, once for both sides of a comparison, how far the frames of runtimes can be trusted. */
void op_query_warn_runtimes(struct op_result *result);
/* Says what the sessions lack for a list of processes. */
void op_query_warn_processes(struct op_result *result);

/* Consumes @warning: the result keeps it, and passes it to the query's notices. */
void op_result_warn(struct op_result *result, struct op_error *warning);
/* Likewise for a word that matched nothing. It names the side, since the other may have a match. */
void op_result_warn_no_match(struct op_result *result, struct op_error *warning);
/* Whether reports list the samples in an image of this kind under their application. */
bool op_is_listed_under_app(const struct op_origin *origin, enum op_image_kind kind);

#endif
