// SPDX-License-Identifier: GPL-2.0-or-later
/* Imports a profile under a hidden name, and makes it the current session once it is whole. */
#include "daemon/import/import.h"
#include "daemon/process.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/session_dir.h"
#include "libop/query/query.h"
#include "utils/common/cli.h"
#include "utils/opimport/opimport.h"

#define UNFINISHED ".import"

static op_must_check struct op_error *open_input(const char *path, int *fd)
{
	*fd = op_open_regular(AT_FDCWD, path, 0, NULL);
	if (*fd >= 0)
		return NULL;
	if (errno == EINVAL)
		return op_error_new(EINVAL, "save the profile in a file first",
				    "%s is not a regular file", path);
	return op_error_os(
		errno,
		errno == EISDIR ?
			"name a file; perf writes one unless it is given --threads or --kcore" :
		errno == EACCES ? "perf's files are private, so import as its owner" :
				  "name a perf.data, a pprof file or folded stacks",
		"cannot read %s", path);
}

static op_must_check struct op_error *make_current(const struct op_session *session)
{
	OP_TRY(op_session_rotate(session));
	if (renameat(session->samples, UNFINISHED, session->samples, session->name) < 0 ||
	    fsync(session->samples) < 0)
		return op_error_write("cannot write to %s", session->path);
	return NULL;
}

static op_must_check struct op_error *import_into(const struct op_session *session,
						  struct op_import_request *request)
{
	op_auto_buffer struct op_buffer said = { 0 };
	const struct op_store_location place = { .samples = session->samples,
						 .session = UNFINISHED,
						 .shown = session->path,
						 .dir_mode = session->dir_mode,
						 .file_mode = session->file_mode,
						 .group = session->group,
						 .durable = true };
	bool had_one = !faccessat(session->samples, session->name, F_OK, 0);
	struct op_import_outcome outcome;

	request->place = &place;
	OP_TRY(op_remove_tree(session->samples, UNFINISHED));

	struct op_error *err = op_import(request, &outcome) ?: make_current(session);

	if (err)
		return op_error_first(err, op_remove_tree(session->samples, UNFINISHED));
	op_put_format(&said, "opimport: read as %s, into ", outcome.format);
	op_put_between(&said, "", session->path,
		       had_one ? "; the session that was there is now session:previous\n" : "\n");
	fputs(op_buffer_text(&said), stderr);
	return NULL;
}

struct op_error *op_import_session(const struct op_import_args *args)
{
	op_cleanup(op_session_close) struct op_session session = OP_SESSION_INIT;
	op_cleanup(op_words_deinit) struct op_words paths = { 0 };
	op_auto_free char *cache = getenv("HOME") ? op_format("%s/.debug", getenv("HOME")) : NULL;
	op_auto_close int fd = -1;

	OP_TRY(open_input(args->input, &fd));
	if (args->image_path)
		OP_TRY(op_words_split(&paths, args->image_path));
	op_vec_each(path, &paths)
		if (access(*path, R_OK | X_OK) < 0)
			return op_error_os(errno, NULL, "cannot search --image-path %s", *path);
	if (args->root && access(args->root, X_OK) < 0)
		return op_error_os(errno, NULL, "cannot search --root %s", args->root);
	/* Each binary stays open. */
	op_raise_limits();
	OP_TRY(op_session_open(&session, args->session_dir, false));
	OP_TRY(op_session_lock(&session, &op_cli_notices));
	return import_into(&session,
			   &(struct op_import_request){
				   .path = args->input,
				   .fd = fd,
				   .separate_thread = args->separate_thread,
				   .search = { .root = args->root,
					       .image_paths = (const char *const *)paths.v,
					       .n_image_paths = paths.n,
					       .notices = &op_cli_notices },
				   .cache = cache });
}
