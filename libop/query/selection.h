/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The profile specification: which sessions to read, and which of their samples to take. */
#ifndef OP_QUERY_SELECTION_H
#define OP_QUERY_SELECTION_H

#include "libop/base/buffer.h"
#include "libop/profile/profile.h"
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
	OP_TAG_HOST,
	OP_TAG_SINCE,
	OP_TAG_UNTIL,
	OP_TAG_BARE, /* a word with no tag */
	OP_TAGS
};

struct op_selection {
	struct op_words values[OP_TAGS]; /* alternatives; none means no condition */
	uint64_t since, until; /* wall-clock nanoseconds; 0 for no bound */
	struct op_buffer text; /* its words, for messages */
};

/**
 * op_selection_parse() - read @words into all-zero specifications
 * @old: filled in only for "COMMON { OLD } { NEW }", which sets @compared
 * @now: what relative times count from
 */
op_must_check struct op_error *op_selection_parse(const struct op_words *words, uint64_t now,
						  struct op_selection *spec,
						  struct op_selection *old, bool *compared);
void op_selection_deinit(struct op_selection *spec);
#define op_auto_selection op_cleanup(op_selection_deinit)

/* The last value of a tag that takes only one, or NULL. */
const char *op_selection_value(const struct op_selection *spec, enum op_tag tag);

bool op_selection_wants_origin(const struct op_selection *spec, const struct op_origin *origin);
bool op_selection_wants_context(const struct op_selection *spec, const struct op_context *context,
				const struct op_event *event);

/* An image, and the application that it is filed under. */
struct op_filing {
	const struct op_profile_image *image;
	const char *app; /* NULL if it stands by itself */
	const struct op_origin *origin;
};

bool op_selection_includes_image(const struct op_selection *spec, const struct op_filing *filing);
bool op_selection_excludes_image(const struct op_selection *spec, const struct op_filing *filing);

#endif
