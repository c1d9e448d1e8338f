// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_file.h"

#include <zstd.h>

#include "daemon/import/formats.h"
#include "libop/base/search.h"

#define DAMAGED() op_import_damaged("it is a perf.data that is cut short or damaged")

enum {
	PIPE_HEADER_SIZE = 16,
	FEATURE_BITS = 256,
	BUILD_ID_FIELD = 24,
	BUILD_ID_HAS_SIZE = 1 << 15, /* in a record's misc */
};

/* The records that perf adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

struct event_id {
	uint64_t id;
	uint32_t event;
};

void op_perf_file_deinit(struct op_perf_file *file)
{
	op_buffer_deinit(&file->unpacked);
	op_vec_deinit(&file->events);
	op_table_deinit(&file->ids);
	op_table_deinit(&file->build_ids);
	op_vec_deinit(&file->records);
	op_strings_deinit(&file->strings);
}

/* Reads an offset and a size from @r, and returns that part of @whole. */
static struct op_reader read_section(struct op_reader *r, struct op_reader whole)
{
	op_reader_seek(&whole, op_read_u64(r));

	struct op_reader part = op_read_part(&whole, op_read_u64(r));

	r->failed |= whole.failed;
	return part;
}

/* A record's size includes its header. */
static struct op_perf_file_record read_record(struct op_reader *r)
{
	struct op_perf_file_record record = { .type = op_read_u32(r) };

	record.misc = op_read_u16(r);
	record.body = op_read_part(r, op_read_u16(r) - sizeof(struct perf_event_header));
	return record;
}

static op_must_check struct op_error *add_event(struct op_perf_file *file, struct op_reader attr,
						struct op_reader ids)
{
	struct op_perf_file_event event = { 0 };

	if (attr.size < PERF_ATTR_SIZE_VER0 || file->events.n == OP_PERF_ATTRS_MAX)
		return DAMAGED();
	memcpy(&event.attr, attr.data, op_min(attr.size, sizeof(event.attr)));
	while (op_reader_left(&ids)) {
		struct event_id *id =
			op_table_put(&file->ids, &(uint64_t){ op_read_u64(&ids) }, NULL);

		OP_TRY_ALLOC(id);
		id->event = (uint32_t)file->events.n;
	}
	return op_vec_push(&file->events, event);
}

static op_must_check struct op_error *add_build_id(struct op_perf_file *file,
						   struct op_perf_file_record record)
{
	op_read_bytes(&record.body, sizeof(uint32_t)); /* the machine's pid */

	const uint8_t *bytes = op_read_bytes(&record.body, BUILD_ID_FIELD);
	struct op_perf_build_id id = { .path = op_strings_add(&file->strings,
							      op_read_string(&record.body)) };
	unsigned int mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool added;

	OP_TRY_ALLOC(id.path);
	if (record.body.failed)
		return DAMAGED();
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;
	id.size = record.misc & BUILD_ID_HAS_SIZE ? bytes[OP_PERF_BUILD_ID_MAX] :
						    OP_PERF_BUILD_ID_MAX;
	id.size = op_min(id.size, (uint8_t)OP_PERF_BUILD_ID_MAX);
	memcpy(id.bytes, bytes, id.size);

	struct op_perf_build_id *known = op_table_put(&file->build_ids, &id, &added);

	OP_TRY_ALLOC(known);
	if (added)
		*known = id;
	else if (memcmp(known->bytes, id.bytes, sizeof(id.bytes)) != 0)
		known->size = 0;
	return NULL;
}

const struct op_perf_build_id *op_perf_file_build_id(const struct op_perf_file *file,
						     const char *path)
{
	uint32_t index = op_table_find(&file->build_ids, &path);
	const struct op_perf_build_id *id =
		index == OP_NONE ? NULL : op_table_at(&file->build_ids, index);

	return id && id->size ? id : NULL;
}

static const char *read_text(struct op_reader *r)
{
	struct op_reader text = op_read_part(r, op_read_u32(r));

	return op_read_string(&text);
}

static op_must_check struct op_error *read_event_names(struct op_perf_file *file,
						       struct op_reader *r)
{
	uint32_t n = op_read_u32(r), attr_size = op_read_u32(r);

	for (uint32_t i = 0; i < n && i < file->events.n; i++) {
		op_read_bytes(r, attr_size);

		uint64_t n_ids = op_read_u32(r);

		file->events.v[i].name = op_strings_add(&file->strings, read_text(r));
		OP_TRY_ALLOC(file->events.v[i].name);
		op_read_bytes(r, n_ids * sizeof(uint64_t));
	}
	return NULL;
}

static op_must_check struct op_error *read_feature(struct op_perf_file *file, uint64_t feature,
						   struct op_reader r)
{
	const char **text = feature == FEATURE_HOSTNAME	 ? &file->host :
			    feature == FEATURE_OSRELEASE ? &file->release :
			    feature == FEATURE_ARCH	 ? &file->arch :
			    feature == FEATURE_CPUDESC	 ? &file->cpu_name :
							   NULL;

	if (text) {
		*text = op_strings_add(&file->strings, read_text(&r));
		OP_TRY_ALLOC(*text);
	} else if (feature == FEATURE_BUILD_ID) {
		while (op_reader_left(&r))
			OP_TRY(add_build_id(file, read_record(&r)));
	} else if (feature == FEATURE_NRCPUS) {
		/* The number of CPUs that are present comes before that of the online ones. */
		op_read_bytes(&r, sizeof(uint32_t));
		file->n_cpus = op_read_u32(&r);
	} else if (feature == FEATURE_EVENT_DESC) {
		OP_TRY(read_event_names(file, &r));
	} else if (feature == FEATURE_CLOCK_DATA) {
		op_read_u64(&r); /* the version and the clock's ID */
		file->wall_offset = op_read_u64(&r);
		file->wall_offset -= op_read_u64(&r);
	} else if (feature == FEATURE_DIR_FORMAT) {
		return op_error_new(ENOTSUP, "record without that option",
				    "it is one of several files from 'perf record --threads'");
	}
	return r.failed ? DAMAGED() : NULL;
}

static op_must_check struct op_error *read_file_header(struct op_perf_file *file,
						       struct op_reader *r)
{
	const struct op_reader whole = op_reader_of(r->data, r->size);
	uint64_t attr_size = op_read_u64(r);
	struct op_reader attrs = read_section(r, whole), features = whole;

	file->data = read_section(r, whole);
	op_read_bytes(r, 2 * sizeof(uint64_t)); /* a section that is no longer used */

	const uint8_t *bits = op_read_bytes(r, FEATURE_BITS / 8);

	if (r->failed || !bits || attr_size < 2 * sizeof(uint64_t))
		return DAMAGED();
	if (!file->data.size)
		return op_error_new(EBADMSG, "let perf finish, or end it with Ctrl-C",
				    "it is a perf.data that is cut short: perf has not ended it");
	while (op_reader_left(&attrs)) {
		struct op_reader attr = op_read_part(&attrs, attr_size - 2 * sizeof(uint64_t));
		struct op_reader ids = read_section(&attrs, whole);

		OP_TRY(attrs.failed ? DAMAGED() : add_event(file, attr, ids));
	}
	op_reader_seek(&features, (uint64_t)(file->data.data - whole.data) + file->data.size);
	for (unsigned int i = 0; i < FEATURE_BITS; i++) {
		if (!(bits[i / 8] >> i % 8 & 1))
			continue;

		struct op_reader section = read_section(&features, whole);

		OP_TRY(features.failed ? DAMAGED() : read_feature(file, i, section));
	}
	return NULL;
}

/* Returns the word at @index, which counts from the end if it is negative; or 0. */
static uint64_t word_at(struct op_reader body, int index)
{
	op_reader_seek(&body, (index < 0 ? body.size : 0) + (size_t)index * sizeof(uint64_t));
	return op_read_u64(&body);
}

static int n_fields(const struct perf_event_attr *attr, uint64_t fields)
{
	return __builtin_popcountll(attr->sample_type & fields);
}

/* All events have their ID in the same place. Returns NULL for a sample of none of them. */
static struct op_perf_file_event *event_of(const struct op_perf_file *file,
					   const struct op_perf_file_record *record)
{
	const struct perf_event_attr *first = &file->events.v[0].attr;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	int at = is_sample ? n_fields(first, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						     PERF_SAMPLE_ADDR) :
			     -1 - n_fields(first, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);

	if (file->events.n == 1 || (!is_sample && !first->sample_id_all) ||
	    !n_fields(first, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))
		return file->events.v;
	if (first->sample_type & PERF_SAMPLE_IDENTIFIER)
		at = is_sample ? 0 : -1;

	uint32_t index = op_table_find(&file->ids, &(uint64_t){ word_at(record->body, at) });

	if (index == OP_NONE)
		return is_sample ? NULL : file->events.v;
	return &file->events.v[((const struct event_id *)op_table_at(&file->ids, index))->event];
}

/* What perf made up for the tasks that were running already has the time 0, and so comes first. */
static uint64_t time_of(const struct op_perf_file_record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;

	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_at(
			record->body,
			n_fields(attr, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
	if (!attr->sample_id_all)
		return 0;
	return word_at(record->body,
		       -1 - n_fields(attr, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						   PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
}

static op_must_check struct op_error *add_place(struct op_perf_file *file,
						struct op_perf_file_record record, uint64_t offset)
{
	record.event = file->events.n ? event_of(file, &record) : NULL;
	if (!record.event)
		return DAMAGED();
	record.event->n_samples += record.type == PERF_RECORD_SAMPLE;
	return op_vec_push(&file->records,
			   (struct op_perf_place){ .time = op_import_time(time_of(&record)),
						   .offset = offset });
}

/* All compressed records are one stream, and a record may begin in one and end in the next. */
static op_must_check struct op_error *unpack(struct op_buffer *to, ZSTD_DCtx *stream,
					     struct op_reader packed)
{
	ZSTD_inBuffer in = { .src = packed.data, .size = packed.size };
	ZSTD_outBuffer out = { 0 };

	while (in.pos < in.size || out.pos == out.size) {
		out = (ZSTD_outBuffer){ .size = ZSTD_DStreamOutSize() };
		out.dst = op_buffer_extend(to, out.size);
		OP_TRY_ALLOC(out.dst);
		if (ZSTD_isError(ZSTD_decompressStream(stream, &out, &in)))
			return DAMAGED();
		op_buffer_cut(to, to->size - out.size + out.pos);
		if (to->size > OP_IMPORT_UNPACKED_MAX)
			return op_error_new(EFBIG, "unpack it with 'perf inject -i FILE -o NEW'",
					    "its records unpack to more than 4 GB");
	}
	return NULL;
}

/* Two kinds of record are followed by data that their size leaves out, which @rest skips. */
static op_must_check struct op_error *read_tool_record(struct op_perf_file *file,
						       struct op_perf_file_record record,
						       struct op_reader *rest, ZSTD_DCtx *stream)
{
	struct op_reader *body = &record.body, attr = record.body;

	switch (record.type) {
	case RECORD_ATTR:
		op_read_bytes(&attr, sizeof(uint32_t)); /* the type; the size follows */
		attr = op_read_part(body, op_read_u32(&attr));
		return add_event(file, attr, op_read_part(body, op_reader_left(body)));
	case RECORD_BUILD_ID:
		return add_build_id(file, record);
	case RECORD_FEATURE: {
		uint64_t feature = op_read_u64(body);

		return read_feature(file, feature, op_read_part(body, op_reader_left(body)));
	}
	case RECORD_TRACING_DATA:
		op_read_bytes(rest, op_read_u32(body));
		return NULL;
	case RECORD_AUXTRACE:
		op_read_bytes(rest, op_read_u64(body));
		return NULL;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		attr = op_read_part(body, record.type == RECORD_COMPRESSED ? body->size :
									     op_read_u64(body));
		return stream && !body->failed ? unpack(&file->unpacked, stream, attr) : DAMAGED();
	default:
		return NULL;
	}
}

static op_must_check struct op_error *index_records(struct op_perf_file *file, struct op_reader r,
						    uint64_t base, ZSTD_DCtx *stream)
{
	while (op_reader_left(&r)) {
		uint64_t offset = base + r.off;
		struct op_perf_file_record record = read_record(&r);

		if (r.failed)
			break;
		OP_TRY(record.type < RECORD_ATTR ? add_place(file, record, offset) :
						   read_tool_record(file, record, &r, stream));
	}
	return r.failed ? DAMAGED() : NULL;
}

OP_DEFINE_ORDER(by_time, struct op_perf_place,
		op_cmp(a->time, b->time) ?: op_cmp(a->offset, b->offset))
OP_DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

struct op_error *op_perf_file_read(struct op_perf_file *file, struct op_reader bytes)
{
	op_cleanup(ZSTD_freeDCtxp) ZSTD_DCtx *stream = ZSTD_createDCtx();

	*file = (struct op_perf_file){
		.ids = OP_TABLE_INIT(struct event_id, sizeof(uint64_t)),
		.build_ids = OP_TABLE_INIT(struct op_perf_build_id, sizeof(const char *)),
	};
	file->host = file->release = file->arch = file->cpu_name = "";
	OP_TRY_ALLOC(stream);
	op_read_u64(&bytes); /* the magic */
	if (op_read_u64(&bytes) == PIPE_HEADER_SIZE)
		file->data = op_read_part(&bytes, op_reader_left(&bytes));
	else
		OP_TRY(read_file_header(file, &bytes));
	OP_TRY(index_records(file, file->data, 0, stream));
	OP_TRY(index_records(file, op_reader_of(file->unpacked.data, file->unpacked.size),
			     file->data.size, NULL));
	op_vec_sort(&file->records, by_time);
	return file->events.n ? NULL : DAMAGED();
}

struct op_perf_file_record op_perf_file_record(const struct op_perf_file *file,
					       const struct op_perf_place *place)
{
	bool is_unpacked = place->offset >= file->data.size;
	struct op_reader r =
		is_unpacked ? op_reader_of(file->unpacked.data, file->unpacked.size) : file->data;

	op_reader_seek(&r, place->offset - (is_unpacked ? file->data.size : 0));

	struct op_perf_file_record record = read_record(&r);

	/* A pipe may have declared more events since, which moves no record of a sound file. */
	record.event = event_of(file, &record) ?: file->events.v;
	return record;
}
