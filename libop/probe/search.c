// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/search.h"

#include "libop/arch/insn.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/probe/ldcache.h"

static bool has_stem(const char *full, const char *name)
{
	if (!op_starts_with(full, name))
		return false;
	full += strlen(name);
	if (op_starts_with(full, ".so"))
		full += 3;
	else if (*full && !strstr(name, ".so"))
		return false;
	return !*full || (*full == '.' && !full[strspn(full, ".0123456789")]);
}

bool op_library_name_matches(const struct op_library_search *search, const char *full)
{
	if (!search->abbreviated)
		return !strcmp(full, search->name);
	return has_stem(full, search->name) ||
	       (op_starts_with(full, "lib") && has_stem(full + 3, search->name));
}

/* Like the loader, this skips a file that cannot be opened or has another word size. */
static struct op_probe_file *try_file(const struct op_library_search *search, const char *directory,
				      const char *name)
{
	op_auto_free char *path = op_format("%s/%s", directory, name);
	struct op_probe_file *file;

	if (!path || op_failed(op_probe_file_open(path, NULL, &file)))
		return NULL;
	if (file->word_size == search->word_size)
		return file;
	op_probe_file_close(file);
	return NULL;
}

static struct op_probe_file *try_names(const struct op_library_search *search,
				       const char *directory)
{
	struct op_probe_file *file = try_file(search, directory, search->name);
	op_auto_closedir DIR *list =
		!file && search->abbreviated ? op_open_dir(AT_FDCWD, directory, 0) : NULL;

	for (struct dirent *entry; list && !file && (entry = op_next_entry(list));)
		if (op_library_name_matches(search, entry->d_name))
			file = try_file(search, directory, entry->d_name);
	return file;
}

static struct op_probe_file *try_directory(const struct op_library_search *search,
					   const char *directory)
{
	for (const char *const *level = op_cpu_levels(search->word_size); *level; level++) {
		op_auto_free char *hwcaps = op_format("%s/glibc-hwcaps/%s", directory, *level);
		struct op_probe_file *file = hwcaps ? try_names(search, hwcaps) : NULL;

		if (file)
			return file;
	}
	return try_names(search, directory);
}

static bool take_variable(const char **text, const char *name)
{
	bool braced = (*text)[1] == '{';
	size_t length = 1 + braced + strlen(name);

	if (!op_starts_with(*text + 1 + braced, name) || (braced && (*text)[length] != '}'))
		return false;
	*text += length + braced;
	return true;
}

/* Expands $ORIGIN and $LIB in the first item of a colon-separated list. Returns where it ends. */
static const char *expand(const char *list, const struct op_probe_file *origin, const char *lib,
			  struct op_buffer *to)
{
	while (*list && *list != ':') {
		if (*list == '$' && origin && take_variable(&list, "ORIGIN"))
			op_put_bytes(to, origin->path,
				     (size_t)(op_basename(origin->path) - origin->path));
		else if (*list == '$' && take_variable(&list, "LIB"))
			op_put_text(to, lib);
		else
			op_put_bytes(to, list++, 1);
	}
	return list;
}

static struct op_probe_file *try_list(const struct op_library_search *search, const char *list,
				      const struct op_probe_file *origin)
{
	const char *lib = op_library_directories(search->word_size)[0];
	struct op_probe_file *file = NULL;

	for (bool more = list && *list; more && !file; more = *list++) {
		op_auto_buffer struct op_buffer directory = { 0 };

		list = expand(list, origin, lib, &directory);
		file = try_directory(search, directory.size ? directory.data : ".");
	}
	return file;
}

static struct op_probe_file *try_cache(const struct op_library_search *search)
{
	op_auto_buffer struct op_buffer bytes = { 0 };
	struct op_ldcache_entry entry;

	if (op_failed(op_read_file(AT_FDCWD, "/etc/ld.so.cache", OP_LDCACHE_MAX, &bytes)))
		return NULL;
	for (struct op_ldcache cache = op_ldcache_of(bytes.data, bytes.size);
	     op_ldcache_next(&cache, &entry);) {
		if (entry.for_some_cpus || entry.path[0] != '/' ||
		    !op_library_name_matches(search, entry.name))
			continue;

		/* Search its directory, since glibc-hwcaps there may have a better build. */
		const char *name = op_basename(entry.path);
		op_auto_free char *directory = strndup(entry.path, (size_t)(name - entry.path));
		struct op_library_search exact = { .name = name, .word_size = search->word_size };
		struct op_probe_file *file = directory ? try_directory(&exact, directory) : NULL;

		if (file)
			return file;
	}
	return NULL;
}

static struct op_probe_file *try_defaults(const struct op_library_search *search)
{
	struct op_probe_file *file = NULL;

	for (const char *const *lib = op_library_directories(search->word_size); *lib && !file;
	     lib++) {
		op_auto_free char *list = op_format("/%s:/usr/%s", *lib, *lib);

		file = try_list(search, list, NULL);
	}
	return file;
}

struct op_probe_file *op_library_search(const struct op_library_search *search)
{
	const struct op_probe_file *by = search->needed_by ? search->needed_by->file : NULL,
				   *program = NULL;
	struct op_probe_file *file = NULL;

	if (strchr(search->name, '/')) {
		op_auto_buffer struct op_buffer path = { 0 };

		expand(search->name, by, "", &path);
		return try_file(search, path.size && *path.data == '/' ? "" : ".",
				op_buffer_text(&path));
	}
	for (const struct op_loaded *at = search->needed_by; at && !file; at = at->parent) {
		program = at->file;
		if (!by->runpath && !program->runpath)
			file = try_list(search, program->rpath, program);
	}
	file = file ?: try_list(search, search->library_path, program);
	file = file ?: try_list(search, by ? by->runpath : NULL, by);
	return file ?: try_cache(search) ?: try_defaults(search);
}
