/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rows that wait to be sent, all of one day, and the memory of the names and stacks that the
 * server has had for that day. To forget is harmless, since equal rows replace each other.
 */
#ifndef OP_FLEET_SEND_BATCH_H
#define OP_FLEET_SEND_BATCH_H

#include "libop/base/table.h"
#include "libop/fleet/schema.h"

struct op_fleet_batch {
	struct op_buffer rows[OP_FLEET_TABLES];
	uint64_t day, host_id;
	/* Of two copies of a commit, the one that was sent first has the higher. */
	uint64_t precedence;
	uint64_t salt; /* makes the memory of other days and other tables useless */
	struct op_table known;
	uint32_t n_saved; /* how many of those the server has, which are also in the file */
	int file; /* holds the memory between runs; the user opens it, and the batch closes it */
};

void op_fleet_batch_init(struct op_fleet_batch *batch);
void op_fleet_batch_deinit(struct op_fleet_batch *batch);
/* Drops the rows that were not sent, and the memory of them. */
void op_fleet_batch_discard(struct op_fleet_batch *batch);
/* Chooses the day and the host of the rows that follow. Any rows of others must have been sent. */
op_must_check struct op_error *op_fleet_batch_begin(struct op_fleet_batch *batch,
						    const struct op_fleet_about *about,
						    uint64_t day, uint64_t host_id);
/* Starts a row with the columns that all tables have, and returns the buffer for the rest. */
struct op_buffer *op_fleet_batch_row(struct op_fleet_batch *batch, enum op_fleet_table table);
/* The same, but returns NULL if the row with @key has been started before. */
struct op_buffer *op_fleet_batch_new_row(struct op_fleet_batch *batch, enum op_fleet_table table,
					 uint64_t key);
size_t op_fleet_batch_size(const struct op_fleet_batch *batch);
op_must_check struct op_error *op_fleet_batch_send(struct op_fleet_batch *batch,
						   struct op_fleet_client *client);

#endif
