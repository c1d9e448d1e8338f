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
	/* Seconds. Device numbers are used again, so what is known of one expires. */
	PATIENCE = 2,
	COPY_TIME_MAX = 10,
	LOCAL_FOR = 30,
	SHUNNED_FOR = 60,

	STUCK_MAX = 16,
	VERDICTS = 64,
	COPY_MAX = 256 << 20,
};

enum verdict {
	UNKNOWN,
	LOCAL,
	LOCAL_OWN_NUMBERS,
	SHUNNED
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct memo {
	uint64_t key, until;
	enum verdict verdict;
} memos[VERDICTS];
static atomic_int workers;

static void remember(uint64_t key, enum verdict verdict, uint64_t seconds)
{
	struct memo *oldest = memos;

	pthread_mutex_lock(&lock);
	for (struct memo *m = memos; m < memos + VERDICTS; m++)
		if (m->until < oldest->until)
			oldest = m;
	*oldest =
		(struct memo){ key, op_clock_ns(CLOCK_MONOTONIC) + seconds * OP_NS_PER_S, verdict };
	pthread_mutex_unlock(&lock);
}

static enum verdict recall(uint64_t key, bool shunned)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	enum verdict verdict = UNKNOWN;

	pthread_mutex_lock(&lock);
	for (const struct memo *m = memos; m < memos + VERDICTS; m++)
		if (m->key == key && m->until > now && (m->verdict == SHUNNED) == shunned)
			verdict = m->verdict;
	pthread_mutex_unlock(&lock);
	return verdict;
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * OP_NS_PER_S + time.tv_nsec;
}

static bool examine(int fd, int sync, struct statx *st, struct op_stamp *stamp)
{
	if (statx(fd, "", AT_EMPTY_PATH | sync, STATX_BASIC_STATS | STATX_MNT_ID, st) < 0)
		return false;
	*stamp = (struct op_stamp){ makedev(st->stx_dev_major, st->stx_dev_minor), st->stx_ino,
				    st->stx_size, nanoseconds(st->stx_mtime),
				    nanoseconds(st->stx_ctime) };
	return true;
}

bool op_stamp_of(int fd, struct op_stamp *stamp)
{
	struct statx st;

	return examine(fd, AT_STATX_DONT_SYNC, &st, stamp);
}

static int fail(int code)
{
	errno = code;
	return -1;
}

/* Fails with EAGAIN if @cached and the file system would have to be asked. */
static int find(const struct op_open_request *request, bool cached)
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

	/* Before Linux 5.12, or under a filter of system calls */
	if (fd >= 0 || (errno != ENOSYS && errno != EINVAL && errno != EPERM && errno != EAGAIN))
		return fd;
	if (cached)
		return fail(EAGAIN);
	return openat(request->root,
		      request->path + (request->root == AT_FDCWD ? 0 : strspn(request->path, "/")),
		      flags);
}

/* Sets *@key to what stands for the file's mount. */
static bool acceptable(const struct op_open_request *request, int handle, int sync,
		       struct op_opened_file *file, uint64_t *key)
{
	struct statx st;

	if (!examine(handle, sync, &st, &file->stamp))
		return false;
	file->uid = st.stx_uid;
	*key = file->stamp.device ^ st.stx_mnt_id << 44;
	if (!request->handle_only && !S_ISREG(st.stx_mode))
		return fail(request->inode ? ESTALE : EINVAL) >= 0;
	if (request->inode && request->inode != (uint32_t)st.stx_ino)
		return fail(ESTALE) >= 0;
	return true;
}

static int reopen(int handle)
{
	char link[40];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* It speaks FUSE, but to the hypervisor, and so is as dependable as a disk. */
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

static enum verdict judge(int handle, uint64_t device)
{
	struct statfs fs;

	if (fstatfs(handle, &fs) < 0)
		return UNKNOWN;
	switch ((uint32_t)fs.f_type) {
	case FUSE_SUPER_MAGIC:
		return is_virtiofs(device) ? LOCAL : UNKNOWN;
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
		return UNKNOWN;
	case OVERLAYFS_SUPER_MAGIC:
	case BTRFS_SUPER_MAGIC:
	case BCACHEFS_MAGIC:
		return LOCAL_OWN_NUMBERS;
	default:
		return LOCAL;
	}
}

/* Shared by the worker and the thread that waits for it; the last to leave frees it. */
struct job {
	struct op_open_request request;
	struct op_opened_file file;
	int fd, code;
	atomic_int holders;
	atomic_uint progress;
	char path[];
};

static void leave(struct job *job)
{
	if (atomic_fetch_sub(&job->holders, 1) > 1)
		return;
	op_closep(&job->fd);
	op_closep(&job->request.root);
	free(job);
}

/* The first byte from @at on that recording needs, which is none of the DWARF but the frames. */
static uint64_t skip_dwarf(const struct op_elf *elf, uint64_t at)
{
	op_vec_each(s, &elf->sections)
		if (elf->id_size && s->type == SHT_PROGBITS && at - s->span.offset < s->span.size &&
		    op_starts_with(s->name, ".debug_") && strcmp(s->name, ".debug_frame") != 0)
			at = s->span.offset + s->span.size;
	return at;
}

static int copy(struct job *job, int from)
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
	for (uint64_t at = 0; (at = skip_dwarf(&elf, at)) < size && job->holders > 1;) {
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

static int open_slowly(struct job *job)
{
	op_auto_close int handle = find(&job->request, false);
	uint64_t key;

	if (handle < 0 ||
	    !acceptable(&job->request, handle, AT_STATX_SYNC_AS_STAT, &job->file, &key))
		return -1;
	if (job->request.handle_only)
		return op_take_fd(handle);

	enum verdict verdict = recall(key, false);

	if (verdict == UNKNOWN) {
		verdict = judge(handle, job->file.stamp.device);
		if (verdict != UNKNOWN)
			remember(key, verdict, LOCAL_FOR);
	}
	job->file.own_numbers = verdict == LOCAL_OWN_NUMBERS;
	if (verdict != UNKNOWN)
		return reopen(handle);
	if (job->request.local_only)
		return fail(EREMOTE);

	op_auto_close int remote = reopen(handle);

	return remote < 0 ? -1 : copy(job, remote);
}

static void *work(void *data)
{
	struct job *job = data;

	job->fd = open_slowly(job);
	job->code = errno;
	leave(job);
	workers--;
	return NULL;
}

/* Waits as long as a copy makes progress. */
static bool finishes(pthread_t thread, const struct job *job)
{
	for (int waited = 0; waited < COPY_TIME_MAX; waited += PATIENCE) {
		unsigned int progress = job->progress;
		struct timespec limit;

		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec += PATIENCE;
		if (!pthread_timedjoin_np(thread, NULL, &limit))
			return true;
		if (job->progress == progress)
			break;
	}
	pthread_detach(thread);
	return false;
}

static int delegate(const struct op_open_request *request, struct op_opened_file *file)
{
	size_t size = strlen(request->path) + 1;
	pthread_t thread;

	if (workers >= STUCK_MAX || recall(request->mount, true))
		return fail(ETIMEDOUT);

	struct job *job = calloc(1, sizeof(*job) + size);
	int fd = -1, code = ETIMEDOUT;

	if (!job)
		return -1;
	job->request = *request;
	job->request.path = memcpy(job->path, request->path, size);
	if (request->root != AT_FDCWD)
		job->request.root = fcntl(request->root, F_DUPFD_CLOEXEC, 0);
	job->fd = -1;
	job->holders = 2;
	workers++;
	if (!op_thread_start(&thread, work, job)) {
		code = errno;
		job->holders--;
		workers--;
	} else if (finishes(thread, job)) {
		fd = op_take_fd(job->fd);
		code = job->code;
		*file = job->file;
	} else {
		remember(request->mount, SHUNNED, SHUNNED_FOR);
	}
	leave(job);
	errno = code;
	return fd;
}

int op_safe_open(const struct op_open_request *request, struct op_opened_file *file)
{
	op_auto_close int handle = find(request, true);
	uint64_t key;

	*file = (struct op_opened_file){ 0 };
	if (handle < 0)
		return errno == EAGAIN ? delegate(request, file) : -1;
	if (!acceptable(request, handle, AT_STATX_DONT_SYNC, file, &key))
		return -1;
	if (request->handle_only)
		return op_take_fd(handle);

	enum verdict verdict = recall(key, false);

	file->own_numbers = verdict == LOCAL_OWN_NUMBERS;
	return verdict == UNKNOWN ? delegate(request, file) : reopen(handle);
}
