// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/loader.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/maps.h"
#include "libop/probe/symbols.h"

#define FILES_MAX 4096

static struct op_loaded *find_inode(const struct op_loader *loader, const struct stat *status)
{
	op_vec_each(known, &loader->all)
		if ((*known)->file->status.st_ino == status->st_ino &&
		    (*known)->file->status.st_dev == status->st_dev)
			return *known;
	return NULL;
}

/* Takes ownership of *@file. If its inode is loaded already, replaces it by that object. */
static op_must_check struct op_error *adopt(struct op_loader *loader, struct op_probe_file **file,
					    const struct op_loaded *parent, const char *needed_as)
{
	struct op_loaded *known = find_inode(loader, &(*file)->status);

	if (known) {
		op_probe_file_close(*file);
		*file = known->file;
		known->needed_as = known->needed_as ?: needed_as;
		return NULL;
	}

	bool room = loader->all.n < FILES_MAX;
	struct op_loaded *loaded =
		room && op_vec_reserve(&loader->all, 1) ? malloc(sizeof(*loaded)) : NULL;

	if (!loaded) {
		op_probe_file_close(*file);
		return room ? op_error_nomem() :
			      op_error_new(E2BIG, "probe fewer", "more than %d libraries",
					   FILES_MAX);
	}
	*loaded = (struct op_loaded){ .file = *file, .parent = parent, .needed_as = needed_as };
	(*file)->index = (uint32_t)loader->all.n;
	loader->all.v[loader->all.n++] = loaded;
	return NULL;
}

static struct op_probe_file *find_loaded(const struct op_loader *loader,
					 const struct op_library_search *search)
{
	op_vec_each(loaded, &loader->all) {
		struct op_probe_file *file = (*loaded)->file;
		const char *names[] = { (*loaded)->needed_as, file->soname,
					op_basename(file->path) };

		for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
			if (file->word_size == search->word_size && names[i] &&
			    op_library_name_matches(search, names[i]))
				return file;
	}
	return NULL;
}

/* Sets *@out to NULL if no library is found. @loader keeps @name, unless it is @abbreviated. */
static op_must_check struct op_error *load(struct op_loader *loader, const struct op_loaded *by,
					   const char *name, bool abbreviated,
					   struct op_probe_file **out)
{
	const struct op_library_search search = {
		.name = name,
		.abbreviated = abbreviated,
		.needed_by = by,
		.word_size = by ? by->file->word_size : sizeof(void *),
		.library_path = loader->library_path,
	};

	*out = find_loaded(loader, &search);
	if (*out)
		return NULL;
	*out = op_library_search(&search);
	return *out ? adopt(loader, out, by, abbreviated ? NULL : name) : NULL;
}

/* Loads the DT_NEEDED libraries breadth first, as the dynamic loader does. Skips missing ones. */
static op_must_check struct op_error *load_needed(struct op_loader *loader)
{
	struct op_probe_file *file;

	while (loader->n_expanded < loader->all.n) {
		const struct op_loaded *loaded = loader->all.v[loader->n_expanded++];

		op_vec_each(name, &loaded->file->needed)
			OP_TRY(load(loader, loaded, *name, false, &file));
	}
	return NULL;
}

static char *copy_variable(const struct op_buffer *environment, const char *prefix)
{
	for (size_t at = 0; at < environment->size; at += strlen(environment->data + at) + 1)
		if (op_starts_with(environment->data + at, prefix))
			return strdup(environment->data + at + strlen(prefix));
	return NULL;
}

/* The mappings also show libraries from dlopen(), from another root, or replaced on disk since. */
static op_must_check struct op_error *load_mapped(struct op_loader *loader, uint32_t pid,
						  char *maps)
{
	struct op_probe_file *file;

	for (char *rest = maps; rest;) {
		char *line = strsep(&rest, "\n"), *path = strchr(line, '/'), *end;
		unsigned long start = strtoul(line, &end, 16);

		if (!path || !strstr(line, " r-xp "))
			continue;
		path[op_undeleted_length(path)] = '\0';

		const char *mapping = op_short_path("/proc/%u/map_files/%lx-%lx", pid, start,
						    strtoul(end + 1, NULL, 16));
		struct stat status;

		/* A server's workers all map the same files. */
		if (!stat(mapping, &status) && find_inode(loader, &status))
			continue;
		if (!op_failed(op_probe_file_open(mapping, path, &file)))
			OP_TRY(adopt(loader, &file, loader->program, NULL));
	}
	return NULL;
}

/* The interpreter on the "#!" line of a script, or NULL for any other file. */
static const char *interpreter_of(const char *path, char *line, size_t size)
{
	op_auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);

	memset(line, 0, size);
	if (fd < 0 || read(fd, line, size - 1) < 2 || !op_starts_with(line, "#!"))
		return NULL;
	line += 2 + strspn(line + 2, " \t");
	line[strcspn(line, " \t\n")] = '\0';
	return line;
}

static op_must_check struct op_error *load_program(struct op_loader *loader, const char *path)
{
	struct op_probe_file *program, *file;
	char line[256];

	if (op_failed(op_probe_file_open(interpreter_of(path, line, sizeof(line)) ?: path, NULL,
					 &program)))
		return NULL;
	OP_TRY(adopt(loader, &program, NULL, NULL));
	loader->program = loader->all.v[program->index];
	for (char *rest = loader->preload; rest;) {
		const char *name = strsep(&rest, " :");

		if (*name)
			OP_TRY(load(loader, loader->program, name, false, &file));
	}
	/* musl's loader is its C library too. */
	if (!program->interpreter ||
	    op_failed(op_probe_file_open(program->interpreter, NULL, &file)))
		return NULL;
	return adopt(loader, &file, loader->program,
		     strstr(program->interpreter, "ld-musl") ? "libc.so" : NULL);
}

static bool runs(uint32_t pid, const char *program)
{
	struct stat exe;

	return !program ||
	       (!stat(op_short_path("/proc/%u/exe", pid), &exe) && op_is_same_file(program, &exe));
}

struct op_error *op_loader_init(struct op_loader *loader, const struct op_probe_scope *scope)
{
	op_auto_buffer struct op_buffer environment = { 0 };
	op_auto_vec struct op_ids pids = { 0 };

	for (size_t i = 0; scope->running && i < scope->running->n; i++)
		if (runs(scope->running->v[i], scope->program))
			OP_TRY(op_vec_push(&pids, scope->running->v[i]));

	uint32_t first = pids.n ? pids.v[0] : scope->pid;

	if (first && !op_failed(op_read_proc(first, "environ", &environment))) {
		loader->library_path = copy_variable(&environment, "LD_LIBRARY_PATH=");
		loader->preload = copy_variable(&environment, "LD_PRELOAD=");
	}
	/* A named program that no process runs is one that the target will start. */
	if (!pids.n)
		return scope->program ? load_program(loader, scope->program) : NULL;

	struct op_error *unread = NULL;

	/* Some of several processes may have ended, or belong to another user. */
	op_vec_each(pid, &pids) {
		op_auto_buffer struct op_buffer maps = { 0 };
		struct op_error *err = op_read_proc(*pid, "maps", &maps);

		unread = op_error_first(unread, err);
		err = err ? NULL : load_mapped(loader, *pid, maps.data);
		if (err)
			return op_error_first(err, unread);
	}
	loader->n_mapped = loader->all.n;
	if (!loader->n_mapped)
		OP_TRY(op_take(unread));
	op_error_destroy(unread);
	return load_program(loader, op_short_path("/proc/%u/exe", first));
}

void op_loader_deinit(struct op_loader *loader)
{
	op_vec_each(loaded, &loader->all) {
		op_probe_file_close((*loaded)->file);
		free(*loaded);
	}
	op_vec_deinit(&loader->all);
	free(loader->library_path);
	free(loader->preload);
}

struct op_error *op_loader_open(struct op_loader *loader, const char *path,
				struct op_probe_file **out)
{
	OP_TRY(op_probe_file_open(path, NULL, out));
	return adopt(loader, out, loader->program, NULL);
}

struct op_error *op_loader_find(struct op_loader *loader, const char *name,
				struct op_probe_file **out)
{
	const struct op_probe_file *program = loader->program ? loader->program->file : NULL;
	struct op_library_search exact = { .name = name,
					   .word_size = program ? program->word_size : 0 };

	OP_TRY(load_needed(loader));
	*out = program ? find_loaded(loader, &exact) : NULL;
	if (!*out)
		OP_TRY(load(loader, loader->program, name, true, out));
	if (*out)
		return NULL;
	return op_error_new(ENOENT,
			    program ? "give its path, as in ./NAME:FUNCTION" :
				      "give its path, or with --probe-app a program that uses it",
			    "cannot find the library %s%s%s", name, program ? " for " : "",
			    program ? program->path : "");
}

struct op_probe_file *op_loader_namesake(const struct op_loader *loader,
					 const struct op_probe_file *file)
{
	for (size_t i = file->index + 1; i < loader->n_mapped; i++) {
		struct op_probe_file *other = loader->all.v[i]->file;

		if (file->soname && other->soname ?
			    !strcmp(file->soname, other->soname) :
			    !strcmp(op_basename(file->path), op_basename(other->path)))
			return other;
	}
	return NULL;
}

struct op_error *op_loader_bind(struct op_loader *loader, const struct op_probe_file *from,
				const char *name, struct op_probe_file **in, op_probe_symbols *into)
{
	OP_TRY(load_needed(loader));
	for (size_t i = 0; i < loader->all.n && !into->n; i++) {
		*in = loader->all.v[i]->file;
		if ((*in)->word_size == from->word_size)
			OP_TRY(op_probe_file_exports(*in, name, into));
	}
	return NULL;
}
