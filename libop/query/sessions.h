/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the sessions that a query names, and summarises them without loading their samples. */
#ifndef OP_QUERY_SESSIONS_H
#define OP_QUERY_SESSIONS_H

#include "libop/fleet/read/reader.h"
#include "libop/query/query.h"

struct op_selection;

/* Where a query finds its sessions. It owns the strings. */
struct op_session_paths {
	char *archive; /* canonical; "" if none */
	char *session_dir; /* prefixed with the archive's path, if there is one */
	struct op_words sessions; /* their locations, without duplicates */
	bool is_fleet; /* its URL is then the session directory, and the one session */
};

/*
 * Fills a zeroed @paths. If the specification has no "session:", that means every session when @all
 * is set, and only the current one otherwise.
 */
op_must_check struct op_error *op_session_paths_find(const struct op_query *query,
						     const struct op_selection *spec, bool all,
						     struct op_session_paths *paths);
void op_session_paths_deinit(struct op_session_paths *paths);
/*
 * The default, to free(): operf's directory under the current one, else the user's own, else the
 * system's.
 */
char *op_session_dir_to_read(void);
/* If a daemon is recording to @session, returns its session directory, for the caller to free. */
char *op_recording_dir(const char *session);
/* If a daemon is recording to @session, returns the advice to have it write, for the caller to free. */
char *op_dump_cure(const char *session);

struct op_session_info {
	char *name;
	struct op_session_summary summary;
};

struct op_session_list {
	struct op_session_info *v; /* oldest first */
	size_t n, cap;
};

/* Fills a zeroed @list. Only the specification's archive, sessions, host and times apply. */
op_must_check struct op_error *op_list_sessions(const struct op_query *query,
						struct op_session_list *list);
void op_session_list_deinit(struct op_session_list *list);
/* Fills a zeroed @hosts from the query's fleet. */
op_must_check struct op_error *op_list_hosts(const struct op_query *query,
					     struct op_fleet_hosts *hosts);

#endif
