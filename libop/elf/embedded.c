// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/embedded.h"

#include <sys/sendfile.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define ALIGNMENT 4096

bool op_loads_overlap(const struct op_load *loads, size_t n, struct op_span span)
{
	for (size_t i = 0; i < n; i++)
		if (span.offset - loads[i].offset < loads[i].size ||
		    (loads[i].size && loads[i].offset - span.offset < span.size))
			return true;
	return false;
}

uint64_t op_embedded_find(int fd, struct op_span code)
{
	for (uint64_t base = code.offset;
	     base >= ALIGNMENT && code.offset - base <= OP_EMBEDDED_REACH; base -= ALIGNMENT) {
		op_cleanup(op_elf_deinit) struct op_elf elf;

		/* An ELF file nearer to the code may be mere data within the one that owns it. */
		if (op_elf_init_at(&elf, fd, base) &&
		    op_loads_overlap(elf.loads, elf.n_loads, code))
			return base;
	}
	return 0;
}

uint64_t op_embedded_size(struct op_elf *elf)
{
	uint64_t end = op_max(elf->base, elf->shdrs.offset + elf->shdrs.size);

	op_ignore_error(op_elf_read_sections(elf));
	op_vec_each(p, &elf->segments)
		end = op_max(end, p->load.offset + p->load.size);
	op_vec_each(s, &elf->sections)
		if (s->type != SHT_NOBITS)
			end = op_max(end, s->span.offset + s->span.size);
	return op_min(end, op_max(elf->size, elf->base)) - elf->base;
}

static int copy_out(int outer, uint64_t base, struct stat *st)
{
	op_cleanup(op_elf_deinit) struct op_elf elf;
	uint64_t size = op_elf_init_at(&elf, outer, base) ? op_embedded_size(&elf) : 0;
	off_t at = (off_t)base;

	if (!size || size > OP_EMBEDDED_MAX) {
		errno = size ? EFBIG : ENOENT;
		return -1;
	}

	op_auto_close int copy = op_memory_file(NULL, 0);

	st->st_size = (off_t)size;
	return copy >= 0 && sendfile(copy, outer, &at, size) == st->st_size &&
			       !lseek(copy, 0, SEEK_SET) ?
		       op_take_fd(copy) :
		       -1;
}

int op_open_binary(const char *path, struct stat *st)
{
	const char *mark = strrchr(path, OP_EMBEDDED_MARK[0]);
	int fd = op_open_regular(AT_FDCWD, path, 0, st);
	uint64_t base;

	if (fd >= 0 || errno != ENOENT || !mark || !op_starts_with(mark, OP_EMBEDDED_MARK))
		return fd;
	if (!op_parse_u64(mark + strlen(OP_EMBEDDED_MARK), 16, &base)) {
		errno = ENOENT;
		return -1;
	}

	op_auto_free char *outer_path = strndup(path, (size_t)(mark - path));
	op_auto_close int outer = outer_path ? op_open_regular(AT_FDCWD, outer_path, 0, st) : -1;

	return outer < 0 ? -1 : copy_out(outer, base, st);
}
