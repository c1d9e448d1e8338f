// SPDX-License-Identifier: GPL-2.0-or-later
/* Unpacks the file, and tells its format by its first bytes. */
#include "daemon/import/import.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "daemon/import/formats.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/elf/decompress.h"

#define FORMATS_CURE "give a perf.data, a pprof file or folded stacks"

enum {
	SNIFFED = 512
};

static bool begins_with(const struct op_reader *file, const char *magic)
{
	return file->size >= strlen(magic) && !memcmp(file->data, magic, strlen(magic));
}

/* A protocol buffer has small numbers from its start on, and text never does. */
static bool is_text(const struct op_reader *file)
{
	for (size_t i = 0; i < op_min(file->size, (size_t)SNIFFED); i++)
		if (file->data[i] < '\t')
			return false;
	return true;
}

static op_must_check struct op_error *read_any(struct op_import_writer *w, struct op_reader file)
{
	const struct op_import_request *request = w->request;

	if (begins_with(&file, "PERFILE2"))
		return op_import_perf(w, file);
	if (begins_with(&file, "2ELIFREP") || begins_with(&file, "PERFFILE"))
		return op_error_new(
			ENOTSUP, "import what 'perf script' and a stack collapser make of it",
			"it is a perf.data of a big-endian machine, or from before Linux 3.4");
	if (begins_with(&file, "\xff\xfe") || begins_with(&file, "\xfe\xff"))
		return op_error_new(EBADMSG, "convert it with 'iconv -f UTF-16 -t UTF-8'",
				    "it is text in UTF-16");
	if (begins_with(&file, "DAE\n"))
		return op_error_new(EBADMSG,
				    "convert it with --output=FILE, or report on its session",
				    "it is one of OProfile's sample files");
	if (!is_text(&file) && !op_may_be_pprof(file))
		return op_error_new(EBADMSG, FORMATS_CURE,
				    "it is in no format that can be imported");
	if (request->separate_thread || request->search.root || request->search.n_image_paths)
		return op_error_new(
			EINVAL, "leave them out",
			"it is no perf.data, which --separate-thread, --image-path and --root are for");
	return is_text(&file) ? op_import_folded(w, file) : op_import_pprof(w, file);
}

static op_must_check struct op_error *map_and_read(struct op_import_writer *w, int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (!size)
		return op_error_new(EBADMSG, FORMATS_CURE, "it is empty");

	void *data = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		return op_error_os(errno, NULL, "it cannot be read");

	struct op_error *err = read_any(w, op_reader_of(data, (size_t)size));

	munmap(data, (size_t)size);
	return err;
}

static op_must_check struct op_error *unpack_and_read(struct op_import_writer *w)
{
	int fd = w->request->fd;
	op_auto_close int unpacked = -1;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return op_error_os(errno, NULL, "it cannot be read");
	w->written_at =
		op_import_time((uint64_t)st.st_mtim.tv_sec * OP_NS_PER_S + (uint64_t)st.st_mtim.tv_nsec) ?:
			op_clock_ns(CLOCK_REALTIME);
	if (!op_is_compressed(fd))
		return map_and_read(w, fd);

	struct op_error *err = op_decompress(fd, (struct op_span){ .size = (uint64_t)st.st_size },
					     OP_IMPORT_UNPACKED_MAX, &unpacked);

	if (err && err->code == EBADMSG)
		return op_error_first(
			op_import_damaged("its compressed data is cut short or damaged"), err);
	return err ?: map_and_read(w, unpacked);
}

struct op_error *op_import(const struct op_import_request *request,
			   struct op_import_outcome *outcome)
{
	op_cleanup(op_import_writer_deinit) struct op_import_writer w = {
		.request = request, .origin = OP_ORIGIN_UNKNOWN
	};

	/* perf's own command line is left out, since its arguments may hold secrets. */
	w.origin.command = op_basename(request->path);
	OP_TRY(op_error_wrap(unpack_and_read(&w), "cannot import %s", request->path));
	*outcome = (struct op_import_outcome){ .format = w.origin.source,
					       .totals = op_store_totals(w.store) };
	return NULL;
}
