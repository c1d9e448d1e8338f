// SPDX-License-Identifier: GPL-2.0-or-later
#include "run.h"

#include "buffer.h"
#include "counters.h"
#include "filter.h"
#include "hash.h"
#include "hooks.h"
#include "notes.h"
#include "probes.h"
#include "reader.h"
#include "recipes.h"
#include "stack.h"
#include "switches.h"
#include "wakeup.h"

struct run_part {
	int (*start)(void); /* leaves nothing behind if it fails */
	void (*stop)(void);
};

/* These hold records, and last until the reader closes the sample device. */
static const struct run_part op_storage_parts[] = {
	{ .start = op_reader_start, .stop = op_reader_stop },
	{ .start = op_hash_get, .stop = op_hash_put },
	{ .start = op_notes_start, .stop = op_notes_stop },
	{ .start = op_buffers_start, .stop = op_buffers_stop },
	{ .start = op_filter_start, .stop = op_filter_stop },
	{ .start = op_stack_start, .stop = op_stack_stop },
	{ .start = op_recipes_start, .stop = op_recipes_stop },
};

/* These make records. The hooks start first, so that no sample comes before its notes. */
static const struct run_part op_producer_parts[] = {
	{ .start = op_hooks_start, .stop = op_hooks_stop },
	{ .start = op_switches_start, .stop = op_switches_stop },
	{ .start = op_counters_start, .stop = op_counters_stop },
};

static void stop_parts(const struct run_part *parts, size_t n)
{
	while (n--)
		parts[n].stop();
}

static int start_parts(const struct run_part *parts, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		int err = parts[i].start();

		if (err) {
			stop_parts(parts, i);
			return err;
		}
	}
	return 0;
}

int op_run_start(const struct op_run_config *config, const struct op_run_request *request)
{
	int err;

	lockdep_assert_held(&op_run_lock);
	if (!op_counters_valid(config))
		return -EINVAL;
	op_run = (struct op_run){
		.config = *config,
		.request = *request,
		.paused = request->flags & OP_RUN_PAUSED,
		.slow_down = 1,
	};
	err = start_parts(op_storage_parts, ARRAY_SIZE(op_storage_parts));
	if (err)
		return err;
	err = start_parts(op_producer_parts, ARRAY_SIZE(op_producer_parts));
	if (err) {
		stop_parts(op_storage_parts, ARRAY_SIZE(op_storage_parts));
		return err;
	}
	smp_store_release(&op_run.state, OP_RUNNING);
	return 0;
}

int op_run_halt(void)
{
	lockdep_assert_held(&op_run_lock);
	if (op_run.state != OP_RUNNING)
		return -EINVAL;
	op_probes_remove();
	stop_parts(op_producer_parts, ARRAY_SIZE(op_producer_parts));
	smp_store_release(&op_run.state, OP_STOPPING);
	op_wakeup_request();
	return 0;
}

void op_run_end(void)
{
	op_run_halt();
	smp_store_release(&op_run.state, OP_STOPPED);
	stop_parts(op_storage_parts, ARRAY_SIZE(op_storage_parts));
}

int op_run_pause(bool paused)
{
	lockdep_assert_held(&op_run_lock);
	if (op_run.state != OP_RUNNING)
		return -EINVAL;
	WRITE_ONCE(op_run.paused, paused);
	op_counters_apply_pause();
	return 0;
}

int op_run_slow_down(unsigned long divisor)
{
	lockdep_assert_held(&op_run_lock);
	if (op_run.state != OP_RUNNING || !divisor || divisor > OP_SLOW_DOWN_MAX)
		return -EINVAL;
	WRITE_ONCE(op_run.slow_down, divisor);
	op_counters_apply_rate();
	return 0;
}
