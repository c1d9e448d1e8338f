/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding sessions, and saying what they hold without reading their samples. */
#ifndef OP_QUERY_SESSIONS_H
#define OP_QUERY_SESSIONS_H

#include "libop/query/query.h"
#include "libop/profile/reader.h"

struct op_selection;

/* Where a query looks. Strings are owned. */
struct op_session_paths {
	char *archive; /* canonical; "" if none */
	char *session_dir; /* with the archive in front */
	struct op_words sessions; /* directories, each once */
};

/* Fills an all-zero @place. With @all, no "session:" means every session, not just the current. */
op_must_check struct op_error *op_place_find(const struct op_query *query,
					     const struct op_selection *spec, bool all,
					     struct op_session_paths *place);
void op_place_deinit(struct op_session_paths *place);

struct op_session_info {
	char *name;
	struct op_session_summary summary;
};

struct op_session_list {
	struct op_session_info *v; /* oldest first */
	size_t n, cap;
};

/* Fills an all-zero @list. Of the specification, the archive, sessions, host and times count. */
op_must_check struct op_error *op_list_sessions(const struct op_query *query,
						struct op_session_list *list);
void op_session_list_deinit(struct op_session_list *list);

#endif
