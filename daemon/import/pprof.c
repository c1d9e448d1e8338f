// SPDX-License-Identifier: GPL-2.0-or-later
/* pprof's profile.proto. Its tables may follow the samples, so those are read in a second pass. */
#include <ctype.h>

#include "daemon/import/formats.h"
#include "daemon/import/named.h"
#include "libop/base/text.h"

#define DAMAGED() op_import_damaged("it is a pprof file that is cut short or damaged")

/* The numbers of the fields. Each table's entries have their ID in field 1. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	PROFILE_FIELDS = 16,
	ENTRY_ID = 1,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	MAPPING_START = 2,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64 = 1,
	WIRE_BYTES = 2,
	WIRE_32 = 5
};

struct field {
	uint64_t number, value;
	bool has_bytes;
	struct op_reader bytes;
};

/* An entry of one of the tables. */
struct entry {
	uint64_t table, id; /* the key */
	struct op_reader bytes;
	/* For a location that has been met: its frames, innermost first. */
	uint32_t first, n_frames;
};

struct pprof_reader {
	struct op_named_stacks named;
	struct op_table entries;
	OP_VEC(struct op_reader) strings;
	OP_VEC(struct op_reader) types;
	OP_VEC(struct op_named_frame) frames;
	OP_VEC(uint64_t) locations, values; /* of the sample in hand */
	uint64_t numbers[PROFILE_FIELDS];
	struct op_reader period_type, main_mapping;
	const char *app;
	/* For each event, the indices of the values that are its count and its weight. */
	struct {
		uint32_t count, weight;
	} sources[OP_EVENTS_MAX];
	bool failed; /* some part was cut short, or refers to one that is missing */
};

static void reader_deinit(struct pprof_reader *p)
{
	op_named_deinit(&p->named);
	op_table_deinit(&p->entries);
	op_vec_deinit(&p->strings);
	op_vec_deinit(&p->types);
	op_vec_deinit(&p->frames);
	op_vec_deinit(&p->locations);
	op_vec_deinit(&p->values);
}

/* Returns false at the end of the message, and if it is damaged, which sets *@failed. */
static bool next_field(struct op_reader *r, struct field *field, bool *failed)
{
	if (!op_reader_left(r))
		return false;

	uint64_t key = op_read_varint(r), wire = key & 7;

	*field = (struct field){ .number = key >> 3, .has_bytes = wire == WIRE_BYTES };
	if (wire == WIRE_BYTES)
		field->bytes = op_read_part(r, op_read_varint(r));
	else if (wire == WIRE_VARINT)
		field->value = op_read_varint(r);
	else if (wire == WIRE_64 || wire == WIRE_32)
		field->value = op_read_uint(r, wire == WIRE_64 ? 8 : 4);
	else
		op_reader_fail(r);
	*failed |= r->failed || !field->number;
	return !*failed;
}

static uint64_t number_in(struct pprof_reader *p, struct op_reader message, uint64_t number)
{
	uint64_t value = 0;

	for (struct field field; next_field(&message, &field, &p->failed);)
		value = field.number == number ? field.value : value;
	return value;
}

static op_must_check struct op_error *text_in(struct pprof_reader *p, struct op_reader message,
					      uint64_t number, const char **out)
{
	uint64_t index = number_in(p, message, number);

	if (p->failed || index >= p->strings.n)
		return DAMAGED();
	return op_named_text(&p->named, p->strings.v[index].data, p->strings.v[index].size, out);
}

bool op_may_be_pprof(struct op_reader file)
{
	struct field field;
	bool failed = false;
	size_t n = 0;

	/* The last field may be cut short, which gets an error of its own. */
	for (; n < 3 && next_field(&file, &field, &failed); n++) {
		bool is_message =
			field.number <= PROFILE_STRING || field.number == PROFILE_PERIOD_TYPE;

		if (field.number >= PROFILE_FIELDS ||
		    (field.has_bytes != is_message && field.number != PROFILE_COMMENT))
			return false;
	}
	return n;
}

static op_must_check struct op_error *add_entry(struct pprof_reader *p, const struct field *field)
{
	struct entry entry = { .table = field->number,
			       .id = number_in(p, field->bytes, ENTRY_ID),
			       .bytes = field->bytes };
	bool added;
	struct entry *known = op_table_put(&p->entries, &entry, &added);

	OP_TRY_ALLOC(known);
	*known = entry;
	p->failed |= !added || !entry.id;
	if (field->number == PROFILE_MAPPING && !p->main_mapping.size)
		p->main_mapping = field->bytes;
	return NULL;
}

static op_must_check struct op_error *read_tables(struct pprof_reader *p, struct op_reader file)
{
	for (struct field field; next_field(&file, &field, &p->failed);) {
		if (field.number == PROFILE_SAMPLE_TYPE)
			OP_TRY(op_vec_push(&p->types, field.bytes));
		else if (field.number == PROFILE_STRING)
			OP_TRY(op_vec_push(&p->strings, field.bytes));
		else if (field.number >= PROFILE_MAPPING && field.number <= PROFILE_FUNCTION)
			OP_TRY(add_entry(p, &field));
		else if (field.number == PROFILE_PERIOD_TYPE)
			p->period_type = field.bytes;
		else if (field.number < PROFILE_FIELDS)
			p->numbers[field.number] = field.value;
		if (p->types.n > OP_EVENTS_MAX || p->strings.n > OP_PPROF_TABLE_MAX ||
		    p->entries.n > OP_PPROF_TABLE_MAX)
			return op_error_new(EFBIG,
					    "select a part of it with 'pprof -proto -focus=REGEX'",
					    "it has more than %d kinds of value, or %d entries",
					    OP_EVENTS_MAX, OP_PPROF_TABLE_MAX);
	}
	return p->failed || !p->types.n || !p->strings.n || p->strings.v[0].size ? DAMAGED() : NULL;
}

/* Returns NULL, and fails the reader, if there is none. */
static struct entry *find_entry(struct pprof_reader *p, uint64_t table, uint64_t id)
{
	uint32_t index = op_table_find(&p->entries, &(struct entry){ .table = table, .id = id });

	p->failed |= index == OP_NONE;
	return index == OP_NONE ? NULL : op_table_at(&p->entries, index);
}

static op_must_check struct op_error *find_image(struct pprof_reader *p, struct op_reader location,
						 struct op_named_frame *frame)
{
	uint64_t id = number_in(p, location, LOCATION_MAPPING);
	const struct entry *entry = id ? find_entry(p, PROFILE_MAPPING, id) : NULL;
	struct op_reader mapping = entry ? entry->bytes : (struct op_reader){ 0 };

	*frame = (struct op_named_frame){ .kind = OP_IMAGE_FILE,
					  .offset = number_in(p, location, LOCATION_ADDRESS) -
						    number_in(p, mapping, MAPPING_START) +
						    number_in(p, mapping, MAPPING_OFFSET) };
	OP_TRY(text_in(p, mapping, MAPPING_FILE, &frame->image));
	OP_TRY(text_in(p, mapping, MAPPING_BUILD_ID, &frame->build_id));
	if (op_starts_with(frame->image, "[kernel") || !strcmp(frame->image, "vmlinux"))
		frame->kind = OP_IMAGE_KERNEL;
	if (!*frame->image)
		frame->image = OP_IMPORTED_NAME;
	return NULL;
}

/* Each line of a location is a frame, so that an inlined function has its own time, as in pprof. */
static op_must_check struct op_error *read_location(struct pprof_reader *p, struct entry *location)
{
	struct op_reader bytes = location->bytes;
	struct op_named_frame unnamed;

	OP_TRY(find_image(p, bytes, &unnamed));
	location->first = (uint32_t)p->frames.n;
	for (struct field field; next_field(&bytes, &field, &p->failed);) {
		uint64_t id = field.number == LOCATION_LINE ?
				      number_in(p, field.bytes, LINE_FUNCTION) :
				      0;
		const struct entry *function = id ? find_entry(p, PROFILE_FUNCTION, id) : NULL;
		struct op_named_frame frame = { .kind = unnamed.kind,
						.image = unnamed.image,
						.build_id = unnamed.build_id };

		if (!function)
			continue;
		OP_TRY(text_in(p, function->bytes, FUNCTION_NAME, &frame.name));
		if (!*frame.name)
			OP_TRY(text_in(p, function->bytes, FUNCTION_SYSTEM_NAME, &frame.name));
		if (*frame.name)
			OP_TRY(op_vec_push(&p->frames, frame));
	}
	/* An offset in the kernel's mapping is not one from _stext, so no file may name it. */
	unnamed.build_id = unnamed.kind == OP_IMAGE_KERNEL ? "" : unnamed.build_id;
	if (p->frames.n == location->first)
		OP_TRY(op_vec_push(&p->frames, unnamed));
	location->n_frames = (uint32_t)p->frames.n - location->first;
	return NULL;
}

/* Repeated numbers come one in each field, or packed. */
static op_must_check struct op_error *append_numbers(struct pprof_reader *p, struct field *field,
						     typeof(p->values) *to)
{
	if (!field->has_bytes)
		return op_vec_push(to, field->value);
	while (op_reader_left(&field->bytes))
		OP_TRY(op_vec_push(to, op_read_varint(&field->bytes)));
	p->failed |= field->bytes.failed;
	return NULL;
}

static op_must_check struct op_error *read_label(struct pprof_reader *p, struct op_reader label,
						 const char **app, const char **thread)
{
	const char *key, *text;

	OP_TRY(text_in(p, label, LABEL_KEY, &key));
	OP_TRY(text_in(p, label, LABEL_TEXT, &text));
	*app = *text && !strcmp(key, "app") ? text : *app;
	*thread = *text && !strcmp(key, "thread") ? text : *thread;
	return NULL;
}

static op_must_check struct op_error *build_stack(struct pprof_reader *p)
{
	p->named.stack.n = 0;
	for (size_t i = p->locations.n; i--;) {
		struct entry *location = find_entry(p, PROFILE_LOCATION, p->locations.v[i]);

		if (!location)
			return DAMAGED();
		if (!location->n_frames)
			OP_TRY(read_location(p, location));
		if (p->named.stack.n > OP_PPROF_TABLE_MAX)
			return op_error_new(EFBIG, NULL, "it has a stack of more than %d frames",
					    OP_PPROF_TABLE_MAX);
		for (uint32_t k = location->n_frames; k--;)
			OP_TRY(op_vec_push(&p->named.stack, p->frames.v[location->first + k]));
	}
	return NULL;
}

static op_must_check struct op_error *read_sample(struct pprof_reader *p, struct op_reader sample)
{
	const char *app = p->app, *thread = OP_IMPORTED_NAME;
	struct op_named_value values[OP_EVENTS_MAX];

	p->locations.n = p->values.n = 0;
	for (struct field field; next_field(&sample, &field, &p->failed);) {
		if (field.number == SAMPLE_LOCATION)
			OP_TRY(append_numbers(p, &field, &p->locations));
		else if (field.number == SAMPLE_VALUE)
			OP_TRY(append_numbers(p, &field, &p->values));
		else if (field.number == SAMPLE_LABEL)
			OP_TRY(read_label(p, field.bytes, &app, &thread));
	}
	OP_TRY(build_stack(p));
	if (p->failed || p->values.n != p->types.n)
		return DAMAGED();
	op_vec_each(value, &p->values)
		if (*value > INT64_MAX)
			return op_error_new(
				ERANGE, "import its two sides, and compare those",
				"it has negative values, as a difference of profiles does");
	for (uint32_t i = 0; i < p->named.writer->n_events; i++) {
		const struct op_event *event = &p->named.writer->events[i];
		uint64_t weight = p->values.v[p->sources[i].weight];
		uint32_t count = p->sources[i].count;

		values[i].weight = weight;
		values[i].count = op_max(count != OP_NONE ? p->values.v[count] :
							    weight / (event->period  ?:
									      weight ?:
										       1),
					 (uint64_t)1);
	}
	return op_named_add(&p->named, app, thread, values);
}

static op_must_check struct op_error *read_type(struct pprof_reader *p, struct op_reader type,
						struct op_event *event)
{
	const char *name, *unit;

	OP_TRY(text_in(p, type, TYPE_NAME, &name));
	OP_TRY(text_in(p, type, TYPE_UNIT, &unit));
	if (!strcmp(name, "cpu") && !strcmp(unit, "nanoseconds")) {
		*event = (struct op_event){ .kind = OP_EVENT_TIMER, .name = "TIMER" };
	} else {
		*event = (struct op_event){ .kind = OP_EVENT_SOFTWARE, .count = 1, .period = 1 };
		snprintf(event->name, sizeof(event->name), "%s", *name ? name : "value");
		snprintf(event->description, sizeof(event->description), "%s", unit);
		for (char *c = event->name; *c; c++)
			*c = isascii(*c) && isalnum(*c) ? (char)toupper(*c) : '_';
	}
	event->kernel = event->user = true;
	return NULL;
}

/* pprof shows the last kind of value, unless the file names another. */
static uint32_t default_type(struct pprof_reader *p)
{
	uint64_t wanted = p->numbers[PROFILE_DEFAULT_TYPE];

	for (uint32_t i = 0; wanted && i < p->types.n; i++)
		if (number_in(p, p->types.v[i], TYPE_NAME) == wanted)
			return i;
	return (uint32_t)p->types.n - 1;
}

/* Each kind of value is an event, the default first. CPU time and its samples are the timer. */
static op_must_check struct op_error *read_events(struct pprof_reader *p)
{
	struct op_import_writer *w = p->named.writer;
	struct op_event all[OP_EVENTS_MAX], period;
	uint32_t n = (uint32_t)p->types.n, first = default_type(p), samples = OP_NONE;
	bool has_timer = false;

	OP_TRY(read_type(p, p->period_type, &period));
	for (uint32_t i = 0; i < n; i++) {
		OP_TRY(read_type(p, p->types.v[i], &all[i]));
		has_timer |= all[i].kind == OP_EVENT_TIMER;
		samples = strcmp(all[i].name, "SAMPLES") != 0 ? samples : i;
	}
	for (uint32_t k = 0; k < n; k++) {
		uint32_t i = !k ? first : k - (k <= first);
		bool is_timer = all[i].kind == OP_EVENT_TIMER;

		if (has_timer && i == samples)
			continue;
		if (is_timer && period.kind == OP_EVENT_TIMER)
			all[i].period = op_import_time(p->numbers[PROFILE_PERIOD]);
		p->sources[w->n_events].weight = i;
		p->sources[w->n_events].count = is_timer ? samples : OP_NONE;
		w->events[w->n_events++] = all[i];
	}
	return NULL;
}

struct op_error *op_import_pprof(struct op_import_writer *w, struct op_reader file)
{
	op_cleanup(reader_deinit) struct pprof_reader p = {
		.entries = OP_TABLE_INIT(struct entry, offsetof(struct entry, bytes)),
	};

	op_named_init(&p.named, w, file);
	w->origin.source = OP_SOURCE_PPROF;
	OP_TRY(read_tables(&p, file));
	OP_TRY(read_events(&p));
	OP_TRY(text_in(&p, p.main_mapping, MAPPING_FILE, &p.app));
	p.app = *p.app ? p.app : OP_IMPORTED_NAME;
	OP_TRY(op_named_begin(&p.named, op_import_time(p.numbers[PROFILE_TIME]) ?: w->written_at));
	for (struct field field; next_field(&file, &field, &p.failed);)
		if (field.number == PROFILE_SAMPLE)
			OP_TRY(read_sample(&p, field.bytes));
	return op_named_end(&p.named, op_import_time(p.numbers[PROFILE_DURATION]));
}
