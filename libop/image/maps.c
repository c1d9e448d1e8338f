// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/maps.h"

#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

size_t op_undeleted_length(const char *path)
{
	return strlen(path) -
	       (op_ends_with(path, OP_DELETED_SUFFIX) ? strlen(OP_DELETED_SUFFIX) : 0);
}

bool op_maps_open(struct op_maps_reader *reader, uint32_t tgid, uint32_t tid)
{
	char exe[PATH_MAX];
	ssize_t length =
		readlink(op_short_path("/proc/%u/task/%u/exe", tgid, tid), exe, sizeof(exe));

	*reader = (struct op_maps_reader){
		.file = fopen(op_short_path("/proc/%u/task/%u/maps", tgid, tid), "re"),
		.exe = length > 0 ? strndup(exe, (size_t)length) : NULL,
		.map = { .tgid = tgid, .tid = tid },
	};
	return reader->file != NULL;
}

/* The kernel escapes a newline in a path, and nothing else. */
static void unescape(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

static bool parse_mapping(char *at, struct op_map_desc *map, bool *is_code)
{
	map->start = strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	map->size = strtoull(at + 1, &at, 16) - map->start;
	if (strnlen(at, 6) < 6)
		return false;
	*is_code = at[3] == 'x';
	map->offset = strtoull(at + 5, &at, 16);
	map->major = (uint32_t)strtoul(at, &at, 16);
	map->minor = (uint32_t)strtoul(at + (*at == ':'), &at, 16);
	map->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	unescape(at);
	map->path = at;
	return strcmp(at, "[vsyscall]") != 0;
}

bool op_maps_next_any(struct op_maps_reader *reader)
{
	while (getline(&reader->line, &reader->cap, reader->file) > 0) {
		reader->n_lines++;
		if (parse_mapping(reader->line, &reader->map, &reader->is_code))
			return true;
	}
	return false;
}

bool op_maps_next(struct op_maps_reader *reader)
{
	while (op_maps_next_any(reader))
		if (reader->is_code)
			return true;
	return false;
}

void op_maps_close(struct op_maps_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->line);
	free(reader->exe);
}
