/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parses a profile specification: which sessions to read, and which of their samples to take. */
#ifndef OP_QUERY_SPECIFICATION_H
#define OP_QUERY_SPECIFICATION_H

#include "libop/base/buffer.h"
#include "libop/query/query.h"

enum op_tag {
	OP_TAG_ARCHIVE,
	OP_TAG_SESSION,
	OP_TAG_SESSION_EXCLUDE,
	OP_TAG_IMAGE,
	OP_TAG_LIB_IMAGE,
	OP_TAG_IMAGE_EXCLUDE,
	OP_TAG_APP,
	OP_TAG_EVENT,
	OP_TAG_COUNT,
	OP_TAG_UNIT_MASK,
	OP_TAG_TGID,
	OP_TAG_TID,
	OP_TAG_CPU,
	OP_TAG_COMM,
	OP_TAG_CGROUP,
	OP_TAG_UNIT,
	OP_TAG_CONTAINER,
	OP_TAG_POD,
	OP_TAG_HOST,
	OP_TAG_LABEL,
	OP_TAG_SINCE,
	OP_TAG_UNTIL,
	OP_TAG_BARE, /* a word with no tag */
	OP_TAGS
};

struct op_selection {
	struct op_words values[OP_TAGS]; /* any one must match; an empty list matches all */
	struct op_words given[OP_TAGS]; /* the same, without the canonical forms of paths */
	uint64_t since, until; /* wall-clock nanoseconds; 0 for no bound */
	enum op_stack_end stack_end; /* if not 0, only stacks that end so */
	struct op_narrowing narrowing; /* its times are in @since and @until */
	struct op_buffer text; /* its words, for messages */
};

/**
 * op_selection_parse() - parse @words into @spec and @old, which must be zeroed
 * @now: the wall-clock time, in nanoseconds, that relative times count from
 * @old: filled in only for "COMMON { OLD } { NEW }", which also sets @compared
 */
op_must_check struct op_error *op_selection_parse(const struct op_words *words, uint64_t now,
						  struct op_selection *spec,
						  struct op_selection *old, bool *compared);
/* Restricts @spec to the facets of @narrowing, and to @span. */
void op_selection_narrow(struct op_selection *spec, const struct op_narrowing *narrowing,
			 struct op_time_span span);
void op_selection_deinit(struct op_selection *spec);
#define op_auto_selection op_cleanup(op_selection_deinit)

/* How @tag is written, as in "image:". */
const char *op_tag_prefix(enum op_tag tag);
/* The last value of a tag that takes only one, or NULL. */
const char *op_selection_value(const struct op_selection *spec, enum op_tag tag);

#endif
