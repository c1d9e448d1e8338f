// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/loader.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/probe/symbols.h"

#define FILES_MAX 4096

/* Takes ownership of *@file. If its inode is loaded already, replaces it by that object. */
static op_must_check struct op_error *adopt(struct op_loader *loader, struct op_probe_file **file,
					    const struct op_loaded *parent, const char *needed_as)
{
	op_vec_each(known, &loader->all) {
		const struct stat *status = &(*known)->file->status;

		if (status->st_ino == (*file)->status.st_ino &&
		    status->st_dev == (*file)->status.st_dev) {
			op_probe_file_close(*file);
			*file = (*known)->file;
			(*known)->needed_as = (*known)->needed_as ?: needed_as;
			return NULL;
		}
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
static op_must_check struct op_error *load_mapped(struct op_loader *loader, uint32_t pid)
{
	op_auto_buffer struct op_buffer maps = { 0 };
	struct op_probe_file *file;

	OP_TRY(op_read_proc(pid, "maps", &maps));
	for (char *rest = maps.data; rest;) {
		char *line = strsep(&rest, "\n"), *path = strchr(line, '/'), *end;
		unsigned long start = strtoul(line, &end, 16);

		if (!path || !strstr(line, " r-xp "))
			continue;
		if (op_ends_with(path, " (deleted)"))
			*strrchr(path, ' ') = '\0';

		const char *mapping = op_short_path("/proc/%u/map_files/%lx-%lx", pid, start,
						    strtoul(end + 1, NULL, 16));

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

struct op_error *op_loader_init(struct op_loader *loader, const struct op_probe_scope *scope)
{
	op_auto_buffer struct op_buffer environment = { 0 };
	const char *exe = op_short_path("/proc/%u/exe", scope->pid);
	struct stat running;

	if (scope->pid && !op_failed(op_read_proc(scope->pid, "environ", &environment))) {
		loader->library_path = copy_variable(&environment, "LD_LIBRARY_PATH=");
		loader->preload = copy_variable(&environment, "LD_PRELOAD=");
	}
	if (!scope->running)
		return scope->program ? load_program(loader, scope->program) : NULL;
	/* A named program other than the running one is one that the process will start. */
	if (scope->program &&
	    (stat(exe, &running) < 0 || !op_is_same_file(scope->program, &running)))
		return load_program(loader, scope->program);
	OP_TRY(load_mapped(loader, scope->pid));
	return load_program(loader, exe);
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
