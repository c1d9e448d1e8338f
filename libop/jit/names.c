// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/names.h"

#include "libop/base/clock.h"

/* The work that one process may cause at once. After that it gets a share of the time. */
#define READ_BURST_NS (2 * OP_NS_PER_S)
#define READ_PARTS 4
#define RECALL_BURST_NS OP_NS_PER_S
#define RECALL_PARTS 64
/* Waits and probed calls reach the writer thread later than samples of the same time. */
#define HISTORY_NS (2 * OP_NS_PER_S)

void op_jit_names_init(struct op_jit_names *names, uint64_t started)
{
	*names = (struct op_jit_names){ .map.fd = -1, .dump.fd = -1, .started = started };
}

void op_jit_names_inherit(struct op_jit_names *names, struct op_jit_names *parent,
			  uint64_t forked_at)
{
	names->code.inherits = true;
	names->parent = parent;
	names->forked_at = forked_at;
}

void op_jit_names_drop(struct op_jit_names *names)
{
	op_jit_code_deinit(&names->code);
	op_closep(&names->map.fd);
	op_closep(&names->dump.fd);
	names->failed = true;
}

static op_must_check struct op_error *parse(const struct op_jit_names *names,
					    struct op_jit_file *file, struct op_jit_reading reading,
					    struct op_jit_code *code)
{
	reading.started = names->started;
	reading.bytes_max = OP_JIT_NAMES_BYTES_MAX;
	return (names->dump.fd >= 0 ? op_read_jitdump : op_read_perf_map)(file, &reading, code);
}

struct op_error *op_jit_names_read(struct op_jit_names *names, struct op_jit_reading reading,
				   uint64_t time)
{
	uint64_t used = op_max(names->read_until, reading.now), before = names->code.work;
	uint64_t owed = (used - reading.now) / READ_PARTS;

	names->code.needed_from = time - op_min(time, HISTORY_NS);
	reading.work_max = before + READ_BURST_NS - op_min(owed, READ_BURST_NS);

	struct op_error *err = parse(names, names->dump.fd >= 0 ? &names->dump : &names->map,
				     reading, &names->code);

	names->read_until = used + (names->code.work - before) * READ_PARTS;
	return err;
}

bool op_jit_names_behind(const struct op_jit_names *names)
{
	return names->dump.fd >= 0 ? names->dump.behind : names->map.behind;
}

/* Reads the file again for the evicted pages that have been sampled since. */
static bool recall(struct op_jit_names *names)
{
	const struct op_jit_file *own = names->dump.fd >= 0 ? &names->dump : &names->map;
	struct op_jit_file file = { .fd = own->fd, .clock_offset = own->clock_offset };
	op_cleanup(op_jit_code_deinit) struct op_jit_code again = {
		.recall_for = &names->code,
		.needed_from = names->code.needed_from,
	};
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct op_jit_reading reading = { .size = own->done,
					  .written = names->code.evicted_until,
					  .now = now,
					  .work_max = READ_BURST_NS };

	if (!op_ration_allows(&names->recalls, RECALL_PARTS, RECALL_BURST_NS))
		return false;
	/* Lines are dated by a mark that ends after them all, so that none counts as the last. */
	reading.marks = &(struct op_jit_mark){ .size = UINT64_MAX,
					       .by = reading.written,
					       .written = reading.written };
	reading.n_marks = 1;

	/* A file that has been rewritten since does not tell what it once listed. */
	bool whole = own->fd < 0 || (!op_failed(parse(names, &file, reading, &again)) &&
				     !file.behind && !again.evicted_until &&
				     file.done == own->done && file.tail_hash == own->tail_hash);

	op_ration_charge(&names->recalls, RECALL_PARTS, op_max(again.work, (uint64_t)OP_NS_PER_MS));
	if (whole && op_failed(op_jit_code_recall(&names->code, &again)))
		op_jit_names_drop(names);
	return whole && !names->failed;
}

/* Gives the page of @address all that it lacks. */
static bool fill_page(struct op_jit_names *names, uint64_t address, uint64_t time)
{
	if (names->failed)
		return false;
	if (op_jit_code_lack(&names->code, address, time) == OP_JIT_EVICTED && !recall(names))
		return false;
	if (op_jit_code_lack(&names->code, address, time) != OP_JIT_NOT_INHERITED)
		return true;
	if (op_jit_names_behind(names->parent) && !names->parent->failed)
		return false;
	/* A parent whose file is unusable has nothing to give, and its index is empty. */
	if (!fill_page(names->parent, address, time) && !names->parent->failed)
		return false;
	if (op_failed(op_jit_code_inherit(&names->code, address, &names->parent->code,
					  names->forked_at)))
		op_jit_names_drop(names);
	return !names->failed;
}

uint16_t op_jit_names_generation(struct op_jit_names *names, uint64_t address, uint64_t time)
{
	enum op_jit_miss miss;

	if (names->failed || op_jit_names_behind(names))
		return OP_JIT_AMBIGUOUS;

	struct op_jit_function *f = op_jit_code_at(&names->code, address, time, &miss);

	if (!f && (miss == OP_JIT_EVICTED || miss == OP_JIT_NOT_INHERITED) &&
	    fill_page(names, address, time))
		f = op_jit_code_at(&names->code, address, time, &miss);
	if (f && f->name_size)
		return op_jit_code_generation(&names->code, f);
	return !f && miss == OP_JIT_UNLISTED ? 0 : OP_JIT_AMBIGUOUS;
}

const struct op_jit_file *op_jit_names_file(const struct op_jit_names *names,
					    const struct op_jit_function *function)
{
	for (unsigned int i = 0; i < function->forks; i++)
		names = names->parent;
	return function->in_dump ? &names->dump : &names->map;
}
