// SPDX-License-Identifier: GPL-2.0-or-later
/* Copies the planned files into an archive. No copy is readable by more users than its original. */
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/disasm/listing.h"
#include "libop/disasm/saved.h"
#include "libop/elf/embedded.h"
#include "libop/settings/paths.h"
#include "utils/oparchive/archive.h"

#define CHUNK (64 << 20)

static op_must_check struct op_error *cannot_write(const char *path)
{
	return op_error_write("cannot write %s", path);
}

static bool copy_permissions(int fd, const struct stat *st)
{
	mode_t mode = (st->st_mode & 0755) | S_IRUSR | S_IWUSR;

	/* If the group cannot be kept, give the new group only what everyone else has. */
	if (fchown(fd, (uid_t)-1, st->st_gid) < 0)
		mode = (mode & 0707) | (mode & 07) << 3;
	return !fchmod(fd, mode);
}

static op_must_check struct op_error *copy_file(const char *from, const char *to)
{
	struct stat st;
	op_auto_close int in = op_open_binary(from, &st);

	if (in < 0)
		return op_error_os(errno, "run it again; with a daemon running, --save first",
				   "cannot read %s", from);

	op_auto_free char *temporary = op_format("%s.XXXXXX", to);
	op_auto_close int out = temporary ? mkostemp(temporary, O_CLOEXEC) : -1;
	ssize_t done;

	if (out < 0)
		return cannot_write(to);
	do
		done = sendfile(out, in, NULL, CHUNK);
	while (done > 0);
	/* Keep the mtime, which is all that identifies a binary in OProfile's sessions. */
	if (!done && copy_permissions(out, &st) &&
	    !futimens(out, (struct timespec[]){ st.st_atim, st.st_mtim }) && !rename(temporary, to))
		return NULL;

	struct op_error *err = cannot_write(to);

	unlink(temporary);
	return err;
}

/* A session is staged under another name, so that the archive never holds part of one. */
static op_must_check struct op_error *begin_session(const char *from, const char *staged)
{
	struct stat st;

	if (!access(staged, F_OK))
		OP_TRY(op_remove_tree(AT_FDCWD, staged));
	if (stat(from, &st) < 0 || mkdir(staged, 0700) < 0)
		return cannot_write(staged);

	op_auto_close int fd = open(staged, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && copy_permissions(fd, &st) ? NULL : cannot_write(staged);
}

/* A file that goes to several places is copied once, and then hard-linked. */
static op_must_check struct op_error *copy_one(struct op_map *done, const struct op_copy *copy,
					       const char *to)
{
	const char *earlier_copy = op_map_get(done, (uintptr_t)copy->from);

	OP_TRY(op_make_parent(to));
	if (earlier_copy && (!unlink(to) || errno == ENOENT) && !link(earlier_copy, to))
		return NULL;
	return copy_file(copy->from, to);
}

/* Copies the session at *@next and its files, and leaves *@next at the last of them. */
static op_must_check struct op_error *copy_session(const struct op_archive *archive, uint32_t *next,
						   const char *to)
{
	const struct op_copy *session = op_table_at(&archive->copies, *next);
	op_auto_free char *staged =
		op_format("%.*s.%s.new", (int)(op_basename(to) - to), to, op_basename(to));
	size_t length = strlen(session->to);

	OP_TRY(staged ? op_make_parent(to) : op_error_nomem());
	OP_TRY(begin_session(session->from, staged));
	for (; *next + 1 < archive->copies.n; ++*next) {
		const struct op_copy *copy = op_table_at(&archive->copies, *next + 1);

		if (strncmp(copy->to, session->to, length) != 0 || copy->to[length] != '/')
			break;

		op_auto_free char *path = op_format("%s%s", staged, copy->to + length);
		struct op_error *err = path ? op_make_parent(path) ?: copy_file(copy->from, path) :
					      op_error_nomem();

		if (err) {
			op_ignore_error(op_remove_tree(AT_FDCWD, staged));
			return err;
		}
	}
	if (!renameat2(AT_FDCWD, staged, AT_FDCWD, to, RENAME_EXCHANGE))
		return op_remove_tree(AT_FDCWD, staged);
	if (!access(to, F_OK))
		OP_TRY(op_remove_tree(AT_FDCWD, to));
	return rename(staged, to) ? cannot_write(to) : NULL;
}

struct op_error *op_archive_copy(const struct op_archive *archive, const char *dir)
{
	op_cleanup(op_strings_deinit) struct op_strings paths = { 0 };
	op_cleanup(op_map_deinit) struct op_map done = { 0 };

	for (uint32_t i = 0; i < archive->copies.n; i++) {
		const struct op_copy *copy = op_table_at(&archive->copies, i);
		op_auto_free char *path = op_format("%s%s", dir, copy->to);
		const char *to = path ? op_strings_add(&paths, path) : NULL;

		OP_TRY_ALLOC(to);
		op_progress(archive->result->query->notices, "copying", i, archive->copies.n);
		OP_TRY(copy->directory ? copy_session(archive, &i, to) : copy_one(&done, copy, to));
		OP_TRY(op_map_set(&done, (uintptr_t)copy->from, (void *)to));
	}
	return NULL;
}

static op_must_check struct op_error *add_function(struct op_code *code, const struct op_row *row,
						   struct op_saved *saved)
{
	op_auto_listing struct op_listing listing = { 0 };
	struct op_error *err = op_code_list(code, row, 0, &listing);

	/* Another machine's code comes from its archive, which is copied whether it can be read or not. */
	if (err && err->code == ENOTSUP && listing.bytes.origin == OP_CODE_ARCHIVE) {
		op_error_destroy(err);
		return NULL;
	}
	OP_TRY(err);
	if (listing.bytes.origin == OP_CODE_FILE)
		return NULL;
	op_vec_each(label, &listing.labels)
		OP_TRY(op_labels_add(&saved->labels, *label));
	return op_saved_add(saved, &listing.bytes);
}

static op_must_check struct op_error *save_image(const struct op_archive *archive,
						 struct op_code *code, const struct op_rows *rows,
						 const struct op_result_image *image,
						 const char *session_dir)
{
	op_cleanup(op_saved_deinit) struct op_saved saved = { 0 };
	op_auto_buffer struct op_buffer bytes = { 0 };
	op_auto_free char *path = op_saved_path(session_dir, image->ident);
	struct op_error *first_error = NULL;

	OP_TRY(path ? op_saved_load(&saved, path) : op_error_nomem());
	op_vec_each(row, rows) {
		if ((*row)->image == image)
			first_error = op_error_first(first_error, add_function(code, *row, &saved));
		if (first_error && !saved.pieces.n)
			break;
	}
	op_warn(archive->result->query->notices,
		op_error_wrap(first_error, "the code of %s is not saved", image->name));
	if (!saved.pieces.n)
		return NULL;
	OP_TRY(op_saved_encode(&saved, &bytes));
	OP_TRY(op_make_parent(path));
	/* The file reveals kernel addresses, so only its owner may read it. */
	return op_replace_file(AT_FDCWD, path, bytes.data, bytes.size, 0600);
}

struct op_error *op_archive_kernel_code(const struct op_archive *archive, const char *dir)
{
	op_auto_free char *session_dir = op_format("%s" OP_SYSTEM_SESSION_DIR, dir);
	op_auto_code struct op_code *code = NULL;
	op_auto_rows struct op_rows rows = { 0 };

	OP_TRY(session_dir ? op_code_create(archive->result, &code) : op_error_nomem());
	OP_TRY(op_rows_by_symbol(archive->result, OP_ROWS_ADDRESSES, &rows));
	op_vec_each(image, &archive->result->images) {
		enum op_image_kind kind = image->ident->kind;

		if (image->selected && !image->path_only && op_image_kind_is_kernel(kind) &&
		    kind != OP_IMAGE_KERNEL_HIDDEN)
			OP_TRY(save_image(archive, code, &rows, image, session_dir));
	}
	return NULL;
}
