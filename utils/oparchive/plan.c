// SPDX-License-Identifier: GPL-2.0-or-later
/* Lists the files that an archive needs, and chooses the path of each within it. */
#include <fcntl.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/protocol.h"
#include "libop/debuginfo/split_dwarf.h"
#include "libop/disasm/saved.h"
#include "libop/elf/debug_paths.h"
#include "libop/elf/elf.h"
#include "libop/query/readers.h"
#include "libop/settings/paths.h"
#include "libop/store/format.h"
#include "utils/oparchive/archive.h"

#define SAMPLES_DIR OP_SYSTEM_SESSION_DIR "/" OP_SAMPLES_NAME

#define DEPTH_MAX 256

/* Frees @to. If two files have the same destination, the first one is kept. */
static op_must_check struct op_error *add_copy(struct op_archive *a, const char *from, char *to,
					       bool directory)
{
	struct op_copy copy = { .to = to ? op_strings_add(&a->strings, to) : NULL,
				.from = op_strings_add(&a->strings, from),
				.directory = directory };
	bool added = false;
	struct op_copy *known =
		copy.to && copy.from ? op_table_put(&a->copies, &copy, &added) : NULL;

	free(to);
	if (added)
		*known = copy;
	return known ? NULL : op_error_nomem();
}

/* A path from a session is untrusted. It must not leave the archive or overwrite its sessions. */
static bool stays_inside(const char *path)
{
	return *path == '/' && !strstr(path, "/../") && !op_ends_with(path, "/..") &&
	       !op_starts_with(path, OP_SYSTEM_SESSION_DIR "/");
}

/* Copies a file, with the .dwp that holds its split DWARF if there is one. Frees @to. */
static op_must_check struct op_error *add_with_package(struct op_archive *a, const char *from,
						       char *to)
{
	op_auto_free char *package = op_dwp_path(from), *owned = to;

	OP_TRY_ALLOC(package && to);
	if (!access(package, R_OK))
		OP_TRY(add_copy(a, package, op_format("%s.dwp", to), false));
	return add_copy(a, from, op_take(owned), false);
}

static op_must_check struct op_error *add_by_id(struct op_archive *a, const char *from,
						const uint8_t *id, size_t size, const char *suffix)
{
	char hex[2 * OP_ID_MAX + 1];

	op_hex(hex, id, size);
	return add_with_package(
		a, from, op_format(OP_DEBUG_DIR "/.build-id/%.2s/%s%s", hex, hex + 2, suffix));
}

static op_must_check struct op_error *add_debug_file(struct op_archive *a, const char *from)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!op_elf_open(&elf, from) || elf.id_size < 2)
		return NULL;
	return add_by_id(a, from, elf.id, elf.id_size, ".debug");
}

static op_must_check struct op_error *add_image(struct op_archive *a, struct op_result_image *image)
{
	const struct op_ident *ident = image->ident;
	bool at_path = image->name == ident->path && stays_inside(ident->path);
	struct op_binary *binary;

	OP_TRY(op_result_binary(a->result, image, &binary));

	const struct op_binary_info *info = op_binary_info(binary);
	const char *debug = op_binary_debug_path(binary);
	const char *shared = op_binary_shared_debug_path(binary);

	if (info->state == OP_BINARY_FOUND && info->path) {
		if (at_path)
			OP_TRY(add_with_package(a, info->path, strdup(ident->path)));
		else if (ident->id_size >= 2)
			OP_TRY(add_by_id(a, info->path, ident->id, ident->id_size, ""));
	} else if (ident->kind == OP_IMAGE_FILE && image->selected && *ident->path == '/') {
		op_warnf(a->result->query->notices, ENOENT,
			 "say where it is with --image-path or --root", "%s is left out: it is %s",
			 image->name,
			 info->state == OP_BINARY_FOREIGN ? "for another architecture here" :
							    "gone, unreadable or rebuilt");
	}
	if (debug && at_path)
		OP_TRY(add_with_package(a, debug,
					op_format("%.*s.debug/%s",
						  (int)(op_basename(ident->path) - ident->path),
						  ident->path, op_basename(debug))));
	if (debug)
		OP_TRY(add_debug_file(a, debug));
	return shared ? add_debug_file(a, shared) : NULL;
}

/* Adds the sampled images, and those that their stacks pass through. */
static op_must_check struct op_error *add_images(struct op_archive *a)
{
	op_auto_vec OP_VEC(bool) frames = { 0 }, images = { 0 };
	const struct op_result *result = a->result;

	OP_TRY(op_vec_resize(&frames, result->frames.n));
	OP_TRY(op_vec_resize(&images, result->images.n));
	op_vec_each(entry, &result->entries) {
		for (uint32_t i = entry->frame; i < frames.n && !frames.v[i];) {
			frames.v[i] = true;
			images.v[result->symbols.v[op_frame_at(result, i)->symbol].image->index] =
				true;
			i = op_frame_at(result, i)->parent;
		}
	}
	op_vec_each(image, &result->images)
		if (image->selected ||
		    (images.v[image->index] && !result->query->exclude_dependent))
			OP_TRY(add_image(a, image));
	return NULL;
}

static bool is_selected(const void *data, const char *path)
{
	const struct op_result *result = data;

	op_vec_each(image, &result->images)
		if (image->selected && !strcmp(image->ident->path, path))
			return true;
	return false;
}

static bool is_wanted(const struct op_result *result, const op_reader_vec *readers,
		      const char *within)
{
	const struct op_archive_scope scope = {
		.by_time = result->times_selected,
		.start = result->profile.start,
		.end = result->profile.end,
		.has_image = is_selected,
		.data = result,
	};

	op_vec_each(reader, readers)
		if (*within && !(*reader)->archives_file(within, &scope))
			return false;
	return true;
}

/*
 * Copy a commit file first. The other files only grow, so their copies then hold all that it lists.
 */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	return op_cmp(!strcmp((*b)->d_name, OP_STORE_COMMIT), !strcmp((*a)->d_name, OP_STORE_COMMIT)) ?:
		       strcmp((*a)->d_name, (*b)->d_name);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static op_must_check struct op_error *add_tree(struct op_archive *a, const op_reader_vec *readers,
					       const char *from, const char *to, const char *within,
					       int depth)
{
	op_auto_free char *path = op_format("%s/%s", from, within);
	op_auto_free struct dirent **entries = NULL;
	struct op_error *err = NULL;
	struct stat st;

	if (!path || lstat(path, &st) < 0 || depth > DEPTH_MAX ||
	    !is_wanted(a->result, readers, within))
		return NULL;
	/* Only their owner may read command lines, and a session opens without them. */
	if (!strcmp(op_basename(within), OP_STORE_COMMAND_LINES) && access(path, R_OK) < 0)
		return NULL;
	if (S_ISREG(st.st_mode))
		return add_copy(a, path, op_format("%s/%s", to, within), false);
	if (!S_ISDIR(st.st_mode))
		return NULL;

	int n = scandir(path, &entries, NULL, compare_entries);

	if (n < 0)
		return op_error_os(errno, "run as a user who may read it", "cannot list %s", path);
	for (int i = 0; i < n; i++) {
		op_auto_free struct dirent *entry = entries[i];
		op_auto_free char *next =
			op_format("%s%s%s", within, *within ? "/" : "", entry->d_name);

		if (!err && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			err = next ? add_tree(a, readers, from, to, next, depth + 1) :
				     op_error_nomem();
	}
	return err;
}

static op_must_check struct op_error *add_session(struct op_archive *a, const char *path)
{
	op_auto_free char *real = realpath(path, NULL);
	op_auto_free char *to = real ? op_format(SAMPLES_DIR "/%s", op_basename(real)) : NULL;
	op_auto_vec op_reader_vec readers = { 0 };
	uint32_t before = a->copies.n;

	if (!to)
		return op_error_os(errno, NULL, "cannot read %s", path);
	OP_TRY(add_copy(a, path, strdup(to), true));
	if (a->copies.n == before)
		return op_error_new(EEXIST, "archive them apart, or rename one",
				    "two sessions are called %s", op_basename(real));
	OP_TRY(op_find_readers(path, &readers));
	return add_tree(a, &readers, path, to, "", 0);
}

struct op_error *op_archive_plan(struct op_archive *archive, const struct op_result *result)
{
	static const char *const beside[] = { "abi", OP_SAMPLES_NAME "/oprofiled.log",
					      OP_SAMPLES_NAME "/operf.log", OP_SAVED_DIR };

	*archive = (struct op_archive){
		.result = result,
		.copies = OP_TABLE_INIT(struct op_copy, sizeof(const char *)),
	};
	OP_TRY(add_images(archive));
	op_vec_each(session, &result->sessions)
		OP_TRY(add_session(archive, *session));
	for (size_t i = 0; i < OP_ARRAY_SIZE(beside); i++)
		OP_TRY(add_tree(archive, &(op_reader_vec){ 0 }, result->session_dir,
				OP_SYSTEM_SESSION_DIR, beside[i], 0));
	return NULL;
}

void op_archive_deinit(struct op_archive *archive)
{
	op_table_deinit(&archive->copies);
	op_strings_deinit(&archive->strings);
}
