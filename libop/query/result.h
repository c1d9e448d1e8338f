/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a query found. Every report is a sum over its entries, so all reports agree.
 * Strings are pooled in the profile, so equal ones of one result have equal addresses. They are
 * any bytes: print them through op_put_printable().
 */
#ifndef OP_QUERY_RESULT_H
#define OP_QUERY_RESULT_H

#include "libop/profile/language.h"
#include "libop/profile/profile.h"
#include "libop/query/query.h"

enum op_value_unit {
	OP_UNIT_SAMPLES,
	OP_UNIT_MICROSECONDS,
	OP_UNIT_CALLS
};

enum op_axis {
	OP_AXIS_EVENT = 1 << 0,
	OP_AXIS_TGID = 1 << 1,
	OP_AXIS_TID = 1 << 2,
	OP_AXIS_CPU = 1 << 3,
};

/*
 * One column of a report. Events, threads and CPUs that were not merged get a column each. Columns
 * are sorted by process, thread, event name and CPU.
 */
struct op_column {
	const struct op_event *event; /* "WALL" for a query of wall time */
	uint32_t tgid, tid, cpu; /* OP_NONE where merged or never separated */
	enum op_value_unit unit;
	uint64_t period; /* the weight of one sample; 1 for the other units */
	uint64_t total; /* the sum of its entries' values */
	uint64_t observations; /* the number of samples, waits or calls that were recorded */
};

/* One for each of the profile's images, at the same index. */
struct op_result_image {
	const struct op_ident *ident;
	uint32_t index;
	/* The recorded path, with "@" and the start of the ID where two builds share a path. */
	const char *name;
	bool path_only; /* see struct op_profile_image */
	bool selected; /* it holds the leaf of at least one entry */
	struct op_binary *binary; /* NULL until op_result_binary() */
};

enum op_symbol_flag {
	OP_SYMBOL_KERNEL = 1 << 0,
	OP_SYMBOL_JIT = 1 << 1,
	OP_SYMBOL_UNNAMED = 1 << 2, /* "libfoo.so+0x1a2b0", or the name of its whole image */
	OP_SYMBOL_INLINED = 1 << 3, /* its bounds are those of the function that it is inlined in */
	OP_SYMBOL_MARK = 1 << 4, /* a pseudo-frame: "[truncated]", "[sleep]" or "[runnable]" */
	OP_SYMBOL_TRUNCATED = 1 << 5, /* the mark that is outermost in a truncated stack */
	OP_SYMBOL_EXCLUDED = 1 << 6, /* rejected by the query's lists of symbols */
	OP_SYMBOL_RUNTIME = 1 << 7, /* a function of a language: its image is of OP_IMAGE_RUNTIME */
};

struct op_symbol {
	const char *name; /* demangled as asked */
	const char *mangled;
	struct op_result_image *image; /* never NULL: marks have an image called "[none]" */
	uint64_t start, size; /* offsets; the size is 0 if unknown */
	uint64_t vaddr;
	const char *file; /* the source of its first instruction; NULL if unknown or not wanted */
	uint32_t line;
	uint32_t flags;
	uint32_t definition; /* for an inlined function, as in struct op_source_frame; else 0 */
	/*
	 * Only for a runtime's function, which has its @file whether or not lines are wanted: as much of
	 * the end of that path as tells it from others of its name, and ":LINE" if that is needed too.
	 * Without a file, it is the image's name.
	 */
	const char *place;
	bool needs_line; /* @place has it */
	const char *match; /* see op_match_sides(); NULL if its name is all that it is matched by */
};

/* A call path: @symbol called from @parent, which has a lower index or is OP_NONE. */
struct op_frame {
	uint32_t parent, symbol;
	uint32_t site; /* OP_NONE for a mark, or without OP_WANT_CALL_SITES */
};

/* Selected samples. Several entries may have the same frame, site and column. */
struct op_result_entry {
	uint64_t value; /* in the column's unit, and rounded as rounding.h says; it may be 0 */
	uint32_t column;
	uint32_t sample; /* the profile's sample, which has the time, count, weight and peak */
	uint32_t context, site; /* indexes into the profile; the site is that of the native leaf */
	/* It is @site, or if that frame is folded, the site of the frame that it is part of. */
	uint32_t shown_site;
	uint32_t symbol; /* the symbol at @shown_site; OP_NONE without OP_WANT_SYMBOLS */
	/*
	 * The innermost frame. That is the leaf's, except that off-CPU time has a "[sleep]" or
	 * "[runnable]" mark below the leaf. OP_NONE unless stacks or calls were wanted.
	 */
	uint32_t frame;
};

/* A selected caller-callee arc, from a session that has no stacks. */
struct op_pair {
	uint64_t value;
	uint32_t column, context;
	uint32_t caller, callee; /* symbols */
	uint32_t caller_site, callee_site;
};

/* Unweighted counts of the selected samples. Lost samples are in the profile's statistics. */
struct op_health {
	uint64_t samples;
	uint64_t by_end[OP_END_COUNT];
	uint64_t complete, truncated;
	uint64_t unnamed; /* 0 without OP_WANT_SYMBOLS */
	uint64_t kernel_hidden;
};

struct op_result {
	const struct op_query *query;
	uint32_t want; /* the query's enum op_want flags, and those that they imply */
	struct op_profile profile; /* all that was read, selected or not */
	struct op_words sessions; /* the directories read */
	const char *session_dir; /* prefixed with the archive's path, if there is one */
	const char *archive; /* "" if none */
	const struct op_origin *origin; /* the first that has entries, by host; never NULL */
	/*
	 * Whether since: or until: was given. The profile's statistics are stored per commit, so
	 * they may then cover a little more time than its samples do.
	 */
	bool times_selected;
	bool has_estimated_time; /* see op_estimate_cpu_time() */

	uint32_t axes; /* enum op_axis: how the columns differ */
	OP_VEC(struct op_column) columns;
	OP_VEC(struct op_result_image) images;
	OP_VEC(struct op_symbol) symbols; /* may include some that no entry or frame uses */
	struct op_table frames; /* struct op_frame; may include some that no entry uses */
	OP_VEC(struct op_result_entry) entries;
	/* By the profile's node plus 1: the site of the innermost runtime frame down to it, or OP_NONE. */
	OP_VEC(uint32_t) runtime_sites;
	/* By site, and perhaps not for all: it is a call that was given the samples of hidden callees. */
	OP_VEC(bool) charged_calls;
	OP_VEC(struct op_pair) pairs; /* with OP_WANT_CALLS */

	struct op_health health;
	OP_VEC(struct op_error *) warnings; /* these were also sent to the query's notices */

	/* In a comparison this result is the new side. Both have the same number of columns. */
	struct op_result *old;
	const char *side; /* what messages call this side of a comparison; else NULL */

	struct op_search search;
	struct op_event wall_event;
};

void op_result_destroy(struct op_result *result);
OP_DEFINE_CLEANUP(struct op_result *, op_result_destroy)
#define op_auto_result op_cleanup(op_result_destroyp)

static inline const struct op_frame *op_frame_at(const struct op_result *result, uint32_t index)
{
	return (const struct op_frame *)result->frames.entries + index;
}

static inline struct op_result_image *op_result_site_image(const struct op_result *result,
							   uint32_t site)
{
	return &result->images.v[op_site_at(&result->profile, site)->image];
}

/* The site of the innermost runtime frame that was loaded with @sample, or OP_NONE. */
static inline uint32_t op_result_runtime_site(const struct op_result *result,
					      const struct op_sample *sample)
{
	return result->runtime_sites.v[sample->caller + 1];
}

/* The whole path of a symbol's image or, for a runtime's function, of its source. */
static inline const char *op_symbol_path(const struct op_symbol *symbol)
{
	return symbol->place && symbol->file ? symbol->file : symbol->image->name;
}

/* Opens the binary and debug file of @image on first use. The result owns and closes them. */
op_must_check struct op_error *op_result_binary(const struct op_result *result,
						struct op_result_image *image,
						struct op_binary **out);
/* The address to show for an offset. */
uint64_t op_result_vaddr(const struct op_result_image *image, uint64_t offset);
/* The innermost file and line of a site; @out->file is NULL if there is none. */
op_must_check struct op_error *op_result_line(const struct op_result *result, uint32_t site,
					      struct op_source_frame *out);
/*
 * As op_result_line(), but gives a line of @symbol itself. If the site is in code that was inlined
 * into @symbol, that is the line of the inlined call.
 */
op_must_check struct op_error *op_result_own_line(const struct op_result *result, uint32_t site,
						  const struct op_symbol *symbol,
						  struct op_source_frame *out);
/*
 * The name that reports list @image under: the context's application if such images were separated
 * by application, and otherwise the image's own name.
 */
const char *op_result_owner(const struct op_result *result, uint32_t context,
			    const struct op_result_image *image);
/* Returns the first column that has the same event as @column. */
size_t op_first_column_of_event(const struct op_result *result, size_t column);
/* "samples", "microseconds" or "calls". */
const char *op_unit_name(enum op_value_unit unit);

#endif
