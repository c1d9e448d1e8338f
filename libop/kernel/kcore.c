// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/kcore.h"

#include <inttypes.h>

#include "libop/base/file.h"

#define FILE_CURE "name the kernel's file with --vmlinux and the modules' folder with --image-path"

struct op_error *op_kcore_open(struct op_elf *kcore, const char *path)
{
	int fd = op_open_regular(AT_FDCWD, path, 0, NULL);

	if (fd < 0 && errno == ENOENT)
		return op_error_new(ENOENT, FILE_CURE, "this kernel has no %s", path);
	if (fd < 0)
		return op_error_os(errno,
				   geteuid() ? "run as root, or " FILE_CURE :
					       "in a container or under lockdown, " FILE_CURE,
				   "cannot open %s", path);
	if (!op_elf_init(kcore, fd) || kcore->type != ET_CORE) {
		op_elf_close(kcore);
		return op_error_new(EBADMSG, FILE_CURE, "%s is no core file", path);
	}
	return NULL;
}

struct op_error *op_kcore_read(const struct op_elf *kcore, uint64_t address, void *to, size_t size)
{
	struct op_span span = op_elf_span_at(kcore, address);

	if (span.size && size <= span.size && op_read_at(kcore->fd, span.offset, to, size))
		return NULL;
	return op_error_new(EFAULT, FILE_CURE, "the kernel does not show its memory at %" PRIx64,
			    address);
}
