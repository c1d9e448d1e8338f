// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/open_mapping.h"

#include <inttypes.h>
#include <link.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "libop/arch/vdso.h"
#include "libop/base/file.h"
#include "libop/base/pread.h"
#include "libop/image/overlay.h"

enum {
	DESCRIPTORS_MAX = 1024,
};

struct attempt {
	const struct op_map_desc *map;
	struct op_opened_file *file;
	const struct op_stamp *known; /* of the file when it was open before, or NULL */
	bool by_number; /* the candidates are many, so even on an overlay the inode must match */
	int code; /* the most informative errno so far */
};

int op_open_root(uint32_t tid)
{
	return open(op_short_path("/proc/%u/root", tid), O_PATH | O_CLOEXEC);
}

static bool is_mapped_file(const struct attempt *attempt, int fd, bool proc_link)
{
	const struct op_map_desc *map = attempt->map;
	const struct op_opened_file *file = attempt->file;
	long generation = 0;

	if (file->on_overlay)
		return attempt->known ? file->stamp.size == attempt->known->size :
					op_overlay_is_mapped(map, fd, &file->stamp, proc_link);
	if (file->virtual_device)
		return (uint32_t)file->stamp.inode == (uint32_t)map->inode;
	if (file->stamp.device != makedev(map->major, map->minor) ||
	    file->stamp.inode != map->inode)
		return false;
	/*
	 * Inode numbers are reused at once, so compare the generation too. File systems without a
	 * block device have no FS_IOC_GETVERSION.
	 */
	return !map->generation || !map->major || file->copied ||
	       ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       (uint32_t)generation == (uint32_t)map->generation;
}

bool op_thread_is_alive(uint32_t tid)
{
	op_auto_close int root = op_open_root(tid);

	return root >= 0;
}

static int try_path(struct attempt *attempt, int root, const char *path, bool proc_link)
{
	const struct op_map_desc *map = attempt->map;
	struct op_open_request request = {
		.root = root,
		.path = path,
		.proc_link = proc_link,
		.inode = (uint32_t)map->inode,
		.any_overlay_inode = !attempt->by_number,
		.mount = makedev(map->major, map->minor),
	};
	op_auto_close int fd = op_safe_open(&request, attempt->file);
	int code = fd < 0 ? errno : ESTALE;

	if (fd >= 0 && is_mapped_file(attempt, fd, proc_link))
		return op_take_fd(fd);
	if (attempt->code == ENOENT && (!proc_link || code == ENOEXEC || code == ETIMEDOUT))
		attempt->code = code;
	return -1;
}

static int try_root(struct attempt *attempt, uint32_t tid)
{
	op_auto_close int root = tid ? op_open_root(tid) : -1;

	return root < 0 ? -1 : try_path(attempt, root, attempt->map->path, false);
}

/* A program can run code from a file that has no name, so try the process's open descriptors. */
static int try_descriptors(struct attempt *attempt)
{
	const char *fds = op_short_path("/proc/%u/fd", attempt->map->tid);
	op_auto_closedir DIR *dir = op_open_dir(AT_FDCWD, fds, 0);
	int fd = -1, n = 0;

	attempt->by_number = true;
	for (const struct dirent *entry;
	     dir && fd < 0 && n++ < DESCRIPTORS_MAX && (entry = op_next_entry(dir));)
		fd = try_path(attempt, AT_FDCWD, op_short_path("%s/%s", fds, entry->d_name), true);
	return fd;
}

bool op_mapping_is_current(const struct op_map_desc *map, const struct op_stamp *stamp)
{
	op_auto_close int root = op_open_root(map->tid);
	struct op_open_request request = { .root = root < 0 ? AT_FDCWD : root,
					   .path = map->path,
					   .handle_only = true,
					   .inode = (uint32_t)map->inode,
					   .mount = makedev(map->major, map->minor) };
	struct op_opened_file file;
	op_auto_close int handle = op_safe_open(&request, &file);

	return handle < 0 ||
	       (op_same_contents(&file.stamp, stamp) && file.stamp.ctime == stamp->ctime);
}

static int try_all(struct attempt attempt, const uint32_t *others, size_t n_others)
{
	const struct op_map_desc *map = attempt.map;
	/* map_files needs CAP_SYS_ADMIN. Use the thread's ID, since the leader may have exited. */
	const char *link = op_short_path("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->tid,
					 map->start, map->start + map->size);
	int fd = try_path(&attempt, AT_FDCWD, link, true);

	if (fd < 0)
		fd = try_root(&attempt, map->tid);
	if (fd < 0 && map->tgid != map->tid)
		fd = try_root(&attempt, map->tgid);
	/* For a process in a chroot, /proc gives paths from our root. */
	if (fd < 0)
		fd = try_path(&attempt, AT_FDCWD, map->path, false);
	if (fd < 0)
		fd = try_path(&attempt, AT_FDCWD, op_short_path("/proc/%u/exe", map->tid), true);
	for (size_t i = 0; fd < 0 && i < n_others; i++)
		fd = try_root(&attempt, others[i]);
	if (fd < 0)
		fd = try_descriptors(&attempt);
	errno = attempt.code;
	return fd;
}

int op_open_mapping(const struct op_map_desc *map, const uint32_t *others, size_t n_others,
		    struct op_opened_file *file)
{
	return try_all((struct attempt){ .map = map, .file = file, .code = ENOENT }, others,
		       n_others);
}

int op_reopen_mapping(const struct op_map_desc *map, const struct op_stamp *known,
		      struct op_opened_file *file)
{
	return try_all((struct attempt){ .map = map, .file = file, .known = known, .code = ENOENT },
		       NULL, 0);
}

static int own_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;
	return op_memory_file(header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)));
}

int op_open_vdso(const struct op_map_desc *map, unsigned int word_size)
{
	int fd = word_size == sizeof(long) ? own_vdso() : op_arch_compat_vdso();

	if (fd >= 0 || map->size > OP_VDSO_MAX || map->size < SELFMAG)
		return fd;

	/* The last resort is the thread's own copy, which takes the permission to ptrace it. */
	op_auto_close int mem = open(op_short_path("/proc/%u/mem", map->tid), O_RDONLY | O_CLOEXEC);
	op_auto_free char *bytes = malloc(map->size);

	if (!bytes || !op_read_at(mem, map->start, bytes, map->size) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return -1;
	return op_memory_file(bytes, map->size);
}
