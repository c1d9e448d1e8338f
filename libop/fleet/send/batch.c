// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/send/batch.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/fleet/keys.h"

/* This many keys take 8 MB in the file, and twice that in memory. */
#define KNOWN_MAX (1U << 20)

void op_fleet_batch_init(struct op_fleet_batch *batch)
{
	*batch = (struct op_fleet_batch){ .precedence = UINT64_MAX,
					  .known = OP_TABLE_INIT(uint64_t, sizeof(uint64_t)),
					  .file = -1 };
}

static void free_rows(struct op_fleet_batch *batch)
{
	for (enum op_fleet_table table = 0; table < OP_FLEET_TABLES; table++)
		op_buffer_deinit(&batch->rows[table]);
}

void op_fleet_batch_discard(struct op_fleet_batch *batch)
{
	batch->salt = 0;
	free_rows(batch);
}

void op_fleet_batch_deinit(struct op_fleet_batch *batch)
{
	free_rows(batch);
	op_table_deinit(&batch->known);
	op_closep(&batch->file);
}

/* The file is the salt, and then the keys. Bytes that a crash has spoilt match no key. */
static op_must_check struct op_error *load_known(struct op_fleet_batch *batch, bool afresh)
{
	op_auto_buffer struct op_buffer file = { 0 };
	uint32_t index;

	op_table_deinit(&batch->known);
	batch->n_saved = 0;
	if (!afresh && !lseek(batch->file, 0, SEEK_SET))
		op_ignore_error(
			op_read_fd(batch->file, "known", 2 * sizeof(uint64_t) * KNOWN_MAX, &file));

	struct op_reader r = op_reader_of(file.data, file.size);

	if (op_read_u64(&r) != batch->salt) {
		if (ftruncate(batch->file, 0) < 0)
			return op_error_write("cannot empty the list of what was sent");
		return op_table_intern(&batch->known, &batch->salt, &index);
	}
	for (op_reader_seek(&r, 0); op_reader_left(&r) >= sizeof(uint64_t);)
		OP_TRY(op_table_intern(&batch->known, &(uint64_t){ op_read_u64(&r) }, &index));
	batch->n_saved = batch->known.n;
	return NULL;
}

struct op_error *op_fleet_batch_begin(struct op_fleet_batch *batch,
				      const struct op_fleet_about *about, uint64_t day,
				      uint64_t host_id)
{
	uint64_t salt = op_key_number(op_key_number(about->id, host_id), day);
	bool is_empty = !op_fleet_batch_size(batch),
	     is_full = is_empty && batch->known.n > KNOWN_MAX;

	/* An old day may have been dropped since its stacks were sent. */
	salt = op_key_number(salt, day < about->expired ? about->expiries : 0);
	if (is_empty)
		batch->precedence = op_min(batch->precedence - 1, ~op_clock_ns(CLOCK_REALTIME));
	if (salt == batch->salt && !is_full)
		return NULL;
	batch->day = day;
	batch->host_id = host_id;
	batch->salt = salt;
	return load_known(batch, is_full);
}

struct op_buffer *op_fleet_batch_row(struct op_fleet_batch *batch, enum op_fleet_table table)
{
	op_put_uint(&batch->rows[table], batch->day, 2);
	op_put_uint(&batch->rows[table], batch->host_id, 8);
	return &batch->rows[table];
}

struct op_buffer *op_fleet_batch_new_row(struct op_fleet_batch *batch, enum op_fleet_table table,
					 uint64_t key)
{
	bool added = true;

	key ^= batch->salt + table;
	/* Without memory to note it, the row is merely sent again. */
	op_table_put(&batch->known, &key, &added);
	return added ? op_fleet_batch_row(batch, table) : NULL;
}

size_t op_fleet_batch_size(const struct op_fleet_batch *batch)
{
	size_t size = 0;

	for (enum op_fleet_table table = 0; table < OP_FLEET_TABLES; table++)
		size += batch->rows[table].size + batch->rows[table].failed;
	return size;
}

struct op_error *op_fleet_batch_send(struct op_fleet_batch *batch, struct op_fleet_client *client)
{
	for (enum op_fleet_table table = 0; table < OP_FLEET_TABLES; table++)
		if (batch->rows[table].size || batch->rows[table].failed)
			OP_TRY(op_fleet_insert(client, op_fleet_table_name(table),
					       &batch->rows[table]));
	free_rows(batch);

	size_t size = sizeof(uint64_t) * (batch->known.n - batch->n_saved);

	if (size && pwrite(batch->file, op_table_at(&batch->known, batch->n_saved), size,
			   (off_t)(sizeof(uint64_t) * batch->n_saved)) == (ssize_t)size)
		batch->n_saved = batch->known.n;
	return NULL;
}
