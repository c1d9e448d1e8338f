/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The session directory from the writer's side: its permissions, its lock and its named sessions.
 */
#ifndef OP_CONTROL_SESSION_DIR_H
#define OP_CONTROL_SESSION_DIR_H

#include <sys/types.h>

#include "libop/control/protocol.h"
#include "libop/settings/settings.h"

#define OP_RUNNING_NAME "settings" /* the running daemon's settings, as in daemonrc */

struct op_session {
	char *path; /* absolute */
	const char *name; /* of the session in samples/ that is being written */
	int dir, samples;
	int lock; /* -1 unless held */
	mode_t dir_mode, file_mode; /* for what is created inside; the umask must allow them */
	gid_t group; /* the group that may read, or -1; new files in @samples inherit it */
};

#define OP_SESSION_INIT \
	((struct op_session){ .name = OP_CURRENT_NAME, .dir = -1, .samples = -1, .lock = -1 })

/**
 * op_session_open() - open a session directory, creating it and samples/ if need be
 * @path: NULL for the default
 *
 * Refuses one that others can write to, or with a symbolic link where a file will be written.
 * On failure @session is as OP_SESSION_INIT.
 */
op_must_check struct op_error *op_session_open(struct op_session *session, const char *path,
					       bool system_wide);
/* Unlocks and closes the session. It is harmless on OP_SESSION_INIT. */
void op_session_close(struct op_session *session);

/**
 * op_session_lock() - become the only writer, and set who may read
 * @notices: told of a stale lock
 *
 * Writes the caller's pid, so a daemon locks after its last fork. Fails with EBUSY.
 */
op_must_check struct op_error *op_session_lock(struct op_session *session,
					       const struct op_notices *notices);
/* Writes the settings beside the lock, for "opcontrol --status". A failure is ignored. */
void op_session_publish(const struct op_session *session, const struct op_settings *settings);
/* If the lock is held, removes the published settings, the control socket and the lock. */
void op_session_unlock(struct op_session *session);

enum op_session_state {
	OP_SESSION_IN_PLACE,
	OP_SESSION_MOVED, /* it is whole, but its path no longer leads to it */
	OP_SESSION_UNLOCKED, /* its lock or its socket is gone, so no command finds the daemon */
	OP_SESSION_DELETED, /* its samples/ is no longer in it */
};

/* What others have done to a session that is locked, and has its socket. */
enum op_session_state op_session_state(const struct op_session *session);
/* Says what has become of the session. @state is not OP_SESSION_IN_PLACE. */
op_must_check struct op_error *op_session_explain(const struct op_session *session,
						  enum op_session_state state, const char *cure);

/* Checks that a session may be saved as @name. */
op_must_check struct op_error *op_session_check_name(const char *name);
/*
 * Chooses samples/@name in place of samples/current, before the lock is taken. Fails with EEXIST if
 * it exists, unless @append. The caller keeps @name.
 */
op_must_check struct op_error *op_session_choose(struct op_session *session, const char *name,
						 bool append);

/* These need the lock. Each succeeds if the session in use does not exist, and leaves it so. */
op_must_check struct op_error *op_session_reset(const struct op_session *session);
/* Fails with EEXIST if @name is taken. */
op_must_check struct op_error *op_session_save(const struct op_session *session, const char *name);
/* Saves the session as "previous", replacing any session of that name. */
op_must_check struct op_error *op_session_rotate(const struct op_session *session);

#endif
