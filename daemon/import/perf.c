// SPDX-License-Identifier: GPL-2.0-or-later
/* Replays a perf.data through the collector's unwinding and the writer's counting. */
#include <sys/utsname.h>

#include "daemon/collect/capture.h"
#include "daemon/import/formats.h"
#include "daemon/import/perf_events.h"
#include "daemon/import/perf_kernel.h"
#include "daemon/import/perf_tasks.h"
#include "daemon/write/count.h"

enum {
	DEPTH = OP_DEPTH_MAX,
	LOOK_AHEAD = 4096, /* records, for the executable of a process that is in exec */
};

struct perf_replay {
	struct op_import_writer *writer;
	struct op_perf_file file;
	struct op_perf_images images;
	struct op_perf_tasks tasks;
	struct op_unwinder *unwinder;
	struct op_settings settings;
	struct op_aggregator aggregator;
	bool has_aggregator;
	uint32_t events[OP_PERF_ATTRS_MAX]; /* the session's, for each of the file's */
	struct op_imported_record parsed, ahead;
	struct op_hit *hit;
	uint64_t time; /* of the latest sample, by the file's clock */
	uint64_t lost, lost_in_all; /* when buffers were full; and as perf counted at the end */
};

static void replay_destroy(struct perf_replay *p)
{
	if (p->has_aggregator)
		op_aggregator_deinit(&p->aggregator);
	op_perf_tasks_deinit(&p->tasks);
	op_unwinder_destroy(p->unwinder);
	op_perf_images_deinit(&p->images);
	op_perf_file_deinit(&p->file);
	free(p->hit);
	free(p);
}

OP_DEFINE_CLEANUP(struct perf_replay *, replay_destroy)

static op_must_check struct op_error *commit(struct perf_replay *p, enum op_import_step step,
					     uint64_t next)
{
	struct op_import_writer *w = p->writer;
	uint64_t offset = p->aggregator.wall_offset;

	op_noticeable_choose(
		&p->aggregator.processes, op_store_tables(w->store),
		&(struct op_commit_facts){ .events = w->events,
					   .wall_offset = offset,
					   .segment_age = p->time + offset - w->segment_start,
					   .keep_all = w->request->separate_thread });
	OP_TRY(op_import_commit(w, step, p->time + offset, next + offset));
	if (step != OP_IMPORT_COMMIT)
		op_aggregator_restart(&p->aggregator);
	return NULL;
}

/* The unwinder ends a stack at once if its leaf's rule says that it has no caller. */
static bool is_outermost(struct perf_replay *p, const struct op_process *process, uint64_t address)
{
	struct op_regs regs = { .word_size = sizeof(long) };
	struct op_user_frame frames[2];
	uint32_t n;

	regs.r[OP_REG_LINK] = regs.r[OP_REG_FP] = regs.r[OP_REG_SP] = op_page_size();
	regs.r[OP_REG_IP] = address;
	return op_unwind(p->unwinder, &process->space, &regs, &(struct op_stack_copy){ 0 }, frames,
			 OP_ARRAY_SIZE(frames), &n) == OP_END_COMPLETE;
}

/* Adds the user frames that the kernel found, up to the first word that is no code. */
static enum op_stack_end add_chain(struct perf_replay *p, const struct op_process *process)
{
	struct op_user_frame *frames = op_hit_user(p->hit);
	uint32_t n = 0, room = DEPTH - p->hit->n_kernel;
	uint64_t outermost = 0;

	for (; n < op_min(p->parsed.n_user, room); n++) {
		uint64_t address = op_unsigned_address(p->parsed.user_chain[n]) - !!n;
		const struct op_mapping *map = op_address_space_find(&process->space, address);

		if (!map)
			break;
		/* In user mode the leaf is there already, and a precise counter's may differ. */
		if (n || p->hit->n_kernel)
			frames[n] = (struct op_user_frame){
				.image = map->image, .offset = address - map->start + map->offset
			};
		outermost = address;
	}
	p->hit->n_user = op_max(n, p->hit->n_user);
	p->hit->may_lack_user_stack = process->in_exec;
	if (!n && p->hit->n_kernel && (process->in_exec || !p->parsed.n_user))
		return OP_END_COMPLETE;
	return n && is_outermost(p, process, outermost) ? OP_END_COMPLETE : OP_END_FRAME_POINTERS;
}

/* The kernel maps the executable a moment after it has told of the exec. */
static op_must_check struct op_error *find_executable(struct perf_replay *p,
						      const struct op_perf_place *place,
						      struct op_process *process)
{
	size_t left = (size_t)(p->file.records.v + p->file.records.n - place);

	for (size_t i = 1; i < op_min(left, (size_t)LOOK_AHEAD); i++) {
		struct op_perf_file_record next = op_perf_file_record(&p->file, place + i);
		struct op_image *image;

		if (next.type == PERF_RECORD_SAMPLE ||
		    op_perf_file_parse(next, &p->ahead) != OP_PARSED ||
		    p->ahead.record.type != OP_RECORD_MAP || p->ahead.record.tgid != process->tgid)
			continue;
		OP_TRY(op_perf_images_find(&p->images, &p->ahead, &image));
		process->exe = op_image_get(image);
		if (image)
			break;
	}
	return NULL;
}

static op_must_check struct op_error *add_sample(struct perf_replay *p,
						 const struct op_perf_place *place,
						 const struct op_perf_file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct op_record *record = &p->parsed.record;
	bool unwinds = op_perf_attr_has_stacks(attr);
	bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
	enum op_import_step step =
		op_import_due(p->writer, place->time + p->aggregator.wall_offset);
	struct op_thread *thread;

	if (step || op_noticeable_is_full(&p->aggregator.processes))
		OP_TRY(commit(p, step ?: OP_IMPORT_COMMIT, place->time));
	p->time = place->time;
	record->sample.event = p->events[event - p->file.events.v];
	OP_TRY(op_perf_tasks_find(&p->tasks, record, &thread));

	struct op_process *process = thread->process;

	if (process->in_exec && !process->exe)
		OP_TRY(find_executable(p, place, process));
	op_capture(p->images.images, p->unwinder, thread, record, unwinds || has_chain ? DEPTH : 0,
		   p->hit);

	bool has_whole_kernel_part = !p->hit->n_kernel || p->hit->labels.end == OP_END_COMPLETE;

	if (has_chain && !unwinds && has_whole_kernel_part && process->kind == OP_TASK_USER)
		p->hit->labels.end = attr->exclude_callchain_user ? OP_END_FRAME_POINTERS :
								    add_chain(p, process);
	return op_count_hit(&p->aggregator, p->hit);
}

static op_must_check struct op_error *replay_record(struct perf_replay *p,
						    const struct op_perf_place *place)
{
	struct op_perf_file_record from = op_perf_file_record(&p->file, place);
	enum op_import_parse parsed = op_perf_file_parse(from, &p->parsed);
	struct op_record *record = &p->parsed.record;

	if (parsed == OP_PARSED_DAMAGED ||
	    (from.type == PERF_RECORD_SAMPLE && !from.event->n_samples))
		return op_import_damaged("it is a perf.data with a damaged record");
	if (parsed == OP_PARSED_USELESS)
		return NULL;
	record->time = place->time;
	switch (record->type) {
	case OP_RECORD_SAMPLE:
		return add_sample(p, place, from.event);
	case OP_RECORD_KERNEL_CODE:
		return op_kernel_note(p->aggregator.kernel, &record->code);
	case OP_RECORD_LOST:
		if (record->lost.stat == OP_STAT_LOST_OTHER)
			p->lost_in_all += record->lost.count;
		else
			op_store_tables(p->writer->store)->stats.n[record->lost.stat] +=
				record->lost.count;
		p->lost += record->lost.stat == OP_STAT_LOST_OVERFLOW ? record->lost.count : 0;
		return NULL;
	default:
		return p->parsed.is_kernel ?
			       op_perf_kernel_map(&p->images, &p->parsed, p->aggregator.kernel) :
			       op_perf_tasks_note(&p->tasks, &p->parsed);
	}
}

static op_must_check struct op_error *describe_machine(struct perf_replay *p)
{
	struct op_import_writer *w = p->writer;
	const struct op_perf_file *file = &p->file;
	struct op_origin *origin = &w->origin;
	struct utsname name;

	uname(&name);
	if (*file->arch && strcmp(file->arch, name.machine) != 0)
		return op_error_new(
			ENOTSUP, "import it on a machine of that kind, and copy the session",
			"it was recorded on %s, and this is %s", file->arch, name.machine);
	p->images.is_our_host = !*file->host || !strcmp(file->host, name.nodename);
	origin->source = OP_SOURCE_PERF_DATA;
	origin->host = op_strings_add(&w->strings, file->host);
	origin->kernel_release = op_strings_add(&w->strings, file->release);
	origin->cpu_name = op_strings_add(&w->strings, file->cpu_name);
	origin->n_cpus = file->n_cpus;
	p->settings.separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL |
			       (w->request->separate_thread ? OP_SEPARATE_THREAD : 0);
	origin->flags = p->settings.separate | OP_HAS_PROCESSES;
	OP_TRY_ALLOC(origin->host && origin->kernel_release && origin->cpu_name);
	return NULL;
}

/* Unless the file relates its clock to the calendar, its last record is as old as the file. */
static op_must_check struct op_error *begin(struct perf_replay *p)
{
	struct op_import_writer *w = p->writer;
	const struct op_perf_place *first = p->file.records.v;
	uint64_t last = p->file.records.v[p->file.records.n - 1].time, offset = p->file.wall_offset;
	uint64_t tick = w->request->separate_thread ? OP_NS_PER_MS : 100 * OP_NS_PER_MS;

	while (op_perf_file_record(&p->file, first).type != PERF_RECORD_SAMPLE)
		first++;
	p->time = first->time;
	if (!offset || !op_import_time(first->time + offset) || !op_import_time(last + offset))
		offset = op_max(w->written_at, last - first->time) - last;
	OP_TRY(op_import_begin(w, first->time + offset, tick));
	p->has_aggregator = true;
	OP_TRY(op_aggregator_init_recorded(&p->aggregator, &p->settings, op_store_tables(w->store),
					   tick));
	p->aggregator.wall_offset = offset;
	return NULL;
}

struct op_error *op_import_perf(struct op_import_writer *w, struct op_reader file)
{
	op_cleanup(replay_destroyp) struct perf_replay *p = calloc(1, sizeof(*p));

	OP_TRY_ALLOC(p);
	p->writer = w;
	p->images = (struct op_perf_images){ .request = w->request,
					     .file = &p->file,
					     .written_at = w->written_at };
	p->tasks.images = &p->images;
	p->hit = malloc(op_capture_size(DEPTH));
	OP_TRY_ALLOC(p->hit);
	OP_TRY(op_perf_file_read(&p->file, file));
	OP_TRY(describe_machine(p));
	OP_TRY(op_perf_file_events(&p->file, w, p->events));
	OP_TRY(op_perf_images_init(&p->images));
	OP_TRY(op_unwinder_create(&p->unwinder));
	OP_TRY(begin(p));
	op_vec_each(place, &p->file.records) {
		size_t done = (size_t)(place - p->file.records.v);

		if (done % 4096 == 0)
			op_progress(w->request->search.notices, "importing", done,
				    p->file.records.n);
		OP_TRY(replay_record(p, place));
	}
	op_progress(w->request->search.notices, NULL, 0, 0);
	/* From 6.1 on, perf ends with a count of all losses, those of full buffers among them. */
	op_store_tables(w->store)->stats.n[OP_STAT_LOST_OTHER] +=
		p->lost_in_all - op_min(p->lost, p->lost_in_all);
	return commit(p, OP_IMPORT_END, 0);
}
