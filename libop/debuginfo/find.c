// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/debuginfo/find.h"

#include <zlib.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/debuginfo/debuginfod.h"
#include "libop/elf/debug_paths.h"
#include "libop/elf/decompress.h"
#include "libop/elf/embedded.h"
#include "libop/profile/machine.h"

enum {
	DEPTH_MAX = 32,
	MODULE_LIST_MAX = 16 << 20,
	DECOMPRESSED_MAX = 1 << 30,
	LINK_MAX_SIZE = PATH_MAX + 2 * OP_ID_MAX,
};

/* The state of the search for one file. */
struct file_finder {
	const struct op_search *search;
	const struct op_ident *ident; /* the ID that the file must have, and its recorded path */
	bool (*accepts)(const struct file_finder *finder, const struct op_elf *elf);
	uint32_t crc; /* from .gnu_debuglink */
	struct op_elf_file *out;
	enum op_binary_state state; /* why the first existing candidate was rejected */
	bool warned;
	/* While the image paths are walked: the file name to look for, and how many files fit. */
	const char *name;
	int matches;
};

void op_elf_file_deinit(struct op_elf_file *file)
{
	if (!file->path)
		return;
	op_elf_close(&file->elf);
	free(op_take(file->path));
}

static bool has_content_hash(const struct op_ident *ident, const struct op_elf *elf)
{
	uint8_t id[OP_ID_MAX], size;

	return (!ident->size || ident->size == elf->size) && op_hash_file(elf->fd, id, &size) &&
	       size == ident->id_size && !memcmp(id, ident->id, size);
}

static bool has_build_id(const struct file_finder *finder, const struct op_elf *elf)
{
	return finder->ident->id_kind == OP_ID_BUILD &&
	       op_elf_has_id(elf, finder->ident->id, finder->ident->id_size);
}

static bool is_binary(const struct file_finder *finder, const struct op_elf *elf)
{
	op_vec_each(s, &elf->sections)
		if (op_elf_is_code(s) && s->type == SHT_NOBITS)
			return false;
	if (finder->ident->id_kind == OP_ID_CONTENT)
		return has_content_hash(finder->ident, elf);
	return finder->ident->id_kind == OP_ID_NONE || has_build_id(finder, elf);
}

static bool has_crc(int fd, uint32_t wanted)
{
	uint8_t bytes[OP_WINDOW_SIZE];
	uLong crc = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
		crc = crc32(crc, bytes, (uInt)got);
	return !got && crc == wanted;
}

static bool is_debug_file(const struct file_finder *finder, const struct op_elf *elf)
{
	if (!op_has_dwarf(elf) && !op_elf_section_of_type(elf, SHT_SYMTAB))
		return false;
	return finder->ident->id_kind == OP_ID_BUILD ? has_build_id(finder, elf) :
						       has_crc(elf->fd, finder->crc);
}

static bool is_debug_file_with_dwarf(const struct file_finder *finder, const struct op_elf *elf)
{
	return op_has_dwarf(elf) && is_debug_file(finder, elf);
}

static bool reject(struct file_finder *finder, enum op_binary_state state)
{
	if (finder->state == OP_BINARY_MISSING)
		finder->state = state;
	return false;
}

/* The caller reports the state of a binary. Nothing else reports a damaged debug file, so warn. */
static bool reject_damaged(struct file_finder *finder, const char *path, struct op_error *why)
{
	bool silent = finder->accepts == is_binary || finder->warned;

	op_warn_of_file(silent ? NULL : finder->search->notices, "cannot use the debug file", path,
			why);
	finder->warned = true;
	return reject(finder, OP_BINARY_DAMAGED);
}

static op_must_check struct op_error *read_candidate(int *fd, const struct stat *st,
						     struct op_elf *elf)
{
	int decompressed;

	if (op_is_compressed(*fd)) {
		OP_TRY(op_decompress(*fd, (struct op_span){ .size = (uint64_t)st->st_size },
				     DECOMPRESSED_MAX, &decompressed));
		op_closep(fd);
		*fd = decompressed;
	}
	if (!op_elf_init(elf, *fd))
		return op_error_corrupt("it is not an ELF file");
	return op_elf_read_sections(elf);
}

/* If the file at @path is the right one, opens it into @out and returns true. */
static bool try_file(void *data, const char *path)
{
	struct file_finder *finder = data;
	op_cleanup(op_elf_deinit) struct op_elf elf = { 0 };
	struct stat st;
	op_auto_close int fd = op_open_binary(path, &st);

	if (fd < 0)
		return reject(finder, errno == ENOENT || errno == ENOTDIR ? OP_BINARY_MISSING :
									    OP_BINARY_UNREADABLE);

	struct op_error *err = read_candidate(&fd, &st, &elf);

	if (err)
		return reject_damaged(finder, path, err);
	if (finder->ident->machine && !op_same_architecture(finder->ident->machine, elf.machine))
		return reject(finder, OP_BINARY_FOREIGN);
	if (!finder->accepts(finder, &elf))
		return reject(finder, OP_BINARY_CHANGED);
	op_elf_file_deinit(finder->out);
	*finder->out = (struct op_elf_file){ .path = strdup(path),
					     .elf = elf,
					     .mtime = (uint64_t)st.st_mtime };
	if (!finder->out->path)
		return false;
	elf = (struct op_elf){ 0 };
	fd = -1;
	return true;
}

/* A module's name has '_' wherever the name of its file has '-'. */
static bool names_module(const char *file, const char *module)
{
	for (; *module && (*file == *module || (*file == '-' && *module == '_')); module++)
		file++;
	return !*module && op_starts_with(file, ".ko") && (!file[3] || strchr(".:", file[3]));
}

static bool name_matches(const struct file_finder *finder, const char *file)
{
	if (finder->ident->kind == OP_IMAGE_KERNEL && finder->ident->id_kind == OP_ID_BUILD)
		return op_starts_with(file, "vmlinux");
	return !strcmp(file, finder->name) || names_module(file, finder->name);
}

/* Returns true to end the search. A binary without an ID needs a full walk, to detect ambiguity. */
static bool walk(struct file_finder *finder, struct op_buffer *path, int depth)
{
	op_auto_closedir DIR *dir =
		op_open_dir(AT_FDCWD, op_buffer_text(path), depth ? O_NOFOLLOW : 0);
	size_t length = path->size;

	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));) {
		op_buffer_cut(path, length);
		op_put_format(path, "/%s", entry->d_name);
		if (entry->d_type != DT_DIR && name_matches(finder, entry->d_name) &&
		    try_file(finder, op_buffer_text(path))) {
			finder->matches++;
			if (finder->accepts != is_binary || finder->ident->id_kind != OP_ID_NONE)
				return true;
		}
		if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && depth < DEPTH_MAX &&
		    walk(finder, path, depth + 1))
			return true;
	}
	return false;
}

static bool try_image_paths(struct file_finder *finder, const char *name)
{
	op_auto_buffer struct op_buffer path = { 0 };

	finder->name = name;
	for (size_t i = 0; i < finder->search->n_image_paths; i++) {
		op_buffer_cut(&path, 0);
		op_put_text(&path, finder->search->image_paths[i]);
		if (walk(finder, &path, 0))
			break;
	}
	return finder->matches;
}

static bool try_id_tree(struct file_finder *finder, const char *root, const char *top,
			const char *suffix)
{
	op_auto_free char *path = root ? op_format("%s%s", root, top) : NULL;

	return path && op_try_id_path(path, finder->ident->id, finder->ident->id_size, suffix,
				      try_file, finder);
}

static bool try_id_trees(struct file_finder *finder, const char *suffix)
{
	const struct op_search *search = finder->search;

	if (finder->ident->id_kind != OP_ID_BUILD && finder->ident->id_kind != OP_ID_CONTENT)
		return false;
	if (try_id_tree(finder, search->archive, OP_DEBUG_DIR, suffix))
		return true;
	for (size_t i = 0; i < search->n_image_paths; i++)
		if (try_id_tree(finder, search->image_paths[i], "", suffix) ||
		    try_id_tree(finder, search->image_paths[i], OP_DEBUG_DIR, suffix))
			return true;
	return try_id_tree(finder, search->root, OP_DEBUG_DIR, suffix) ||
	       try_id_tree(finder, "", OP_DEBUG_DIR, suffix);
}

static bool try_rooted(struct file_finder *finder, const char *path)
{
	const struct op_search *search = finder->search;

	return *path == '/' &&
	       ((search->archive && op_try_path(try_file, finder, "%s%s", search->archive, path)) ||
		op_try_path(try_file, finder, "%s%s", search->root ?: "", path));
}

static bool try_module(struct file_finder *finder, const char *top, const char *release)
{
	const char *root = finder->search->root ?: "";
	op_auto_free char *path = op_format("%s/lib/modules/%s/modules.dep", root, release);
	op_auto_buffer struct op_buffer list = { 0 };
	char *rest;

	if (!path || op_failed(op_read_file(AT_FDCWD, path, MODULE_LIST_MAX, &list)) || !list.size)
		return false;
	for (char *line = strtok_r(list.data, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		line[strcspn(line, ":")] = '\0';
		if (!names_module(op_basename(line), finder->ident->path))
			continue;
		/* Debug files are not compressed. */
		if (*top)
			strstr(op_basename(line), ".ko")[3] = '\0';
		return op_try_path(try_file, finder, "%s%s/lib/modules/%s/%s", root, top, release,
				   line);
	}
	return false;
}

static bool try_release(struct file_finder *finder, const char *top, const char *release)
{
	const char *root = finder->search->root ?: "";

	if (finder->ident->kind == OP_IMAGE_MODULE)
		return try_module(finder, top, release);
	return op_try_path(try_file, finder, "%s%s/boot/vmlinux-%s", root, top, release) ||
	       op_try_path(try_file, finder, "%s%s/lib/modules/%s/vmlinux", root, top, release) ||
	       op_try_path(try_file, finder, "%s%s/lib/modules/%s/build/vmlinux", root, top,
			   release);
}

/*
 * Tries where distributions put a kernel's files. @top is "" or OP_DEBUG_DIR. A session may span
 * an upgrade, so each of its releases is tried, and the build ID decides.
 */
static bool try_kernel(struct file_finder *finder, const char *top)
{
	const struct op_search *search = finder->search;
	const char *tried = "";

	if (finder->ident->id_kind != OP_ID_BUILD ||
	    (finder->ident->kind != OP_IMAGE_KERNEL && finder->ident->kind != OP_IMAGE_MODULE))
		return false;
	for (size_t i = 0; i < search->n_origins; i++) {
		const char *release = search->origins[i].kernel_release;

		if (strcmp(release, tried) != 0 && try_release(finder, top, release))
			return true;
		tried = release;
	}
	return false;
}

/* Tries the file that --vmlinux names now, and those that it named in the recordings. */
static bool try_named_vmlinux(struct file_finder *finder)
{
	const struct op_search *search = finder->search;

	if (search->vmlinux && *search->vmlinux && try_file(finder, search->vmlinux))
		return true;
	for (size_t i = search->n_origins; i-- && finder->ident->id_kind == OP_ID_BUILD;)
		if (*search->origins[i].vmlinux && try_file(finder, search->origins[i].vmlinux))
			return true;
	return false;
}

static struct file_finder new_finder(const struct op_search *search, const struct op_ident *ident,
				     bool (*accepts)(const struct file_finder *,
						     const struct op_elf *),
				     struct op_elf_file *out)
{
	return (struct file_finder){ .search = search,
				     .ident = ident,
				     .accepts = accepts,
				     .out = out,
				     .state = OP_BINARY_MISSING };
}

enum op_binary_state op_find_binary(const struct op_search *search, const struct op_ident *ident,
				    struct op_elf_file *out)
{
	struct file_finder finder = new_finder(search, ident, is_binary, out);
	bool kernel = ident->kind == OP_IMAGE_KERNEL;

	if (ident->id_kind == OP_ID_INSTANCE ||
	    (ident->kind != OP_IMAGE_FILE && ident->kind != OP_IMAGE_MODULE && !kernel))
		return OP_BINARY_MISSING;
	if ((kernel && try_named_vmlinux(&finder)) || try_rooted(&finder, ident->path) ||
	    try_id_trees(&finder, ""))
		return OP_BINARY_FOUND;
	if (!try_image_paths(&finder, op_basename(ident->path)))
		return try_kernel(&finder, OP_DEBUG_DIR) || try_kernel(&finder, "") ?
			       OP_BINARY_FOUND :
			       finder.state;
	if (finder.matches == 1)
		return OP_BINARY_FOUND;
	op_elf_file_deinit(out);
	return OP_BINARY_AMBIGUOUS;
}

static bool try_fetching(struct file_finder *finder, enum op_fetch_kind kind)
{
	op_auto_free char *path = op_fetch(finder->search, kind, finder->ident, NULL);

	return path && try_file(finder, path);
}

bool op_fetch_binary(const struct op_search *search, const struct op_ident *ident,
		     struct op_elf_file *out)
{
	struct file_finder finder = new_finder(search, ident, is_binary, out);

	return try_fetching(&finder, OP_FETCH_BINARY);
}

static bool try_link(struct file_finder *finder, const struct op_elf_file *binary, const char *name)
{
	const struct op_search *search = finder->search;
	const char *path = finder->ident->path;

	return (binary->path && op_try_link_paths("", binary->path, name, try_file, finder)) ||
	       (*path == '/' && search->archive &&
		op_try_link_paths(search->archive, path, name, try_file, finder)) ||
	       (*path == '/' &&
		op_try_link_paths(search->root ?: "", path, name, try_file, finder)) ||
	       try_image_paths(finder, name);
}

bool op_find_debug(const struct op_search *search, const struct op_ident *given,
		   const struct op_elf_file *binary, struct op_elf_file *out)
{
	struct op_ident ident = *given;
	bool has_symbols = binary->path && op_elf_section_of_type(&binary->elf, SHT_SYMTAB);
	struct file_finder finder = new_finder(
		search, &ident, has_symbols ? is_debug_file_with_dwarf : is_debug_file, out);
	struct op_debug_link link;
	bool linked = binary->path && op_read_debug_link(&binary->elf, &link);

	if (binary->path) /* One of OProfile's sessions has no build IDs. */
		op_elf_copy_id(&binary->elf, &ident);
	if (!linked && ident.id_kind != OP_ID_BUILD)
		return false;
	if (linked)
		finder.crc = link.crc;
	else
		snprintf(link.name, sizeof(link.name), "%.249s.debug", op_basename(ident.path));
	return try_id_trees(&finder, ".debug") || try_link(&finder, binary, link.name) ||
	       try_image_paths(&finder, op_basename(ident.path)) ||
	       try_kernel(&finder, OP_DEBUG_DIR) || try_fetching(&finder, OP_FETCH_DEBUG);
}

/* Reads the name and ID of a supplementary file, from .gnu_debugaltlink or DWARF 5's .debug_sup. */
static bool read_shared_link(const struct op_elf *elf, struct op_buffer *bytes,
			     struct op_ident *link)
{
	const struct op_elf_section *gnu = op_elf_section(elf, ".gnu_debugaltlink");
	const struct op_elf_section *section = gnu ?: op_elf_section(elf, ".debug_sup");

	if (!section || section->span.size > LINK_MAX_SIZE ||
	    !op_append_from(bytes, elf->fd, section->span.offset, section->span.size))
		return false;

	struct op_reader r = op_reader_of(bytes->data, bytes->size);

	op_read_bytes(&r, gnu ? 0 : 3); /* version and is_supplementary */
	*link = (struct op_ident){ .kind = OP_IMAGE_FILE,
				   .id_kind = OP_ID_BUILD,
				   .path = op_read_string(&r) };

	uint64_t size = gnu ? op_reader_left(&r) : op_read_varint(&r);
	const void *id = op_read_bytes(&r, size);

	if (!id || !size || size > OP_ID_MAX)
		return false;
	link->id_size = (uint8_t)size;
	memcpy(link->id, id, size);
	return true;
}

/* In DWARF 5, the supplementary file has its ID in a .debug_sup of its own, with an empty name. */
static bool is_shared_file(const struct file_finder *finder, const struct op_elf *elf)
{
	op_auto_buffer struct op_buffer bytes = { 0 };
	struct op_ident own;

	return has_build_id(finder, elf) || (read_shared_link(elf, &bytes, &own) && !*own.path &&
					     own.id_size == finder->ident->id_size &&
					     !memcmp(own.id, finder->ident->id, own.id_size));
}

bool op_find_shared_debug(const struct op_search *search, const struct op_elf_file *user,
			  struct op_elf_file *out)
{
	op_auto_buffer struct op_buffer bytes = { 0 };
	struct op_ident link;
	struct file_finder finder = new_finder(search, &link, is_shared_file, out);

	if (!read_shared_link(&user->elf, &bytes, &link))
		return false;

	op_auto_free char *real = realpath(user->path, NULL);
	const char *from = real ?: user->path;

	if (try_rooted(&finder, link.path) ||
	    op_try_path(try_file, &finder, "%.*s%s", (int)(op_basename(from) - from), from,
			link.path) ||
	    try_id_trees(&finder, ".debug") || try_id_trees(&finder, "") ||
	    try_image_paths(&finder, op_basename(link.path)) ||
	    try_fetching(&finder, OP_FETCH_DEBUG))
		return true;
	op_warn_of_file(finder.warned ? NULL : search->notices, "cannot use the shared debug file",
			link.path,
			op_error_new(ENOENT,
				     "inlined functions may lack names until it is installed",
				     finder.state == OP_BINARY_CHANGED ? "it is of another build" :
									 "it was not found"));
	return false;
}
