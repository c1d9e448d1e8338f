// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/safe_open.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/thread.h"
#include "libop/elf/elf.h"

#define LUSTRE_MAGIC 0x0bd00bd0
#define GPFS_MAGIC 0x47504653
#define BCACHEFS_MAGIC 0xca451a4e

enum {
	STALL_SECONDS = 2, /* how long a worker may go without progress */
	COPY_SECONDS_MAX = 10,
	/* Device numbers are reused, so what is known about a mount expires. */
	LOCAL_TTL_SECONDS = 30,
	HUNG_TTL_SECONDS = 60,

	WORKERS_MAX = 16, /* including those that hang */
	MOUNTS_CACHED = 64,
	COPY_MAX = 256 << 20,
};

enum mount_state {
	MOUNT_UNKNOWN, /* not examined yet, or remote */
	MOUNT_LOCAL,
	MOUNT_VIRTUAL_DEVICE, /* see op_opened_file.virtual_device */
	MOUNT_OVERLAY,
	MOUNT_HUNG /* a request has timed out */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cached_mount {
	uint64_t key, expires;
	enum mount_state state;
} mount_cache[MOUNTS_CACHED];
static atomic_int workers;

static void cache_mount(uint64_t key, enum mount_state state, uint64_t seconds)
{
	struct cached_mount *oldest = mount_cache;

	pthread_mutex_lock(&lock);
	for (struct cached_mount *m = mount_cache; m < mount_cache + MOUNTS_CACHED; m++)
		if (m->expires < oldest->expires)
			oldest = m;
	*oldest = (struct cached_mount){
		.key = key,
		.expires = op_clock_ns(CLOCK_MONOTONIC) + seconds * OP_NS_PER_S,
		.state = state,
	};
	pthread_mutex_unlock(&lock);
}

/* Hung mounts have the caller's keys and the others have ours, so the two are looked up apart. */
static enum mount_state cached_state(uint64_t key, bool hung)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	enum mount_state state = MOUNT_UNKNOWN;

	pthread_mutex_lock(&lock);
	for (const struct cached_mount *m = mount_cache; m < mount_cache + MOUNTS_CACHED; m++)
		if (m->key == key && m->expires > now && (m->state == MOUNT_HUNG) == hung)
			state = m->state;
	pthread_mutex_unlock(&lock);
	return state;
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * OP_NS_PER_S + time.tv_nsec;
}

static bool stat_fd(int fd, int sync, struct statx *st, struct op_stamp *stamp)
{
	if (statx(fd, "", AT_EMPTY_PATH | sync, STATX_BASIC_STATS | STATX_MNT_ID, st) < 0)
		return false;
	*stamp = (struct op_stamp){
		.device = makedev(st->stx_dev_major, st->stx_dev_minor),
		.inode = st->stx_ino,
		.size = st->stx_size,
		.mtime = nanoseconds(st->stx_mtime),
		.ctime = nanoseconds(st->stx_ctime),
		.links = st->stx_nlink,
	};
	return true;
}

bool op_stamp_of(int fd, struct op_stamp *stamp)
{
	struct statx st;

	return stat_fd(fd, AT_STATX_DONT_SYNC, &st, stamp);
}

static int fail(int code)
{
	errno = code;
	return -1;
}

/* Opens the path with O_PATH. With @cached, fails with EAGAIN where the lookup could block. */
static int open_handle(const struct op_open_request *request, bool cached)
{
	int flags = O_PATH | O_CLOEXEC | (request->no_follow ? O_NOFOLLOW : 0);
	struct open_how how = {
		.flags = (uint64_t)flags,
		.resolve = (request->root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT) |
			   (cached ? RESOLVE_CACHED : 0),
	};

	if (request->proc_link)
		return open(request->path, flags);

	int fd = (int)syscall(SYS_openat2, request->root, request->path, &how, sizeof(how));

	/* RESOLVE_CACHED needs Linux 5.12, and seccomp may refuse openat2(). Then fall back. */
	if (fd >= 0 || (errno != ENOSYS && errno != EINVAL && errno != EPERM && errno != EAGAIN))
		return fd;
	if (cached)
		return fail(EAGAIN);
	return openat(request->root,
		      request->path + (request->root == AT_FDCWD ? 0 : strspn(request->path, "/")),
		      flags);
}

static bool has_inode(const struct op_open_request *request, const struct op_opened_file *file)
{
	return !request->inode || request->inode == (uint32_t)file->stamp.inode;
}

/* Checks the file's type and inode number, or sets errno. *@key receives a key for its mount. */
static bool validate(const struct op_open_request *request, int handle, int sync,
		     struct op_opened_file *file, uint64_t *key)
{
	struct statx st;

	if (!stat_fd(handle, sync, &st, &file->stamp))
		return false;
	file->uid = st.stx_uid;
	*key = file->stamp.device ^ st.stx_mnt_id << 44;
	if ((!request->handle_only && !S_ISREG(st.stx_mode)) ||
	    (!request->any_overlay_inode && !has_inode(request, file))) {
		errno = request->inode ? ESTALE : EINVAL;
		return false;
	}
	return true;
}

/* Notes in @file what kind of mount it is on. Returns false if that leaves it the wrong inode. */
static bool accept_mount(const struct op_open_request *request, enum mount_state state,
			 struct op_opened_file *file)
{
	file->virtual_device = state == MOUNT_VIRTUAL_DEVICE;
	file->on_overlay = state == MOUNT_OVERLAY;
	return file->on_overlay || has_inode(request, file);
}

static int reopen(int handle)
{
	return open(op_short_path("/proc/self/fd/%d", handle), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* virtiofs has FUSE's magic number, but the hypervisor serves it, so it counts as local. */
static bool is_virtiofs(uint64_t device)
{
	op_auto_fclose FILE *mounts = fopen("/proc/self/mountinfo", "re");
	op_auto_free char *line = NULL;
	size_t cap = 0;
	char numbers[32];

	snprintf(numbers, sizeof(numbers), " %u:%u /", major(device), minor(device));
	while (mounts && getline(&line, &cap, mounts) > 0)
		if (strstr(line, numbers) && strstr(line, " - virtiofs "))
			return true;
	return false;
}

static enum mount_state classify_mount(int handle, uint64_t device)
{
	struct statfs fs;

	if (fstatfs(handle, &fs) < 0)
		return MOUNT_UNKNOWN;
	switch ((uint32_t)fs.f_type) {
	case FUSE_SUPER_MAGIC:
		return is_virtiofs(device) ? MOUNT_LOCAL : MOUNT_UNKNOWN;
	case NFS_SUPER_MAGIC:
	case CIFS_SUPER_MAGIC:
	case SMB2_SUPER_MAGIC:
	case V9FS_MAGIC:
	case CEPH_SUPER_MAGIC:
	case AFS_FS_MAGIC:
	case AFS_SUPER_MAGIC:
	case CODA_SUPER_MAGIC:
	case LUSTRE_MAGIC:
	case GPFS_MAGIC:
		return MOUNT_UNKNOWN;
	case OVERLAYFS_SUPER_MAGIC:
		return MOUNT_OVERLAY;
	case BTRFS_SUPER_MAGIC:
	case BCACHEFS_MAGIC:
		return MOUNT_VIRTUAL_DEVICE;
	default:
		return MOUNT_LOCAL;
	}
}

/* Shared by the worker and the thread that waits for it; the last reference frees it. */
struct job {
	struct op_open_request request;
	struct op_opened_file file;
	struct op_span pieces[OP_MEMORY_PIECES_MAX]; /* if there are any, only they are wanted */
	size_t n_pieces;
	int fd, code;
	atomic_int references;
	atomic_uint progress;
	char path[];
};

static void job_put(struct job *job)
{
	if (atomic_fetch_sub(&job->references, 1) > 1)
		return;
	op_closep(&job->fd);
	op_closep(&job->request.root);
	free(job);
}

/* Advances @at past DWARF sections. Recording needs only .debug_frame, if there is a build ID. */
static uint64_t skip_dwarf(const struct op_elf *elf, uint64_t at)
{
	op_vec_each(s, &elf->sections)
		if (elf->id_size && s->type == SHT_PROGBITS && at - s->span.offset < s->span.size &&
		    op_starts_with(s->name, ".debug_") && strcmp(s->name, ".debug_frame") != 0)
			at = s->span.offset + s->span.size;
	return at;
}

/* Copies an ELF file into a memory file, with holes in place of what skip_dwarf() skips. */
static int copy_to_memory(struct job *job, int from)
{
	op_auto_close int to = op_memory_file(NULL, 0);
	op_cleanup(op_elf_deinit) struct op_elf elf;
	uint64_t size = job->file.stamp.size, copied = 0;
	char bytes[OP_WINDOW_SIZE];

	if (!op_elf_init(&elf, from))
		return fail(ENOEXEC);
	op_ignore_error(op_elf_read_sections(&elf));
	if (to < 0 || ftruncate(to, (off_t)size) < 0)
		return -1;
	for (uint64_t at = 0; (at = skip_dwarf(&elf, at)) < size && job->references > 1;) {
		size_t piece = op_min(sizeof(bytes), size - at);

		copied += piece;
		if (copied > COPY_MAX)
			return fail(EFBIG);
		if (!op_read_at(from, at, bytes, piece) ||
		    pwrite(to, bytes, piece, (off_t)at) != (ssize_t)piece)
			return fail(EIO);
		at += piece;
		job->progress++;
	}
	job->file.copied = true;
	return op_take_fd(to);
}

static int open_blocking(struct job *job)
{
	op_auto_close int handle = open_handle(&job->request, false);
	uint64_t key;

	if (handle < 0 || !validate(&job->request, handle, AT_STATX_SYNC_AS_STAT, &job->file, &key))
		return -1;
	if (job->request.handle_only)
		return op_take_fd(handle);

	enum mount_state state = cached_state(key, false);

	if (state == MOUNT_UNKNOWN) {
		state = classify_mount(handle, job->file.stamp.device);
		if (state != MOUNT_UNKNOWN)
			cache_mount(key, state, LOCAL_TTL_SECONDS);
	}
	if (!accept_mount(&job->request, state, &job->file))
		return fail(ESTALE);
	if (state != MOUNT_UNKNOWN)
		return reopen(handle);
	if (job->request.local_only)
		return fail(EREMOTE);

	op_auto_close int remote = reopen(handle);

	return remote < 0 ? -1 : copy_to_memory(job, remote);
}

static int copy_pieces(const struct job *job)
{
	op_auto_close int from = open(job->path, O_RDONLY | O_CLOEXEC);
	op_auto_close int to = from < 0 ? -1 : op_memory_file(NULL, 0);
	char bytes[OP_MEMORY_PIECE_MAX];

	for (size_t i = 0; to >= 0 && i < job->n_pieces; i++)
		if (!op_read_at(from, job->pieces[i].offset, bytes, job->pieces[i].size) ||
		    !op_write_all(to, bytes, job->pieces[i].size))
			return fail(EIO);
	return op_take_fd(to);
}

static void *work(void *data)
{
	struct job *job = data;

	job->fd = job->n_pieces ? copy_pieces(job) : open_blocking(job);
	job->code = errno;
	job_put(job);
	workers--;
	return NULL;
}

/* Joins the worker, waiting while its copy makes progress. On a time-out, detaches it. */
static bool join_worker(pthread_t thread, const struct job *job)
{
	for (int waited = 0; waited < COPY_SECONDS_MAX; waited += STALL_SECONDS) {
		unsigned int progress = job->progress;
		struct timespec limit;

		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec += STALL_SECONDS;
		if (!pthread_timedjoin_np(thread, NULL, &limit))
			return true;
		if (job->progress == progress)
			break;
	}
	pthread_detach(thread);
	return false;
}

static int run_job(const struct op_open_request *request, const struct op_span *pieces,
		   size_t n_pieces, struct op_opened_file *file)
{
	size_t size = strlen(request->path) + 1;
	pthread_t thread;

	if (workers >= WORKERS_MAX || cached_state(request->mount, true))
		return fail(ETIMEDOUT);

	struct job *job = calloc(1, sizeof(*job) + size);
	int fd = -1, code = ETIMEDOUT;

	if (!job)
		return -1;
	job->request = *request;
	job->request.path = memcpy(job->path, request->path, size);
	if (request->root != AT_FDCWD)
		job->request.root = fcntl(request->root, F_DUPFD_CLOEXEC, 0);
	for (; job->n_pieces < n_pieces; job->n_pieces++)
		job->pieces[job->n_pieces] = pieces[job->n_pieces];
	job->fd = -1;
	job->references = 2;
	workers++;
	if (!op_thread_start(&thread, work, job)) {
		code = errno;
		job->references--;
		workers--;
	} else if (join_worker(thread, job)) {
		fd = op_take_fd(job->fd);
		code = job->code;
		*file = job->file;
	} else {
		cache_mount(request->mount, MOUNT_HUNG, HUNG_TTL_SECONDS);
	}
	job_put(job);
	errno = code;
	return fd;
}

static int open_in_worker(const struct op_open_request *request, struct op_opened_file *file)
{
	return run_job(request, NULL, 0, file);
}

int op_safe_copy_memory(uint32_t tid, const struct op_span *pieces, size_t n)
{
	struct op_open_request request = { .root = AT_FDCWD,
					   .path = op_short_path("/proc/%u/mem", tid) };
	struct op_opened_file file;
	struct stat st;

	if (stat(request.path, &st) < 0)
		return -1;
	/* After a time-out, only the processes of the same user are refused. */
	request.mount = ~(uint64_t)st.st_uid;
	return run_job(&request, pieces, n, &file);
}

int op_safe_open(const struct op_open_request *request, struct op_opened_file *file)
{
	op_auto_close int handle = open_handle(request, true);
	uint64_t key;

	*file = (struct op_opened_file){ 0 };
	if (handle < 0)
		return errno == EAGAIN ? open_in_worker(request, file) : -1;
	if (!validate(request, handle, AT_STATX_DONT_SYNC, file, &key))
		return -1;
	if (request->handle_only)
		return op_take_fd(handle);

	enum mount_state state = cached_state(key, false);

	if (state == MOUNT_UNKNOWN)
		return open_in_worker(request, file);
	return accept_mount(request, state, file) ? reopen(handle) : fail(ESTALE);
}
