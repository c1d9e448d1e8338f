// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/source.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/disasm/script_access.h"

#define SOURCE_MAX (256 << 20)
#define MISSING_WARNINGS_MAX 10 /* the most warnings about missing files */
#define STALE_CURE \
	"if it has changed, name a copy of the old one with --search-dirs and --base-dirs"

struct finder {
	const struct op_sources *sources;
	const char *script; /* the name that a runtime gave, if it is one's */
	bool is_withheld; /* a file was found, but may not be shown */
	struct op_source_text *source;
	struct stat st;
	int code; /* the errno for the warning, if no file can be read */
};

static bool try_path(struct finder *f, const char *dir, const char *file)
{
	op_auto_free char *path = op_format("%s%s%s", dir, *dir && *file != '/' ? "/" : "", file);
	op_auto_close int fd = path ? op_open_regular(AT_FDCWD, path, 0, &f->st) : -1;

	if (fd >= 0 && f->script &&
	    !op_may_show_script(f->sources->result, f->sources->search_dirs, f->script, fd,
				&f->st)) {
		f->is_withheld = true;
		return false;
	}
	/* Skip files of size 0: those in /proc are not source, and may never end. */
	if (fd >= 0 && f->st.st_size &&
	    !op_failed(op_read_fd(fd, path, SOURCE_MAX, &f->source->text))) {
		f->source->path = op_take(path);
		return true;
	}
	if (fd < 0 && errno == EACCES)
		f->code = errno;
	op_buffer_cut(&f->source->text, 0);
	return false;
}

static bool try_dirs(struct finder *f, const struct op_words *dirs, const char *file)
{
	for (size_t i = 0; dirs && i < dirs->n; i++)
		if (try_path(f, dirs->v[i], file))
			return true;
	return false;
}

/* @file without the first of the base directories that holds it, or NULL. */
static const char *strip_base(const struct op_words *bases, const char *file)
{
	for (size_t i = 0; bases && i < bases->n; i++) {
		const char *base = bases->v[i];
		size_t length = strlen(base);

		if (op_starts_with(file, base) && (file[length] == '/' || op_ends_with(base, "/")))
			return file + length;
	}
	return NULL;
}

/* Whether the path of another sampled script ends in @tail, which starts with a slash. */
static bool is_shared_tail(const struct finder *f, const char *tail)
{
	op_vec_each(image, &f->sources->result->profile.images)
		op_vec_each(function, &image->functions)
			if (function->file && op_ends_with(function->file, tail) &&
			    strcmp(function->file, f->script) != 0)
				return true;
	return false;
}

/* A script may have run in a container or a virtualenv, so try ever shorter ends of its path. */
static bool try_tails(struct finder *f, const char *file)
{
	for (const char *tail = file; (tail = strchr(tail, '/')) && !is_shared_tail(f, tail);)
		if (try_dirs(f, f->sources->search_dirs, ++tail))
			return true;
	return false;
}

/* The places that the user named come first, and a search by base name alone comes last. */
static bool find_local(const struct op_sources *sources, struct finder *f, const char *file)
{
	const char *stripped = strip_base(sources->base_dirs, file);
	const char *root = sources->result->search.root;

	return try_dirs(f, sources->search_dirs, stripped ?: file) ||
	       (root && try_path(f, root, file)) || try_path(f, "", file) ||
	       (f->script ? sources->search_dirs && try_tails(f, file) :
			    try_dirs(f, sources->search_dirs, op_basename(file)));
}

static op_must_check struct op_error *split_lines(struct op_source_text *source)
{
	char *end = source->text.data + source->text.size;

	for (char *line = source->text.data; line < end;) {
		char *newline = memchr(line, '\n', (size_t)(end - line)) ?: end;

		*newline = '\0';
		if (newline > line && newline[-1] == '\r')
			newline[-1] = '\0';
		OP_TRY(op_vec_push(&source->lines, line));
		line = newline + 1;
	}
	return NULL;
}

/* Copying a binary gives it a later mtime, so the earlier of the two is nearer to the build. */
static uint64_t build_time(const struct op_result_image *image)
{
	uint64_t recorded = image->ident->mtime, found = op_binary_info(image->binary)->mtime;

	return recorded && found ? op_min(recorded, found) : recorded | found;
}

static void warn_missing(struct op_sources *sources, int code, const char *cure, const char *file)
{
	if (sources->optional || sources->n_missing++ >= MISSING_WARNINGS_MAX)
		return;
	op_warn(sources->result->query->notices,
		op_error_os(code, cure, "cannot read the source file %s%s", file,
			    sources->n_missing == MISSING_WARNINGS_MAX ?
				    " (no more will be named)" :
				    ""));
}

static op_must_check struct op_error *load_script(struct op_sources *sources, const char *file,
						  struct op_source_text *source)
{
	const struct op_result *result = sources->result;
	struct finder f = { .sources = sources, .script = file, .source = source, .code = ENOENT };

	/* Such names as "<string>" and "node:fs" are of code that is in no file. */
	if (*file == '<' || op_starts_with(file, "node:"))
		return NULL;
	if (find_local(sources, &f,
		       op_starts_with(file, "file:///") ? file + strlen("file://") : file)) {
		if ((uint64_t)f.st.st_mtime > result->profile.end / OP_NS_PER_S)
			op_warnf(
				result->query->notices, ESTALE, STALE_CURE,
				"%s is newer than the recording, so counts may be on the wrong lines",
				source->path);
		return split_lines(source);
	}
	if (f.is_withheld)
		warn_missing(
			sources, EPERM,
			"it is private, and the process that named it may have had no right to it; "
			"to show it, give its directory with --search-dirs",
			file);
	else
		warn_missing(sources, f.code, "say where it is with --search-dirs", file);
	return NULL;
}

static op_must_check struct op_error *load(struct op_sources *sources,
					   struct op_result_image *image, const char *file,
					   struct op_source_text *source)
{
	const struct op_notices *notices = sources->result->query->notices;
	struct finder f = { .source = source, .code = ENOENT };
	struct op_binary *binary;

	if (image->ident->kind == OP_IMAGE_RUNTIME)
		return load_script(sources, file, source);
	OP_TRY(op_result_binary(sources->result, image, &binary));

	bool found = find_local(sources, &f, file);
	bool newer = found && build_time(image) && (uint64_t)f.st.st_mtime > build_time(image);
	const char *fetched = found ? NULL : op_binary_fetch_source(binary, file);

	if (newer)
		op_warnf(notices, ESTALE, STALE_CURE,
			 "%s is newer than %s, so counts may be on the wrong lines", source->path,
			 image->name);
	source->fetched = fetched && try_path(&f, "", fetched);
	if (source->path)
		return split_lines(source);
	warn_missing(sources, f.code,
		     "say where it is with --search-dirs and --base-dirs, or set DEBUGINFOD_URLS",
		     file);
	return NULL;
}

struct op_error *op_sources_get(struct op_sources *sources, struct op_result_image *image,
				const char *file, const struct op_source_text **out)
{
	const char *name = op_strings_add(&sources->names, file);

	OP_TRY_ALLOC(name);
	*out = op_map_get(&sources->files, (uintptr_t)name);
	if (*out)
		return NULL;

	op_auto_free struct op_source_text *source = calloc(1, sizeof(*source));

	OP_TRY_ALLOC(source);
	OP_TRY(op_map_set(&sources->files, (uintptr_t)name, source));
	*out = source;
	return load(sources, image, file, op_take(source));
}

void op_sources_deinit(struct op_sources *sources)
{
	op_map_each(slot, &sources->files) {
		struct op_source_text *source = slot->value;

		free(source->path);
		op_vec_deinit(&source->lines);
		op_buffer_deinit(&source->text);
		free(source);
	}
	op_map_deinit(&sources->files);
	op_strings_deinit(&sources->names);
}

void op_put_source_line(struct op_buffer *b, const char *line)
{
	/* Backslashes are not escaped as they are in names, since "\x41" is common in source. */
	static const char kept[] = "\t\f\\";

	while (*line) {
		size_t length = strcspn(line, kept);
		op_auto_free char *part = strndup(line, length);

		b->failed |= !part;
		op_put_printable(b, part ?: "", NULL);
		line += length;
		length = strspn(line, kept);
		op_put_bytes(b, line, length);
		line += length;
	}
}
