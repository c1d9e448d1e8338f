// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/segment.h"

#include <inttypes.h>
#include <time.h>

#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/profile/reader.h"

#define STAMP "%Y%m%dT%H%M%SZ"

void op_segment_name(struct op_segment *segment)
{
	time_t start = (time_t)segment->start_s;
	struct tm tm = { 0 };
	size_t length = (size_t)sprintf(segment->name, "%08" PRIu64 "-", segment->sequence);

	gmtime_r(&start, &tm);
	strftime(segment->name + length, sizeof(segment->name) - length, STAMP, &tm);
}

/*
 * Does the work of timegm(), which is too slow for the thousands of names in a long history. The
 * year is counted from March, so that a leap day comes last.
 */
static int64_t seconds_of(const struct tm *tm)
{
	int64_t month = (tm->tm_mon + 10) % 12, year = tm->tm_year + 1900 - month / 10;
	int64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (month * 306 + 5) / 10 +
		       tm->tm_mday - 719469;

	return ((days * 24 + tm->tm_hour) * 60 + tm->tm_min) * 60 + tm->tm_sec;
}

bool op_segment_parse_name(const char *name, struct op_segment *segment)
{
	size_t digits = strspn(name, "0123456789");
	struct tm tm = { 0 };

	if (!digits || digits > 18 || name[digits] != '-' || strlen(name) >= sizeof(segment->name))
		return false;

	const char *end = strptime(name + digits + 1, STAMP, &tm);

	if (!end || *end || tm.tm_year < 70)
		return false;
	segment->sequence = strtoull(name, NULL, 10);
	segment->start_s = (uint64_t)seconds_of(&tm);
	memcpy(segment->name, name, strlen(name) + 1);
	return true;
}

OP_DEFINE_ORDER(compare_segments, struct op_segment,
		op_cmp(a->sequence, b->sequence) ?: op_cmp(a->start_s, b->start_s))

struct op_error *op_segment_list(int session, op_segment_vec *list)
{
	op_auto_closedir DIR *dir = op_open_dir(session, ".", 0);
	struct op_segment segment;

	list->n = 0;
	if (!dir)
		return op_error_os(errno, NULL, "cannot list the session");
	for (const struct dirent *entry; (entry = op_next_entry(dir));)
		if (op_segment_parse_name(entry->d_name, &segment))
			OP_TRY(op_vec_push(list, segment));
	op_vec_sort(list, compare_segments);
	return NULL;
}

struct op_error *op_segments_open(const char *path, int *fd, op_segment_vec *segments)
{
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return op_error_os(errno, errno == EACCES ? OP_READ_CURE : NULL, "cannot read %s",
				   path);
	return op_segment_list(*fd, segments);
}

struct op_error *op_segment_open(int session, const char *path, const char *name, int *fd)
{
	*fd = openat(session, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0 && errno != ENOENT && errno != ENOTDIR)
		return op_error_os(errno, errno == EACCES ? OP_READ_CURE : NULL,
				   "cannot read %s/%s", path, name);
	return NULL;
}

static uint64_t tree_bytes(int parent, const char *name, unsigned int levels)
{
	struct stat st;

	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	uint64_t bytes = op_max((uint64_t)st.st_size, (uint64_t)st.st_blocks * 512);
	op_auto_closedir DIR *dir =
		S_ISDIR(st.st_mode) && levels ? op_open_dir(parent, name, O_NOFOLLOW) : NULL;

	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));)
		bytes += tree_bytes(dirfd(dir), entry->d_name, levels - 1);
	return bytes;
}

uint64_t op_segment_bytes(int session, const char *name)
{
	return tree_bytes(session, name, 2);
}
