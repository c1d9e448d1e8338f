// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --format=pprof: the protobuf message perftools.profiles.Profile, gzipped. */
#include <zlib.h>

#include "libop/base/text.h"
#include "libop/query/cpu_time.h"
#include "libop/query/identity.h"
#include "utils/opreport/report.h"

/* The field numbers of each message in profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_INLINE_FRAMES = 10
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_MANGLED,
	FUNCTION_FILE,
	FUNCTION_START_LINE
};

enum {
	WIRE_BYTES = 2,
	MAPPING_ALIGNMENT = 4096,
	CHUNK = 64 << 10,
	GZIP_WINDOW = 15 + 16 /* zlib's largest window, plus 16 to ask for a gzip header */
};

/* An address, with a line for its function and one for each call that is inlined there. */
struct pprof_location {
	uint32_t symbol, site; /* of the innermost frame */
	uint32_t n_lines;
	uint32_t frame; /* the first such frame; the other lines are those of its parents */
	const char *app; /* see op_function_key() */
};

/* One load segment of an image, where the linker put it. */
struct pprof_mapping {
	uint32_t image, load; /* @load is OP_NONE for addresses that no known segment holds */
	uint64_t start, limit, offset;
};

struct pprof_function {
	struct op_function_key key;
	uint64_t file; /* the address of a pooled string */
};

struct pprof_writer {
	const struct op_result *result;
	FILE *out;
	z_stream zip;
	struct op_buffer profile, message, inner; /* one buffer for each level of nesting */
	struct op_strings pool;
	struct op_table strings, locations, functions, mappings;
	/* The timer's column, if any; its CPU time is an extra value. */
	const struct op_column *timer;
	/* Without one, that of cycles, if any. Its samples and its CPU time are extra values. */
	const struct op_column *cycles;
};

static void writer_deinit(struct pprof_writer *w)
{
	deflateEnd(&w->zip);
	op_buffer_deinit(&w->profile);
	op_buffer_deinit(&w->message);
	op_buffer_deinit(&w->inner);
	op_strings_deinit(&w->pool);
	op_table_deinit(&w->strings);
	op_table_deinit(&w->locations);
	op_table_deinit(&w->functions);
	op_table_deinit(&w->mappings);
}

static void put_number(struct op_buffer *b, uint32_t field, uint64_t number)
{
	op_put_varint(b, field << 3);
	op_put_varint(b, number);
}

/* Appends @part as a length-delimited field, and empties it. */
static void put_nested(struct op_buffer *b, uint32_t field, struct op_buffer *part)
{
	op_put_varint(b, field << 3 | WIRE_BYTES);
	op_put_varint(b, part->size);
	op_put_bytes(b, op_buffer_text(part), part->size);
	b->failed |= part->failed;
	op_buffer_cut(part, 0);
}

/*
 * Returns the index of @text in the string table. A new string is written at once, since protobuf
 * allows the elements of a repeated field to be interleaved with other fields.
 */
static uint32_t string_index(struct pprof_writer *w, const char *text)
{
	op_auto_buffer struct op_buffer printable = { 0 };
	const char *pooled = op_strings_add(&w->pool, text);
	bool added = false;
	const void *entry = pooled ? op_table_put(&w->strings, &pooled, &added) : NULL;

	w->profile.failed |= !entry;
	if (added) {
		op_put_printable(&printable, text, NULL);
		put_nested(&w->profile, PROFILE_STRING, &printable);
	}
	return entry ? op_table_index(&w->strings, entry) : 0;
}

static void put_string(struct pprof_writer *w, struct op_buffer *b, uint32_t field,
		       const char *text)
{
	put_number(b, field, string_index(w, text));
}

static op_must_check struct op_error *compress_some(struct pprof_writer *w, int flush)
{
	uint8_t chunk[CHUNK];

	OP_TRY(op_buffer_error(&w->profile));
	if (flush != Z_FINISH && w->profile.size < CHUNK)
		return NULL;
	w->zip.next_in = (uint8_t *)w->profile.data;
	w->zip.avail_in = (uInt)w->profile.size;
	do {
		w->zip.next_out = chunk;
		w->zip.avail_out = sizeof(chunk);
		deflate(&w->zip, flush);
		fwrite(chunk, 1, sizeof(chunk) - w->zip.avail_out, w->out);
	} while (!w->zip.avail_out);
	op_buffer_cut(&w->profile, 0);
	return NULL;
}

static void put_type(struct pprof_writer *w, uint32_t field, const char *name, const char *unit)
{
	put_string(w, &w->message, TYPE_NAME, name);
	put_string(w, &w->message, TYPE_UNIT, unit);
	put_nested(&w->profile, field, &w->message);
}

static const char *type_name(const struct pprof_writer *w, const struct op_column *column)
{
	return column == w->timer ? "samples" : column->event->name;
}

static void put_head(struct pprof_writer *w)
{
	const struct op_result *result = w->result;

	string_index(w, "");
	if (!result->columns.v)
		return;
	op_vec_each(column, &result->columns) {
		if (!w->timer && column->event->kind == OP_EVENT_TIMER && column->event->period)
			w->timer = column;
		put_type(w, PROFILE_SAMPLE_TYPE, type_name(w, column),
			 column->unit == OP_UNIT_MICROSECONDS ? "microseconds" : "count");
	}

	const struct op_column *primary = w->timer ?: result->columns.v;

	op_vec_each(column, &result->columns)
		if (!w->timer && !w->cycles && op_event_is_cycles(column->event) &&
		    !(result->profile.traits & OP_NO_TIMES))
			w->cycles = column;
	if (w->cycles)
		put_type(w, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (w->timer || w->cycles)
		put_type(w, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	put_type(w, PROFILE_PERIOD_TYPE, w->timer ? "cpu" : primary->event->name,
		 w->timer ? "nanoseconds" : "count");
	put_number(&w->profile, PROFILE_PERIOD, primary->period);
	put_string(w, &w->profile, PROFILE_DEFAULT_TYPE, type_name(w, primary));
	put_number(&w->profile, PROFILE_TIME, result->profile.start);
	put_number(&w->profile, PROFILE_DURATION, result->profile.end - result->profile.start);
	op_vec_each(warning, &result->warnings)
		put_string(w, &w->profile, PROFILE_COMMENT, (*warning)->message);
}

static void put_labels(struct pprof_writer *w, const struct op_context *context)
{
	const struct {
		const char *key, *text;
		uint32_t number;
	} labels[] = {
		{ "thread", context->comm, OP_NONE },
		{ "app", context->app, OP_NONE },
		{ "cgroup", context->cgroup, OP_NONE },
		{ "host", w->result->profile.origins.v[context->origin].host, OP_NONE },
		{ "pid", "", context->tgid },
		{ "tid", "", context->tid },
		{ "cpu", "", context->cpu },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(labels); i++) {
		char number[16];

		if (!*labels[i].text && labels[i].number == OP_NONE)
			continue;
		/* Write IDs as strings, because readers drop a numeric label that is 0. */
		snprintf(number, sizeof(number), "%u", labels[i].number);
		put_string(w, &w->inner, LABEL_KEY, labels[i].key);
		put_string(w, &w->inner, LABEL_TEXT, *labels[i].text ? labels[i].text : number);
		put_nested(&w->message, SAMPLE_LABEL, &w->inner);
	}
}

static bool is_inlined_in_parent(const struct op_result *result, const struct op_frame *frame)
{
	return result->symbols.v[frame->symbol].flags & OP_SYMBOL_INLINED &&
	       frame->parent != OP_NONE && op_frame_at(result, frame->parent)->site == frame->site;
}

/* Appends the ID of the location that starts at *@next, and moves that on to its caller. */
static op_must_check struct op_error *put_location_id(struct pprof_writer *w, uint32_t context,
						      uint32_t *next)
{
	const struct op_result *result = w->result;
	const struct op_frame *frame = op_frame_at(result, *next);
	struct pprof_location model = {
		.symbol = frame->symbol,
		.site = frame->site,
		.n_lines = 1,
		.frame = *next,
		.app = op_result_owner(result, context, result->symbols.v[frame->symbol].image),
	};
	bool added;

	for (; is_inlined_in_parent(result, frame); frame = op_frame_at(result, frame->parent))
		model.n_lines++;
	*next = frame->parent;

	struct pprof_location *at = op_table_put(&w->locations, &model, &added);

	OP_TRY_ALLOC(at);
	if (added)
		*at = model;
	op_put_varint(&w->inner, op_table_index(&w->locations, at) + 1);
	return NULL;
}

static op_must_check struct op_error *put_sample(struct pprof_writer *w,
						 const struct op_result_entry *entry)
{
	const struct op_result *result = w->result;
	const struct op_sample *sample = op_sample_at(&result->profile, entry->sample);
	bool is_clock = &result->columns.v[entry->column] == (w->timer ?: w->cycles);

	for (uint32_t frame = entry->frame; frame != OP_NONE;)
		OP_TRY(put_location_id(w, entry->context, &frame));
	put_nested(&w->message, SAMPLE_LOCATIONS, &w->inner);
	for (size_t i = 0; i < result->columns.n; i++)
		op_put_varint(&w->inner, i == entry->column ? entry->value : 0);
	if (w->cycles)
		op_put_varint(&w->inner, is_clock ? entry->value : 0);
	if (w->timer || w->cycles)
		op_put_varint(&w->inner, is_clock ? op_sample_ns(&result->profile, sample) : 0);
	put_nested(&w->message, SAMPLE_VALUES, &w->inner);
	put_labels(w, op_context_at(&result->profile, entry->context));
	put_nested(&w->profile, PROFILE_SAMPLE, &w->message);
	return compress_some(w, Z_NO_FLUSH);
}

/* Where the debug information does not say, the line of the first instruction is close to it. */
static uint32_t start_line(const struct op_symbol *symbol, const struct op_source_frame *source)
{
	struct op_source_frame entry;

	if (symbol->flags & OP_SYMBOL_RUNTIME)
		return symbol->line;
	if (source->start_line || !source->file || symbol->flags & OP_SYMBOL_INLINED)
		return source->start_line;
	return op_binary_line(symbol->image->binary, symbol->start, &entry) ? entry.line : 0;
}

static op_must_check struct op_error *put_function(struct pprof_writer *w,
						   const struct op_symbol *symbol, const char *app,
						   const struct op_source_frame *source,
						   uint32_t *id)
{
	op_auto_buffer struct op_buffer function = { 0 };
	const char *pooled = op_strings_add(&w->pool, source->file ?: "");
	uint32_t known = w->functions.n;

	OP_TRY_ALLOC(pooled);
	OP_TRY(op_table_intern(&w->functions,
			       &(struct pprof_function){ .key = op_function_key(symbol, app),
							 .file = (uintptr_t)pooled },
			       id));
	*id += 1; /* IDs start at 1 */
	if (*id <= known)
		return NULL;
	put_number(&function, FUNCTION_ID, *id);
	put_string(w, &function, FUNCTION_NAME, symbol->name);
	/* pprof takes a name that equals the mangled one for C++, and would strip "<module>" bare. */
	if (!(symbol->flags & OP_SYMBOL_RUNTIME))
		put_string(w, &function, FUNCTION_MANGLED, symbol->mangled);
	put_string(w, &function, FUNCTION_FILE, pooled);
	put_number(&function, FUNCTION_START_LINE, start_line(symbol, source));
	put_nested(&w->profile, PROFILE_FUNCTION, &function);
	return NULL;
}

/* The segments of a program or library. OProfile's sessions leave them to the binary. */
static size_t loads_of(const struct op_result_image *image, const struct op_load **loads)
{
	const struct op_ident *ident = image->ident;

	if (!ident->n_loads && image->binary)
		ident = op_binary_ident(image->binary);
	*loads = ident->loads;
	return ident->kind == OP_IMAGE_FILE || ident->kind == OP_IMAGE_VDSO ? ident->n_loads : 0;
}

/*
 * Appends the mapping and the address of a site. Readers take a mapping to be a segment as the
 * kernel maps it, from the start of a page. Other code is given by its offset, in a mapping at 0.
 */
static op_must_check struct op_error *put_address(struct pprof_writer *w,
						  const struct op_site *site)
{
	const struct op_result_image *image = &w->result->images.v[site->image];
	struct pprof_mapping model = { .image = site->image,
				       .load = OP_NONE,
				       .limit = image->ident->size };
	const struct op_load *loads;
	uint64_t address = image->ident->kind == OP_IMAGE_RUNTIME ? 0 : site->offset;
	bool added;

	for (uint32_t i = 0; model.load == OP_NONE && i < loads_of(image, &loads); i++) {
		uint64_t before = op_min(loads[i].vaddr % MAPPING_ALIGNMENT, loads[i].offset);

		if (!op_loads_vaddr(&loads[i], 1, site->offset, &address))
			continue;
		model.load = i;
		model.start = loads[i].vaddr - before;
		model.offset = loads[i].offset - before;
		model.limit = ((loads[i].vaddr + loads[i].size - 1) | (MAPPING_ALIGNMENT - 1)) + 1;
	}

	struct pprof_mapping *mapping = op_table_put(&w->mappings, &model, &added);

	OP_TRY_ALLOC(mapping);
	if (added)
		*mapping = model;
	mapping->limit = op_max(mapping->limit, address + 1);
	put_number(&w->message, LOCATION_MAPPING, op_table_index(&w->mappings, mapping) + 1);
	put_number(&w->message, LOCATION_ADDRESS, address);
	return NULL;
}

static op_must_check struct op_error *put_location(struct pprof_writer *w, uint32_t number)
{
	const struct pprof_location *at = op_table_at(&w->locations, number);
	const struct op_result *result = w->result;

	put_number(&w->message, LOCATION_ID, number + 1);
	if (at->site != OP_NONE)
		OP_TRY(put_address(w, op_site_at(&result->profile, at->site)));
	for (uint32_t i = 0, frame = at->frame; i < at->n_lines;
	     i++, frame = op_frame_at(result, frame)->parent) {
		const struct op_symbol *symbol =
			&result->symbols.v[op_frame_at(result, frame)->symbol];
		struct op_source_frame source;
		uint32_t function;

		OP_TRY(op_result_own_line(result, at->site, symbol, &source));
		OP_TRY(put_function(w, symbol, at->app, &source, &function));
		put_number(&w->inner, LINE_FUNCTION, function);
		put_number(&w->inner, LINE_NUMBER, source.line);
		put_nested(&w->message, LOCATION_LINE, &w->inner);
	}
	put_nested(&w->profile, PROFILE_LOCATION, &w->message);
	return compress_some(w, Z_NO_FLUSH);
}

static void put_mapping(struct pprof_writer *w, const struct pprof_mapping *mapping)
{
	const struct op_ident *ident = w->result->images.v[mapping->image].ident;
	char id[2 * OP_ID_MAX + 1];

	put_number(&w->message, MAPPING_ID, op_table_index(&w->mappings, mapping) + 1);
	put_number(&w->message, MAPPING_START, mapping->start);
	put_number(&w->message, MAPPING_LIMIT, mapping->limit);
	put_number(&w->message, MAPPING_OFFSET, mapping->offset);
	put_string(w, &w->message, MAPPING_FILE, ident->path);
	if (ident->id_kind == OP_ID_BUILD)
		put_string(w, &w->message, MAPPING_BUILD_ID, op_hex(id, ident->id, ident->id_size));
	put_number(&w->message, MAPPING_HAS_FUNCTIONS, true);
	if (w->result->want & OP_WANT_INLINES)
		put_number(&w->message, MAPPING_HAS_INLINE_FRAMES, true);
	put_nested(&w->profile, PROFILE_MAPPING, &w->message);
}

struct op_error *op_report_pprof(const struct op_report *report)
{
	const struct op_result *result = report->result;
	op_cleanup(writer_deinit) struct pprof_writer w = {
		.result = result,
		.out = report->out,
		.strings = OP_TABLE_INIT(const char *, sizeof(const char *)),
		.locations = OP_TABLE_INIT(struct pprof_location,
					   offsetof(struct pprof_location, frame)),
		.mappings =
			OP_TABLE_INIT(struct pprof_mapping, offsetof(struct pprof_mapping, start)),
		.functions = OP_TABLE_INIT(struct pprof_function, sizeof(struct pprof_function)),
	};

	if (isatty(fileno(report->out)))
		return op_error_new(EINVAL, "give -o FILE, or redirect it",
				    "pprof's format is not text");
	if (deflateInit2(&w.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return op_error_nomem();
	put_head(&w);
	op_vec_each(entry, &result->entries)
		OP_TRY(put_sample(&w, entry));
	for (uint32_t i = 0; i < w.locations.n; i++) {
		op_progress(result->query->notices, "finding lines", i, w.locations.n);
		OP_TRY(put_location(&w, i));
	}

	/* pprof's readers take the first mapping to be the main program's. */
	const char *app =
		result->entries.n ?
			op_context_at(&result->profile, result->entries.v[0].context)->app :
			NULL;

	for (int others = 0; others < 2; others++)
		op_table_each(const struct pprof_mapping, mapping, &w.mappings)
			if (others == (result->images.v[mapping->image].ident->path != app))
				put_mapping(&w, mapping);
	return compress_some(&w, Z_FINISH);
}
