// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/tarball.h"

#include "libop/base/file.h"
#include "libop/base/program.h"
#include "libop/base/text.h"
#include "libop/settings/paths.h"
#include "libop/query/selection.h"
#include "utils/common/output.h"

#define COMPLAINTS_MAX (1 << 20)

static char *scratch;
static pid_t scratch_owner;

static void remove_scratch(void)
{
	if (getpid() == scratch_owner)
		op_ignore_error(op_remove_tree(AT_FDCWD, scratch));
	free(op_take(scratch));
}

/* No handler sees SIGKILL, but a process that waits for the end of a pipe sees any death. */
static op_must_check struct op_error *start_sweeper(void)
{
	int ends[2];
	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	char byte;

	if (pid < 0)
		return op_error_os(errno, NULL, "cannot start a process");
	if (pid) {
		close(ends[0]);
		return NULL;
	}
	setsid();
	dup2(ends[0], STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) == 0)
		op_ignore_error(op_remove_tree(AT_FDCWD, scratch));
	_exit(0);
}

struct op_error *op_scratch_dir(char **out)
{
	static const char cure[] = "set TMPDIR to a directory with room for the archive";

	if (!scratch) {
		const char *tmp = getenv("TMPDIR");
		op_auto_free char *path =
			op_format("%s/oprof-XXXXXX", tmp && *tmp ? tmp : "/var/tmp");

		OP_TRY_ALLOC(path);
		if (!mkdtemp(path))
			return op_error_os(errno, cure, "cannot make %s", path);
		scratch = op_take(path);
		scratch_owner = getpid();
		OP_TRY_ALLOC(!atexit(remove_scratch));
		OP_TRY(start_sweeper());
	}
	*out = op_format("%s/XXXXXX", scratch);
	OP_TRY_ALLOC(*out);
	return mkdtemp(*out) ? NULL : op_error_os(errno, cure, "cannot make %s", *out);
}

/* tar gets the file as a descriptor, since it would take a name with a colon for another host's. */
static op_must_check struct op_error *run_tar(const char *how, const char *option, const char *dir,
					      int file, const char *cure)
{
	bool packs = !strcmp(how, "--create"), succeeded = false;
	const char *argv[] = { "tar",
			       how,
			       option,
			       "--no-same-owner",
			       "--file=/dev/fd/3",
			       "-C",
			       dir,
			       packs ? "." : NULL,
			       NULL };
	op_auto_buffer struct op_buffer said = { 0 };

	OP_TRY(op_run_program(&(struct op_program){ .argv = (char *const *)argv,
						    .environment = environ,
						    .captured = STDERR_FILENO,
						    .most = COMPLAINTS_MAX,
						    .passed = file,
						    .cure = "install tar" },
			      &said, &succeeded));

	const char *why = op_buffer_text(&said) + strspn(op_buffer_text(&said), "\n");

	if (succeeded)
		return NULL;
	return op_error_new(EIO, strstr(why, strerror(ENOSPC)) ? "make room, also in TMPDIR" : cure,
			    "%.*s", (int)strcspn(why, "\n"), *why ? why : "tar failed");
}

struct op_error *op_tarball_pack(const char *dir, const char *path)
{
	const char *compression = op_ends_with(path, ".tar") ? "--no-auto-compress" :
				  op_ends_with(path, ".xz")  ? "--xz" :
				  op_ends_with(path, ".zst") ? "--zstd" :
							       "--gzip";
	struct op_output output;

	OP_TRY(op_output_open(&output, path));
	return op_output_finish(
		&output, op_error_wrap(run_tar("--create", compression, dir, fileno(output.file),
					       "for .tar.xz or .tar.zst, install xz or zstd"),
				       "cannot write %s", path));
}

static op_must_check struct op_error *unpack(int file, char **dir)
{
	static const char cure[] = "name a directory, or a whole file, that oparchive made";

	OP_TRY(op_scratch_dir(dir));
	OP_TRY(run_tar("--extract", "--no-same-permissions", *dir, file, cure));

	op_auto_free char *sessions = op_format("%s" OP_SYSTEM_SESSION_DIR, *dir);

	OP_TRY_ALLOC(sessions);
	return access(sessions, F_OK) ? op_error_new(EBADMSG, cure, "it holds no session") : NULL;
}

struct op_error *op_tarballs_unpack(struct op_words *spec)
{
	const char *tag = op_tag_prefix(OP_TAG_ARCHIVE);

	op_vec_each(word, spec) {
		const char *path = op_starts_with(*word, tag) ? *word + strlen(tag) : "";
		op_auto_free char *dir = NULL;
		struct stat st;

		if (stat(path, &st) < 0 || !S_ISREG(st.st_mode))
			continue;

		op_auto_close int file = open(path, O_RDONLY | O_CLOEXEC);

		if (file < 0)
			return op_error_os(errno, NULL, "cannot read the archive %s", path);
		OP_TRY(op_error_wrap(unpack(file, &dir), "cannot read the archive %s", path));
		free(*word);
		*word = op_format("%s%s", tag, dir);
		OP_TRY_ALLOC(*word);
	}
	return NULL;
}
