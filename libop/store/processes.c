// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/processes.h"

#include "libop/store/fields.h"

struct op_error *op_processes_put(struct op_block_writer *w, const struct op_profile *tables,
				  uint32_t first)
{
	if (first == tables->processes.n)
		return NULL;
	op_put_varint(&w->head, first);
	for (uint32_t i = first; i < tables->processes.n; i++)
		op_put_process(&w->column[0], op_table_at(&tables->processes, i));
	return op_block_finish(w, OP_BLOCK_PROCESSES, 1);
}

struct op_error *op_command_lines_put(struct op_block_writer *w, const struct op_profile *tables,
				      uint32_t first)
{
	bool any = false;

	for (uint32_t i = first; i < tables->processes.n; i++) {
		const struct op_profile_process *process = op_table_at(&tables->processes, i);

		if (!*process->command_line)
			continue;
		op_put_varint(&w->column[0], i);
		op_put_string(&w->column[0], process->command_line);
		any = true;
	}
	return any ? op_block_finish(w, OP_BLOCK_COMMAND_LINES, 1) : NULL;
}

struct op_error *op_processes_read(struct op_reader *r, struct op_profile *profile,
				   struct op_stored_processes *stored)
{
	uint64_t number = op_read_varint(r);
	struct op_reader column = op_read_column(r);

	for (; op_reader_left(&column); number++) {
		struct op_profile_process process;

		op_read_process(&column, &process);
		if (column.failed || number >= OP_SEGMENT_PROCESSES_MAX) {
			op_reader_fail(r);
			break;
		}
		process.comm = op_strings_add(&profile->strings, process.comm);
		OP_TRY_ALLOC(process.comm);
		OP_TRY(op_vec_resize(stored, op_max(stored->n, number + 1)));
		stored->v[number] = (struct op_stored_process){ .process = process };
	}
	return NULL;
}

struct op_error *op_command_lines_read(struct op_reader *r, struct op_profile *profile,
				       struct op_stored_processes *stored)
{
	struct op_reader column = op_read_column(r);

	while (op_reader_left(&column)) {
		uint64_t number = op_read_varint(&column);
		const char *text = op_read_string(&column);

		if (column.failed) {
			op_reader_fail(r);
		} else if (number < stored->n) {
			text = op_strings_add(&profile->strings, text);
			OP_TRY_ALLOC(text);
			stored->v[number].process.command_line = text;
		}
	}
	return NULL;
}

struct op_error *op_processes_resolve(struct op_stored_processes *stored,
				      struct op_profile *profile, uint32_t of_row,
				      uint32_t *of_sample)
{
	struct op_stored_process *found =
		of_row && of_row <= stored->n ? &stored->v[of_row - 1] : NULL;

	if (found && found->process.comm && !found->number)
		OP_TRY(op_profile_add_process(profile, &found->process, &found->number));
	*of_sample = found ? found->number : 0;
	return NULL;
}
