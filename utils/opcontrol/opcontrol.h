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
	OP_ACTION_DONE /* --help or --version, already answered */
};

struct opcontrol {
	struct op_record_args args;
	enum op_action action;
	char *save_name;
	bool configures; /* a setting is given that is to be stored */

	struct op_stored current, pending;
	const char *session_dir; /* the one to act on */
};

op_must_check struct op_error *op_control_parse(struct opcontrol *control, int argc,
						const char **argv);

/* Reads the stored settings. The pending ones take over if their daemon has gone. */
op_must_check struct op_error *op_control_load(struct opcontrol *control);
/* The settings for the next daemon. */
struct op_stored *op_control_next(struct opcontrol *control);
/**
 * op_control_merge() - put the given settings into the next ones, check them, tell the driver
 * @starting: they are about to be used, so the stored ones are checked too
 */
op_must_check struct op_error *op_control_merge(struct opcontrol *control, bool starting);
/* Stores the next settings: for later, if a daemon is running with others. */
op_must_check struct op_error *op_control_save(struct opcontrol *control, bool running);

/* @reply is the daemon's, or NULL if none runs. */
op_must_check struct op_error *op_control_status(const struct opcontrol *control,
						 const struct op_buffer *reply);

#endif
