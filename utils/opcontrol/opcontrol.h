/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of opcontrol: its command line, its settings, and its status report. */
#ifndef OP_UTILS_OPCONTROL_OPCONTROL_H
#define OP_UTILS_OPCONTROL_OPCONTROL_H

#include "libop/settings/stored.h"
#include "utils/common/record_args.h"

enum op_action {
	OP_ACTION_NONE,
	OP_ACTION_START,
	OP_ACTION_START_DAEMON,
	OP_ACTION_DUMP,
	OP_ACTION_STOP,
	OP_ACTION_SHUTDOWN,
	OP_ACTION_RESET,
	OP_ACTION_SAVE,
	OP_ACTION_INIT,
	OP_ACTION_DEINIT,
	OP_ACTION_LIST_EVENTS,
	OP_ACTION_STATUS,
	OP_ACTION_DONE /* the help or the version was printed, so opcontrol should exit */
};

struct opcontrol {
	struct op_record_args args;
	enum op_action action;
	char *save_name;
	bool configures; /* the command line has a setting that must be stored */

	/* Pending settings were given while a daemon ran, and apply once it has exited. */
	struct op_stored current, pending;
	const char *session_dir; /* the session directory that the action applies to */
};

op_must_check struct op_error *op_control_parse(struct opcontrol *control, int argc,
						const char **argv);

/* Loads the stored settings. If the daemon has exited, the pending ones become current. */
op_must_check struct op_error *op_control_load(struct opcontrol *control);
/* Returns the settings that the next daemon will use. */
struct op_stored *op_control_next(struct opcontrol *control);
/**
 * op_control_merge() - merge the command line into the settings for the next daemon
 * @starting: a daemon is about to use them, so the stored settings are validated too
 *
 * The new settings are validated, and those that concern the driver are written to it.
 */
op_must_check struct op_error *op_control_merge(struct opcontrol *control, bool starting);
/* Stores the next daemon's settings, as pending if a daemon is @running with different ones. */
op_must_check struct op_error *op_control_save(struct opcontrol *control, bool running);

/*
 * Prints --status. @reply is the daemon's answer to a status request, or NULL if none runs.
 * @target is its answer to a target request, or empty.
 */
op_must_check struct op_error *op_control_status(const struct opcontrol *control,
						 const struct op_buffer *reply,
						 const struct op_buffer *target);

#endif
