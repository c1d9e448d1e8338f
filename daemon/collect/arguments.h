/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads what exec left in the memory of a process: the path that it was started by, and its command
 * line. A page of that may have to come from a dead mount, so other threads do it, a few at most.
 */
#ifndef OP_DAEMON_COLLECT_ARGUMENTS_H
#define OP_DAEMON_COLLECT_ARGUMENTS_H

#include "daemon/write/process_info.h"

/* A longer command line is cut, and ends in "...". */
#define OP_COMMAND_LINE_MAX 4096

enum op_arguments_flag {
	OP_READ_NAME = 1 << 0,
	OP_READ_COMMAND_LINE = 1 << 1,
	OP_EXEC_WAS_NOTED = 1 << 2, /* the short name is certain, and not a thread's later choice */
};

/**
 * op_arguments_request() - have @info filled in soon, if its process still runs @exe by then
 * @tid: a thread of it, as the main one may have exited
 * @ticks: its start as /proc shows it, which tells it from a later process with its ID
 */
void op_arguments_request(struct op_process_info *info, uint32_t tid, uint64_t ticks,
			  const struct op_image *exe, uint32_t flags);

#endif
