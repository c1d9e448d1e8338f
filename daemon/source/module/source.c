// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The driver as a source. It has a lane for the notes, one for each of the driver's buffers, and a
 * last one for statistics.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "daemon/source/module/device.h"

enum {
	NOTE_LANE,
	FIRST_BUFFER_LANE,
	NOTE_BATCH = 512,
	/* A long pass releases a buffer early, each time it has read this fraction of it. */
	RELEASE_PARTS = 8
};

struct module_lane {
	struct op_record record;
	bool ready; /* @record is the oldest */
	/* The rest is for buffers, which are read in place. */
	size_t used; /* the bytes that @record takes in the buffer */
	const uint8_t *data;
	size_t mapped;
	uint64_t tail, lost;
};

struct module_source {
	struct op_source base;
	struct op_module_device device;
	struct op_driver_status status;
	struct op_buffer_status *buffers; /* the positions last exchanged with the driver */
	struct module_lane *lanes;
	struct op_stats stats; /* not yet reported by the last lane */
	uint64_t filled_at;
	uint32_t root_dumps;
	int failure; /* an errno from peek() or release(), which the next fill() returns */

	struct op_note notes[NOTE_BATCH];
	size_t n_notes, next_note;
	uint64_t notes_lost; /* not yet reported */
	bool notes_drained; /* read() has found no more notes in this pass */
	struct op_module_name name;
};

static struct module_source *module_of(struct op_source *source)
{
	return (struct module_source *)source;
}

static struct module_lane *buffer_lane(struct module_source *module, uint32_t number)
{
	return &module->lanes[FIRST_BUFFER_LANE + number];
}

static op_must_check struct op_error *map_buffer(struct module_source *module, uint32_t number)
{
	uint64_t size = module->buffers[number].size;
	size_t mapped = size + op_min(size, (uint64_t)module->status.largest);
	void *data = mmap(NULL, mapped, PROT_READ, MAP_SHARED, module->device.samples,
			  (off_t)OP_BUFFER_OFFSET(number));
	struct module_lane *lane = buffer_lane(module, number);

	if (data == MAP_FAILED)
		return op_error_os(errno, "lower --buffer-size", "cannot map the driver's buffers");
	lane->data = data;
	lane->mapped = mapped;
	lane->record.cpu = number % module->status.n_cpus;
	module->base.buffer_bytes += size;
	return NULL;
}

static op_must_check struct op_error *update_buffers(struct module_source *module)
{
	static const enum op_stat losses[OP_BUFFER_KINDS] = {
		[OP_BUFFER_SAMPLES] = OP_STAT_LOST_OVERFLOW,
		[OP_BUFFER_PROBES] = OP_STAT_PROBES_MISSED,
		[OP_BUFFER_SWITCHES] = OP_STAT_SWITCHES_LOST,
	};

	for (uint32_t i = 0; i < OP_BUFFER_KINDS * module->status.n_cpus && module->status.n_cpus;
	     i++) {
		const struct op_buffer_status *buffer = &module->buffers[i];
		struct module_lane *lane = buffer_lane(module, i);

		module->stats.n[losses[i / module->status.n_cpus]] += buffer->lost - lane->lost;
		lane->lost = buffer->lost;
		if (buffer->size && !lane->data)
			OP_TRY(map_buffer(module, i));
	}
	return NULL;
}

static op_must_check struct op_error *read_status(struct module_source *module)
{
	if (module->failure || ioctl(module->device.samples, OP_IOC_STATUS, &module->status) < 0)
		return op_error_os(module->failure ?: errno, NULL, "cannot read from the driver");
	return NULL;
}

static void note_dump(struct module_source *module)
{
	uint32_t before = module->root_dumps;

	module->base.dump_wanted = true;
	if (!ioctl(module->device.samples, OP_IOC_ROOT_DUMPS, &module->root_dumps))
		module->base.root_wants_dump |= module->root_dumps != before;
}

static op_must_check struct op_error *module_fill(struct op_source *source, uint64_t *horizon)
{
	struct module_source *module = module_of(source);
	const struct op_driver_status before = module->status, *now = &module->status;
	uint64_t *stats = module->stats.n;

	OP_TRY(read_status(module));
	if (now->dumps != before.dumps)
		note_dump(module);
	source->stop_wanted |= now->state != OP_RUNNING;
	module->notes_lost += now->notes_lost - before.notes_lost;
	stats[OP_STAT_THROTTLED] += now->throttled - before.throttled;
	stats[OP_STAT_CPU_GAP_NS] += now->cpu_gap_ns - before.cpu_gap_ns;
	stats[OP_STAT_PROBES_MISSED] += now->probes_missed - before.probes_missed;
	module->filled_at = *horizon;
	module->notes_drained = source->saw_notes = false;
	return update_buffers(module);
}

/* The driver does not say when notes were lost, so the loss comes first in the pass. */
static bool report_lost_notes(struct module_source *module, struct op_record *record)
{
	if (!module->notes_lost)
		return false;
	op_record_set_lost(record, OP_STAT_NOTES_LOST, module->notes_lost);
	record->time = 0;
	module->notes_lost = 0;
	return true;
}

/* Reads more only when the batch is used up, because a read() invalidates its hashes. */
static bool next_note(struct module_source *module, struct op_record *record)
{
	for (;;) {
		while (module->next_note < module->n_notes) {
			const struct op_note *note = &module->notes[module->next_note];

			module->next_note++;
			if (op_module_parse_note(note, module->device.map, &module->name, record))
				return true;
		}
		if (module->notes_drained)
			return false;

		ssize_t size = read(module->device.notes, module->notes, sizeof(module->notes));

		if (size < 0 && errno != EINTR)
			module->failure = errno;
		module->notes_drained = !size || module->failure;
		module->n_notes = size < 0 ? 0 : (size_t)size / sizeof(struct op_note);
		module->next_note = 0;
		module->base.saw_notes |= size > 0;
	}
}

static bool next_entry(struct module_source *module, uint32_t number)
{
	const struct op_buffer_status *buffer = &module->buffers[number];
	struct module_lane *lane = buffer_lane(module, number);

	for (; lane->data && lane->tail < buffer->head; lane->tail += lane->used) {
		size_t at = lane->tail % buffer->size;
		size_t size = op_min((size_t)(buffer->head - lane->tail), lane->mapped - at);

		if (op_entry_parse(lane->data + at, size, &module->device.events, &lane->record,
				   &lane->used))
			return true;
	}
	return false;
}

static const struct op_record *module_peek(struct op_source *source, uint32_t index)
{
	struct module_source *module = module_of(source);
	struct module_lane *lane = &module->lanes[index];

	if (lane->ready)
		return &lane->record;
	if (index == NOTE_LANE) {
		lane->ready = next_note(module, &lane->record);
	} else if (index == source->n_lanes - 1) {
		lane->record.time = module->filled_at;
		lane->ready = report_lost_notes(module, &lane->record) ||
			      op_record_take_stat(&lane->record, &module->stats);
	} else {
		lane->ready = next_entry(module, index - FIRST_BUFFER_LANE);
	}
	return lane->ready ? &lane->record : NULL;
}

static void module_release(struct op_source *source)
{
	struct module_source *module = module_of(source);
	bool moved = false;

	for (uint32_t i = 0; i < module->status.n_buffers; i++) {
		moved |= module->buffers[i].tail != buffer_lane(module, i)->tail;
		module->buffers[i].tail = buffer_lane(module, i)->tail;
	}
	if (moved && ioctl(module->device.samples, OP_IOC_CONSUME, &module->status) < 0)
		module->failure = errno;
}

static void module_pop(struct op_source *source, uint32_t index)
{
	struct module_source *module = module_of(source);
	struct module_lane *lane = &module->lanes[index];

	lane->ready = false;
	if (!lane->data)
		return;

	const struct op_buffer_status *buffer = &module->buffers[index - FIRST_BUFFER_LANE];

	lane->tail += lane->used;
	if (lane->tail - buffer->tail >= buffer->size / RELEASE_PARTS)
		module_release(source);
}

/* EINVAL means that someone has written to dump_stop. The next fill() notices that. */
static op_must_check struct op_error *command(struct op_source *source, unsigned long request,
					      unsigned long value)
{
	if (ioctl(module_of(source)->device.samples, request, value) < 0 && errno != EINVAL)
		return op_error_os(errno, NULL, "cannot control the driver");
	return NULL;
}

static op_must_check struct op_error *module_enable(struct op_source *source, bool on)
{
	return command(source, OP_IOC_PAUSE, !on);
}

static op_must_check struct op_error *module_slow_down(struct op_source *source, uint32_t divisor)
{
	return command(source, OP_IOC_SLOW_DOWN, op_min(divisor, (uint32_t)OP_SLOW_DOWN_MAX));
}

/* Fails only if the driver cannot do it at all, so an @id of 0 just asks. See command() too. */
static op_must_check struct op_error *set_cgroup(struct op_source *source, uint64_t id)
{
	if (!ioctl(module_of(source)->device.samples, OP_IOC_SET_CGROUP, &id) || errno == EINVAL)
		return NULL;
	return op_error_new(
		errno, "reload it with 'opcontrol --deinit' and '--init', or use another --source",
		"the loaded driver is older, and cannot follow a cgroup through a restart");
}

static op_must_check struct op_error *module_follow_cgroup(struct op_source *source, int dir)
{
	struct stat st;

	if (fstat(dir, &st) < 0)
		return op_error_os(errno, NULL, "cannot open the cgroup");
	return set_cgroup(source, st.st_ino);
}

static op_must_check struct op_error *module_watch(struct op_source *source,
						   const struct op_ids *tids)
{
	op_vec_each(tid, tids) {
		struct op_error *err = command(source, OP_IOC_WATCH, *tid);

		if (err && err->code == ENOTTY) {
			op_error_destroy(err);
			return op_error_new(ENOTTY,
					    "reload it with 'opcontrol --deinit', or use "
					    "--source=bpf",
					    "the loaded driver is of an older release");
		}
		OP_TRY(op_error_except(err, ESRCH));
	}
	return NULL;
}

static op_must_check struct op_error *module_set_recipe(struct op_source *source, uint32_t tgid,
							const struct op_recipe *recipe)
{
	const struct op_recipe_request request = { .recipe = (uintptr_t)recipe, .tgid = tgid };

	if (!ioctl(module_of(source)->device.samples, OP_IOC_RECIPE, &request))
		return NULL;
	if (errno == ENOTTY)
		return op_module_lacks_recipes();
	return op_error_os(errno, NULL, "cannot read the frames of process %u", tgid);
}

/* An older driver fails this, and its records wait for the next pass. */
static void module_wake_for(struct op_source *source, unsigned int wanted)
{
	unsigned long events = (wanted & OP_WAKE_NOTE ? OP_AWAIT_NOTE : 0) |
			       (wanted & OP_WAKE_RECIPE ? OP_AWAIT_WORDS : 0);

	ioctl(module_of(source)->device.samples, OP_IOC_AWAIT, events);
}

/* An older driver fails this, and its samples are not scaled. */
static void module_read_times(struct op_source *source, op_times_fn *take, void *data)
{
	struct module_source *module = module_of(source);

	for (uint32_t cpu = 0; cpu < module->status.n_cpus; cpu++) {
		struct op_times_request request = { .cpu = cpu };

		if (ioctl(module->device.samples, OP_IOC_TIMES, &request) < 0)
			continue;
		for (int i = 0; i < OP_N_COUNTERS; i++) {
			const struct op_counter_times times = { request.counters[i].enabled_ns,
								request.counters[i].running_ns,
								request.counters[i].absent_ns };

			if (times.enabled_ns || times.absent_ns)
				take(data, module->device.events.of_counter[i], cpu, &times);
		}
	}
}

static void module_destroy(struct op_source *source)
{
	struct module_source *module = module_of(source);

	for (uint32_t i = 0; i < source->n_lanes; i++)
		if (module->lanes[i].data)
			munmap((void *)module->lanes[i].data, module->lanes[i].mapped);
	op_module_device_close(&module->device);
	free(module->lanes);
	free(module->buffers);
	free(module);
}

static const struct op_source_ops module_ops = {
	.fill = module_fill,
	.peek = module_peek,
	.pop = module_pop,
	.release = module_release,
	.enable = module_enable,
	.slow_down = module_slow_down,
	.follow_cgroup = module_follow_cgroup,
	.watch = module_watch,
	.set_recipe = module_set_recipe,
	.wake_for = module_wake_for,
	.read_times = module_read_times,
	.destroy = module_destroy,
};

static op_must_check struct op_error *start(struct module_source *module,
					    struct op_source_config *config)
{
	OP_TRY(op_module_device_open(&module->device, config));
	/* Another source does better than an older driver, unless the user insists on the driver. */
	if (config->settings->cgroup && config->settings->source == OP_SOURCE_MODULE)
		op_warn(config->notices, set_cgroup(&module->base, 0));
	else if (config->settings->cgroup)
		OP_TRY(set_cgroup(&module->base, 0));
	if (config->probes)
		OP_TRY(op_module_device_probe(&module->device, config));
	OP_TRY(read_status(module));

	uint32_t n_cpus = module->status.n_cpus, n_buffers = OP_BUFFER_KINDS * n_cpus;
	uint32_t n_lanes = FIRST_BUFFER_LANE + n_buffers + 1;
	uint64_t horizon = 0;

	module->buffers = calloc(n_buffers, sizeof(*module->buffers));
	module->lanes = calloc(n_lanes, sizeof(*module->lanes));
	OP_TRY_ALLOC(module->buffers && module->lanes);
	module->status = (struct op_driver_status){
		.buffers = (uintptr_t)module->buffers,
		.n_buffers = n_buffers,
	};
	module->base.fd = module->device.samples;
	module->base.n_lanes = n_lanes;
	return module_fill(&module->base, &horizon);
}

struct op_error *op_module_source_create(struct op_source_config *config, struct op_source **out)
{
	struct module_source *module = calloc(1, sizeof(*module));

	OP_TRY_ALLOC(module);
	module->base = (struct op_source){ .ops = &module_ops, .name = "module", .fd = -1 };
	module->device = OP_MODULE_DEVICE_INIT;

	struct op_error *err = start(module, config);

	if (err)
		module_destroy(&module->base);
	else
		*out = &module->base;
	return err;
}
