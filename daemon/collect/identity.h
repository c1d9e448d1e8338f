/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds out which process a sample is of: when it started, whose it is, and the name that it was
 * started by. The notes tell some of that for every process. /proc is read only for those that are
 * sampled, and counts only if it still shows the same process.
 */
#ifndef OP_DAEMON_COLLECT_IDENTITY_H
#define OP_DAEMON_COLLECT_IDENTITY_H

#include "daemon/write/process_info.h"

/* A zeroed one stands for a process of which nothing was noted. */
struct op_identity {
	uint64_t started; /* as in struct op_process_info */
	char exec_name[OP_COMM_SIZE]; /* from its last exec, or an ancestor's; "" if not noted */
	uint64_t exec_at;

	struct op_process_info *info; /* NULL until it is sampled */
	uint32_t exe; /* the serial number of the image that @info is about; or 0 */
	uint32_t n_readings;
	uint64_t read_at;
};

/* The first argument of both must be zeroed. */
void op_identity_fork(struct op_identity *child, const struct op_identity *parent, uint64_t time);
void op_identity_exec(struct op_identity *after, uint64_t started, const char *comm, uint64_t time);
void op_identity_deinit(struct op_identity *identity);

struct op_sampled_task {
	uint32_t tgid, tid;
	uint32_t uid; /* OP_NONE if the source does not tell */
	uint64_t time;
	const char *comm; /* of the main thread */
	const struct op_image *exe; /* may be NULL */
	uint64_t notes_lost_at;
	bool command_lines; /* they are to be kept */
};

/* Brings @identity->info up to date for a sample. It stays NULL if there is no memory. */
void op_identity_sampled(struct op_identity *identity, const struct op_sampled_task *at);

#endif
