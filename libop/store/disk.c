// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/disk.h"

#include "libop/base/file.h"
#include "libop/store/commit.h"

#define UNPUBLISHED ".new"

/* Bytes preallocated in the commit file, so that losses can be recorded on a full disk. */
#define RESERVE 4096

static op_must_check struct op_error *write_error(const struct op_disk *disk, const char *name)
{
	return op_error_write("cannot write %s/%s/%s", disk->place->shown, disk->segment.name,
			      name);
}

/*
 * Gives @fd the session's group and @mode, whatever the umask is. Returns @fd, or closes it and
 * returns -1. Nothing that is already right is set again: the daemon is not in the readers' group
 * and can only inherit it from a setgid directory, and a chmod would clear that bit.
 */
static int set_access(const struct op_store_location *place, int fd, mode_t mode)
{
	struct stat st;

	if (fd >= 0 && (fstat(fd, &st) < 0 ||
			(place->group != (gid_t)-1 && st.st_gid != place->group &&
			 fchown(fd, (uid_t)-1, place->group) < 0) ||
			((st.st_mode & ALLPERMS) != mode && fchmod(fd, mode) < 0)))
		op_closep(&fd);
	return fd;
}

static int make_and_open_dir(const struct op_store_location *place, int parent, const char *name)
{
	bool made = !mkdirat(parent, name, place->dir_mode);

	if (!made && errno != EEXIST)
		return -1;

	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return made ? set_access(place, fd, place->dir_mode) : fd;
}

static int open_file(const struct op_disk *disk, const char *name, bool create)
{
	int fd = openat(disk->dir, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (create ? O_CREAT : 0),
			0600);
	/* Command lines can hold secrets, so the session's other readers do not get them. */
	mode_t mode = disk->place->file_mode & (strcmp(name, OP_STORE_COMMAND_LINES) ? 0777 : 0700);

	return create ? set_access(disk->place, fd, mode) : fd;
}

void op_disk_init(struct op_disk *disk, const struct op_store_location *place)
{
	*disk = (struct op_disk){ .place = place, .session = -1, .dir = -1, .commit = -1 };
}

static op_must_check struct op_error *create_segment(struct op_disk *disk, uint64_t start_s)
{
	const struct op_store_location *place = disk->place;
	op_auto_vec op_segment_vec others = { 0 };

	disk->session = make_and_open_dir(place, place->samples, place->session);
	if (disk->session < 0)
		return op_error_write("cannot create %s", place->shown);
	OP_TRY(op_segment_list(disk->session, &others));
	disk->segment.sequence = others.n ? others.v[others.n - 1].sequence + 1 : 1;
	disk->segment.start_s = start_s;
	op_segment_name(&disk->segment);

	OP_TRY(op_remove_tree(disk->session, UNPUBLISHED));
	disk->dir = make_and_open_dir(place, disk->session, UNPUBLISHED);

	op_auto_close int images =
		disk->dir < 0 ? -1 : make_and_open_dir(place, disk->dir, OP_STORE_IMAGES);

	disk->commit = images < 0 ? -1 : open_file(disk, OP_STORE_COMMIT, true);
	if (disk->commit < 0)
		return write_error(disk, "");
	op_commit_lock(disk->commit);
	return NULL;
}

struct op_error *op_disk_open(struct op_disk *disk, uint64_t start_s)
{
	struct op_error *err = create_segment(disk, start_s);

	if (err)
		op_disk_close(disk);
	return err;
}

bool op_disk_is_gone(const struct op_disk *disk)
{
	struct stat st;

	return disk->commit >= 0 && !fstat(disk->commit, &st) && !st.st_nlink;
}

static bool write_blocks(int fd, const struct op_block_writer *w)
{
	return fd >= 0 && lseek(fd, (off_t)w->at, SEEK_SET) >= 0 &&
	       op_write_all(fd, w->out.data, w->out.size);
}

struct op_error *op_disk_write(struct op_disk *disk, const char *name,
			       const struct op_block_writer *w)
{
	op_auto_close int fd = open_file(disk, name, !w->at);

	if (!write_blocks(fd, w))
		return write_error(disk, name);
	if (!disk->place->durable)
		return NULL;
	/* Starting all the writes now lets the syncs that follow share their waiting. */
	sync_file_range(fd, (off_t)w->at, 0, SYNC_FILE_RANGE_WRITE);
	disk->new_files |= !w->at;
	op_put_string(&disk->unsynced, name);
	return op_buffer_error(&disk->unsynced);
}

void op_disk_undo(struct op_disk *disk, const char *name, uint64_t length)
{
	op_auto_close int fd = open_file(disk, name, false);

	op_buffer_deinit(&disk->unsynced);
	/* If this fails, the bytes stay uncommitted, and the next write overwrites them. */
	if (fd >= 0 && !ftruncate(fd, (off_t)length) && !length)
		unlinkat(disk->dir, name, 0);
}

static bool sync_dir(int parent, const char *name)
{
	op_auto_close int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && !fsync(fd);
}

static op_must_check struct op_error *sync_written(struct op_disk *disk)
{
	struct op_reader names = op_reader_of(disk->unsynced.data, disk->unsynced.size);

	while (op_reader_left(&names)) {
		const char *name = op_read_string(&names);
		op_auto_close int fd = open_file(disk, name, false);

		if (fd < 0 || fdatasync(fd) < 0)
			return write_error(disk, name);
	}
	if (disk->new_files && (!sync_dir(disk->dir, OP_STORE_IMAGES) || fsync(disk->dir) < 0))
		return write_error(disk, OP_STORE_IMAGES);
	op_buffer_cut(&disk->unsynced, 0);
	disk->new_files = false;
	return NULL;
}

static bool publish(struct op_disk *disk)
{
	if (renameat(disk->session, UNPUBLISHED, disk->session, disk->segment.name) < 0)
		return false;
	disk->published = true;
	/* The rename has made the commit visible, so a failed sync can no longer undo it. */
	if (disk->place->durable && !fsync(disk->session))
		sync_dir(disk->place->samples, ".");
	return true;
}

struct op_error *op_disk_commit(struct op_disk *disk, const struct op_block_writer *w)
{
	bool durable = disk->place->durable;

	OP_TRY(sync_written(disk));
	if (!write_blocks(disk->commit, w) || (durable && fdatasync(disk->commit) < 0) ||
	    (!disk->published && !publish(disk))) {
		struct op_error *err = write_error(disk, OP_STORE_COMMIT);

		if (lseek(disk->commit, 0, SEEK_END) > (off_t)w->at)
			op_disk_undo(disk, OP_STORE_COMMIT, w->at);
		return err;
	}
	disk->commit_length = w->at + w->out.size;
	fallocate(disk->commit, FALLOC_FL_KEEP_SIZE, (off_t)disk->commit_length, RESERVE);
	return NULL;
}

void op_disk_free_reserve(struct op_disk *disk)
{
	op_disk_undo(disk, OP_STORE_COMMIT, disk->commit_length);
}

void op_disk_close(struct op_disk *disk)
{
	if (disk->published)
		op_disk_free_reserve(disk);
	else if (disk->session >= 0)
		op_ignore_error(op_remove_tree(disk->session, UNPUBLISHED));
	op_closep(&disk->commit);
	op_closep(&disk->dir);
	op_closep(&disk->session);
	op_buffer_deinit(&disk->unsynced);
	op_disk_init(disk, disk->place);
}
