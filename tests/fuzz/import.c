// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The importers of perf.data, pprof files and folded stacks, which the first bytes choose among.
 * Whatever is imported must read back whole, with no warning.
 */
#include "daemon/import/import.h"
#include "libop/base/file.h"
#include "libop/elf/elf.h"
#include "libop/store/read.h"

static char scratch[] = "/tmp/oprof-fuzz-XXXXXX";
static int dir = -1;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void remove_scratch(void)
{
	op_ignore_error(op_remove_tree(AT_FDCWD, scratch));
}

static void fail(void *data, const struct op_error *error)
{
	fprintf(stderr, "%s\n", error->message);
	abort();
}

static void read_back(void)
{
	const struct op_load_request request = { .stacks = true,
						 .times = true,
						 .notices = &(struct op_notices){ .warn = fail } };
	op_cleanup(op_profile_deinit) struct op_profile profile;

	op_profile_init(&profile);

	struct op_error *err =
		op_store_reader.load(op_short_path("%s/session", scratch), &request, &profile);

	if (err)
		fail(NULL, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (dir < 0) {
		dir = mkdtemp(scratch) ? open(scratch, O_RDONLY | O_CLOEXEC) : -1;
		atexit(remove_scratch);
	}

	op_auto_close int fd = op_memory_file(data, size);
	const struct op_store_location place = { .samples = dir,
						 .session = "session",
						 .shown = "",
						 .dir_mode = 0700,
						 .file_mode = 0600,
						 .group = (gid_t)-1 };
	bool is_perf = size && *data == 'P';
	struct op_import_outcome outcome;

	/* With an empty root, the paths that the fuzzer makes up lead to no file. */
	if (!op_failed(op_import(
		    &(struct op_import_request){
			    .path = "",
			    .fd = fd,
			    .place = &place,
			    .separate_thread = is_perf && size % 16,
			    .search = { .root = is_perf ? scratch : NULL, .offline = true } },
		    &outcome)))
		read_back();
	op_ignore_error(op_remove_tree(dir, "session"));
	return 0;
}
