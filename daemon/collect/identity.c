// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/identity.h"

#include "daemon/collect/arguments.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/process_tree.h"
#include "libop/base/table.h"

/* A server gives up root soon after its start, so /proc is read again, less and less often. */
#define REREAD_NS (100 * OP_NS_PER_MS)
#define REREAD_DOUBLINGS 9U
#define ARGUMENT_TRIES 3

void op_identity_fork(struct op_identity *child, const struct op_identity *parent, uint64_t time)
{
	child->started = time;
	child->exec_at = parent->exec_at;
	memcpy(child->exec_name, parent->exec_name, sizeof(child->exec_name));
}

void op_identity_exec(struct op_identity *after, uint64_t started, const char *comm, uint64_t time)
{
	after->started = started;
	after->exec_at = time;
	snprintf(after->exec_name, sizeof(after->exec_name), "%s", comm);
}

void op_identity_deinit(struct op_identity *identity)
{
	op_process_info_put(identity->info);
}

/*
 * /proc counts in ticks of CLOCK_BOOTTIME, in the reader's time namespace. That clock also runs in a
 * suspend, so the start of a process that is older than one may lie before the monotonic 0.
 */
static uint64_t monotonic_start(uint64_t ticks)
{
	uint64_t boot = ticks * (OP_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) -
			op_own_clock_offsets()->boottime;

	return (boot - op_clock_ns(CLOCK_BOOTTIME) + op_clock_ns(CLOCK_MONOTONIC)) ?: 1;
}

static bool is_later(uint64_t time, uint64_t than)
{
	return (int64_t)(time - than) > 0;
}

/* The owner of the directory in /proc would not do: it is root once a process has changed users. */
static uint32_t read_effective_uid(uint32_t tgid)
{
	char text[512], *at = strstr(op_read_start(op_short_path("/proc/%u/status", tgid), text,
						   sizeof(text)),
				     "\nUid:\t");

	at = at ? strchr(at + strlen("\nUid:\t"), '\t') : NULL;
	return at ? (uint32_t)strtoul(at, NULL, 10) : OP_NONE;
}

static void make_info(struct op_identity *identity, const struct op_sampled_task *at)
{
	struct op_process_info *info = malloc(sizeof(*info));

	op_process_info_put(identity->info);
	identity->info = info;
	identity->n_readings = 0;
	if (!info)
		return;
	*info = (struct op_process_info){
		.references = 1, .tgid = at->tgid, .started = identity->started, .uid = OP_NONE
	};
	snprintf(info->comm, sizeof(info->comm), "%s", at->comm);
	snprintf(info->short_name, sizeof(info->short_name), "%s",
		 *identity->exec_name ? identity->exec_name : at->comm);
}

/* Returns enum op_arguments_flag, or 0 if there is nothing to read. */
static uint32_t missing_arguments(const struct op_identity *identity,
				  const struct op_sampled_task *at)
{
	const struct op_process_info *info = identity->info;
	size_t length = strlen(identity->exec_name);
	uint32_t flags = 0;

	if (!(info && info->name) && (!length || length == OP_COMM_SIZE - 1))
		flags |= OP_READ_NAME;
	if (at->command_lines && !(info && info->command_line))
		flags |= OP_READ_COMMAND_LINE;
	return flags && length ? flags | OP_EXEC_WAS_NOTED : flags;
}

static void request_arguments(const struct op_identity *identity, const struct op_sampled_task *at,
			      const struct op_task_stat *first)
{
	/* The sampled thread may be short-lived, so it serves only once the first has exited. */
	uint32_t tid = first->state == 'Z' ? at->tid : at->tgid;
	uint32_t flags = missing_arguments(identity, at);

	if (flags && at->exe && identity->n_readings < ARGUMENT_TRIES)
		op_arguments_request(identity->info, tid, first->started, at->exe, flags);
}

/* Whether the sample and the notes of its process have told all that /proc could. */
static bool is_told(const struct op_identity *identity, const struct op_sampled_task *at)
{
	return at->uid != OP_NONE && identity->started &&
	       (!at->notes_lost_at || is_later(identity->started, at->notes_lost_at)) &&
	       !missing_arguments(identity, at);
}

static bool is_due(const struct op_identity *identity, const struct op_sampled_task *at)
{
	uint64_t wait = REREAD_NS << op_min(identity->n_readings, REREAD_DOUBLINGS);

	return at->time > identity->read_at + wait / 2 || identity->read_at < at->notes_lost_at;
}

static void read_identity(struct op_identity *identity, const struct op_sampled_task *at,
			  uint32_t exe)
{
	uint32_t uid = is_told(identity, at) ? OP_NONE : read_effective_uid(at->tgid);
	struct op_task_stat stat = { 0 };
	bool alive = uid != OP_NONE && op_task_stat_read(at->tgid, &stat);
	uint64_t started = alive ? monotonic_start(stat.started) : 0;
	bool other_start =
		alive && identity->started && is_later(started, identity->started + OP_TICK_MAX_NS);
	/* Lost notes may have hidden an exec, or the end of one process and the fork of the next. */
	bool replaced = other_start && !is_later(started, at->time);
	bool other_exe = identity->exe && exe && exe != identity->exe;

	alive &= !is_later(started, at->time);
	if (alive && (replaced || !identity->started))
		identity->started = started;
	if (replaced || other_exe || identity->exec_at < at->notes_lost_at)
		*identity->exec_name = '\0';
	if (replaced || other_exe || !identity->info)
		make_info(identity, at);
	identity->exe = exe;
	identity->read_at = op_clock_ns(CLOCK_MONOTONIC);
	if (alive && identity->info) {
		if (at->uid == OP_NONE)
			identity->info->uid = uid;
		request_arguments(identity, at, &stat);
	}
	identity->n_readings += identity->n_readings < REREAD_DOUBLINGS;
}

void op_identity_sampled(struct op_identity *identity, const struct op_sampled_task *at)
{
	uint32_t exe = at->exe ? op_image_serial(at->exe) : 0;

	if (!identity->info || exe != identity->exe || is_due(identity, at))
		read_identity(identity, at, exe);
	if (identity->info && at->uid != OP_NONE && identity->info->uid != at->uid)
		identity->info->uid = at->uid;
}
