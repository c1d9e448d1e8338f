/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends what is new in a session to a fleet. Sending anything again is harmless. */
#ifndef OP_FLEET_SEND_SENDER_H
#define OP_FLEET_SEND_SENDER_H

#include "libop/fleet/send/rows.h"

struct op_sender_options {
	const char *url;
	const struct op_fleet_access *access;
	const char *samples; /* the absolute path of the directory that holds the session */
	const char *state_dir;
	struct op_fleet_identity identity; /* its host may be NULL */
	const struct op_notices *notices;
};

struct op_sent_totals {
	uint64_t commits, samples;
};

struct op_sender;

/* @options must outlast the sender. Fails with EBUSY if another has the same job. */
op_must_check struct op_error *op_sender_create(const struct op_sender_options *options,
						struct op_sender **out);
void op_sender_destroy(struct op_sender *sender);
OP_DEFINE_CLEANUP(struct op_sender *, op_sender_destroy)

/* Makes one pass over the session. Fails with ENODATA if there is none, and EHOSTDOWN as in http.h. */
op_must_check struct op_error *op_sender_run(struct op_sender *sender,
					     struct op_sent_totals *totals);

#endif
