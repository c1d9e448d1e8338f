// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/named.h"

#include <xxhash.h>

#include "libop/settings/settings.h"

#define TICK OP_NS_PER_S
#define SUM_MAX (1ULL << 62)

struct known_frame {
	struct op_named_frame frame; /* the key */
	uint32_t segment, site; /* the site is one of that segment */
};

void op_named_init(struct op_named_stacks *named, struct op_import_writer *writer,
		   struct op_reader file)
{
	*named = (struct op_named_stacks){
		.writer = writer,
		.digest = XXH3_64bits(file.data, file.size),
		.frames = OP_TABLE_INIT(struct known_frame, sizeof(struct op_named_frame)),
		.segment = 1,
	};
}

void op_named_deinit(struct op_named_stacks *named)
{
	op_strings_deinit(&named->strings);
	op_table_deinit(&named->frames);
	op_vec_deinit(&named->stack);
}

struct op_error *op_named_begin(struct op_named_stacks *named, uint64_t time)
{
	named->time = time;
	named->writer->origin.depth = OP_DEPTH_MAX;
	named->writer->origin.cpu_name = "unknown";
	return op_import_begin(named->writer, time, TICK);
}

struct op_error *op_named_text(struct op_named_stacks *named, const void *text, size_t length,
			       const char **out)
{
	if (length > OP_IMPORT_NAME_MAX)
		return op_error_new(EFBIG, "shorten it", "it has a name of more than %d bytes",
				    OP_IMPORT_NAME_MAX);
	*out = length ? op_strings_add_n(&named->strings, text, strnlen(text, length)) :
			op_strings_add(&named->strings, "");
	return *out ? NULL : op_error_nomem();
}

static bool parse_build_id(const char *hex, struct op_ident *ident)
{
	size_t digits = strlen(hex);

	if (!digits || digits % 2 || digits / 2 > OP_ID_MAX ||
	    strspn(hex, "0123456789abcdefABCDEF") < digits)
		return false;
	ident->id_kind = OP_ID_BUILD;
	for (ident->id_size = 0; *hex; hex += 2)
		ident->id[ident->id_size++] =
			(uint8_t)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return true;
}

/* An image of bare addresses keeps its build ID, so that reports can find the names in its file. */
static op_must_check struct op_error *add_site(struct op_named_stacks *named,
					       struct known_frame *known)
{
	struct op_profile *tables = op_store_tables(named->writer->store);
	const struct op_named_frame *frame = &known->frame;
	struct op_ident ident = { .kind = frame->kind, .path = frame->image };
	uint64_t start = op_table_index(&named->frames, known), id = named->digest + !frame->name;
	uint32_t image;

	if (frame->kind == OP_IMAGE_FILE && !frame->name)
		ident.problem = "the profile has only its addresses";
	if (frame->kind != OP_IMAGE_UNKNOWN &&
	    (frame->name || !parse_build_id(frame->build_id, &ident))) {
		ident.id_kind = OP_ID_INSTANCE;
		ident.id_size = sizeof(id);
		memcpy(ident.id, &id, sizeof(id));
	}
	OP_TRY(op_profile_image(tables, &ident, "", &image));
	OP_TRY(op_profile_site(tables, image, frame->name ? start : frame->offset, &known->site));
	known->segment = named->segment;
	if (!frame->name)
		return NULL;
	return op_profile_add_function(
		tables, image,
		&(struct op_function){ .start = start, .size = 1, .name = frame->name });
}

static op_must_check struct op_error *find_site(struct op_named_stacks *named,
						const struct op_named_frame *frame, uint32_t *site)
{
	struct known_frame *known = op_table_put(&named->frames, frame, NULL);

	OP_TRY_ALLOC(known);
	if (known->segment != named->segment)
		OP_TRY(add_site(named, known));
	*site = known->site;
	return NULL;
}

static op_must_check struct op_error *find_path(struct op_named_stacks *named,
						struct op_sample *sample, uint32_t *end)
{
	static const struct op_named_frame unknown = { .image = "[unknown]", .build_id = "" };
	const struct op_named_frame *frames = named->stack.n ? named->stack.v : &unknown;
	size_t n = named->stack.n ?: 1, first = n - op_min(n, (size_t)OP_DEPTH_MAX);

	*end = first ? OP_END_DEPTH : OP_END_COMPLETE;
	for (size_t i = first; i < n; i++) {
		if (i > first)
			OP_TRY(op_profile_node(op_store_tables(named->writer->store),
					       sample->caller, sample->site, &sample->caller));
		OP_TRY(find_site(named, &frames[i], &sample->site));
	}
	return NULL;
}

struct op_error *op_named_add(struct op_named_stacks *named, const char *app, const char *thread,
			      const struct op_named_value *values)
{
	struct op_import_writer *w = named->writer;
	enum op_import_step step = op_import_due(w, named->time);
	struct op_sample sample = { .caller = OP_NONE, .time = named->time - named->time % TICK };
	struct op_context context = { .app = app,
				      .started_as = "",
				      .comm = thread,
				      .cgroup = "",
				      .tgid = OP_NONE,
				      .tid = OP_NONE,
				      .cpu = OP_NONE };

	if (step)
		OP_TRY(op_import_commit(w, step, named->time, named->time));
	named->segment += step == OP_IMPORT_ROLL_OVER;
	OP_TRY(find_path(named, &sample, &context.end));
	for (context.event = 0; context.event < w->n_events; context.event++) {
		uint64_t *sum = &named->sums[context.event];

		sample.count = values[context.event].count;
		sample.weight = values[context.event].weight;
		if (!sample.weight)
			continue;
		if (op_max(sample.count, sample.weight) >= SUM_MAX - *sum)
			return op_error_new(ERANGE, "divide them all by one number",
					    "its values add up to 2^62 or more");
		*sum += op_max(sample.count, sample.weight);
		OP_TRY(op_profile_context(op_store_tables(w->store), &context, &sample.context));
		OP_TRY(op_profile_add_sample(op_store_tables(w->store), &sample));
	}
	return NULL;
}

struct op_error *op_named_end(struct op_named_stacks *named, uint64_t duration)
{
	for (uint32_t i = 0; i < named->writer->n_events; i++)
		if (named->sums[i])
			return op_import_commit(named->writer, OP_IMPORT_END,
						named->time + duration, 0);
	return op_error_new(ENODATA, "record for longer", "it has no samples");
}
