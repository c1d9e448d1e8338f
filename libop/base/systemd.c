// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/systemd.h"

#include <string.h>

#include "libop/base/file.h"
#include "libop/base/spelling.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

#define LIST_UNITS "'systemctl list-units --state=running' lists those that run"
#define USER_MANAGER "user@"

enum {
	DEPTH_MAX = 16,
	GROUPS_MAX = 1 << 17, /* that one search looks at */
};

/* Whose unit a control group is, in order of preference. */
enum owner {
	SYSTEM,
	CALLER,
	OTHER_USER,
	NESTED, /* it is below a service or a scope, as in a container */
	NOBODY
};

struct search {
	char unit[NAME_MAX + 1];
	size_t stem; /* the length of its name up to the "@" or the type */
	bool is_template;
	uint64_t uid; /* the caller's, or that of whoever ran sudo */
	size_t n_groups;

	enum owner owner; /* of @found */
	char *found, *rival; /* the second is as good a match as the first */
	char similar[NAME_MAX + 1];
};

static void search_deinit(struct search *s)
{
	free(s->found);
	free(s->rival);
}

static const char *type_of(const char *unit)
{
	const char *dot = strrchr(unit, '.');

	return dot ? dot + 1 : "";
}

static bool has_processes(const char *type)
{
	return op_is_spelling("service|scope|slice|socket|mount|swap", type);
}

static op_must_check struct op_error *set_unit(struct search *s, const char *name)
{
	bool has_type = has_processes(type_of(name));

	if (op_is_spelling("target|timer|path|device|automount", type_of(name)))
		return op_error_new(EINVAL, "give the service that it starts",
				    "a unit such as %s has no processes", name);
	if (strchr(name, '/'))
		return op_error_new(EINVAL, "give a control group's path to --cgroup",
				    "%s is not the name of a unit", name);
	if ((size_t)snprintf(s->unit, sizeof(s->unit), "%s%s", name, has_type ? "" : ".service") >=
	    sizeof(s->unit))
		return op_error_new(EINVAL, LIST_UNITS, "the unit's name is too long");

	size_t dot = (size_t)(type_of(s->unit) - s->unit) - 1;

	s->stem = op_min(strcspn(s->unit, "@"), dot);
	s->is_template = s->stem + 1 == dot;
	return NULL;
}

static bool is_instance(const struct search *s, const char *name)
{
	return !strncmp(name, s->unit, s->stem) && name[s->stem] == '@' &&
	       !strcmp(type_of(name), type_of(s->unit));
}

/* Whether @dir is the slice that systemd makes for a template, such as system-getty.slice. */
static bool is_slice_of_template(const struct search *s, const char *dir)
{
	op_auto_buffer struct op_buffer suffix = { 0 };

	op_put_text(&suffix, "-");
	for (const char *c = s->unit; c < s->unit + s->stem; c++)
		op_put_format(&suffix, *c == '-' || *c == '\\' ? "\\x%02x" : "%c", *c);
	op_put_text(&suffix, ".slice");
	return op_ends_with(dir, op_buffer_text(&suffix));
}

static op_must_check struct op_error *add_match(struct search *s, const char *dir, enum owner owner)
{
	if (owner > s->owner || (s->found && !strcmp(s->found, dir)))
		return NULL;
	if (owner < s->owner) {
		free(op_take(s->found));
		free(op_take(s->rival));
	}
	s->owner = owner;

	char **place = s->found ? &s->rival : &s->found;

	OP_TRY_ALLOC(*place = *place ?: strdup(dir));
	return NULL;
}

static void note_if_similar(struct search *s, const char *name)
{
	const char *type = type_of(name);

	if (!has_processes(type))
		return;

	size_t stem = op_min(strcspn(name, "@"), (size_t)(type - name) - 1);
	unsigned int typos = op_count_typos(s->unit, s->stem, name, stem);

	if (!typos || (typos != OP_TOO_DIFFERENT && !*s->similar))
		snprintf(s->similar, sizeof(s->similar), "%s", name);
}

static enum owner owner_below(const struct search *s, const char *name, enum owner owner)
{
	if (op_ends_with(name, ".slice"))
		return owner;
	if (owner != SYSTEM || !op_starts_with(name, USER_MANAGER))
		return NESTED;
	return strtoull(name + strlen(USER_MANAGER), NULL, 10) == s->uid ? CALLER : OTHER_USER;
}

/*
 * op_walk_cgroups() would visit every group. This knows the owner of each from its parents, and so
 * can skip the subtrees that hold no better match, such as those of containers.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static op_must_check struct op_error *search_below(struct search *s, const char *path,
						   enum owner owner, int depth)
{
	op_auto_closedir DIR *dir =
		owner <= s->owner && depth < DEPTH_MAX ? op_open_dir(AT_FDCWD, path, 0) : NULL;

	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));) {
		/* systemd puts "_" before a name that might be a file of the kernel's. */
		const char *name = entry->d_name + (entry->d_name[0] == '_');

		if (entry->d_type != DT_DIR || s->n_groups++ >= GROUPS_MAX)
			continue;

		op_auto_free char *child = op_format("%s/%s", path, entry->d_name);

		OP_TRY_ALLOC(child);
		if (!strcmp(name, s->unit))
			OP_TRY(add_match(s, child, owner));
		else if (s->is_template && is_instance(s, name))
			OP_TRY(add_match(s, is_slice_of_template(s, path) ? path : child, owner));
		else if (owner <= CALLER)
			note_if_similar(s, name);
		OP_TRY(search_below(s, child, owner_below(s, name, owner), depth + 1));
	}
	return NULL;
}

/* Returns the path of the file that defines the system's @unit, with links followed; or NULL. */
static char *find_unit_file(const char *unit)
{
	static const char *const dirs[] = {
		"/run/systemd/transient",      "/etc/systemd/system",
		"/run/systemd/system",	       "/run/systemd/generator",
		"/run/systemd/generator.late", "/usr/local/lib/systemd/system",
		"/usr/lib/systemd/system",     "/lib/systemd/system",
	};
	char *path = NULL;

	for (size_t i = 0; !path && i < OP_ARRAY_SIZE(dirs); i++)
		path = realpath(op_short_path("%s/%s", dirs[i], unit), NULL);
	return path;
}

static op_must_check struct op_error *not_found(const struct search *s, bool is_installed)
{
	op_auto_buffer struct op_buffer cure = { 0 };

	if (*s->similar) {
		op_put_between(&cure, "did you mean ", s->similar, "?");
	} else if (is_installed && !s->is_template) {
		op_put_text(&cure, "start it first: systemctl start ");
		op_put_shell_word(&cure, s->unit);
	} else {
		op_put_text(&cure, LIST_UNITS);
	}
	if (s->is_template)
		return op_error_new(ENOENT, op_buffer_text(&cure), "no instance of %s is running",
				    s->unit);
	return op_error_new(ENOENT, op_buffer_text(&cure),
			    is_installed ? "the unit %s is not running" :
					   "there is no running unit %s",
			    s->unit);
}

struct op_error *op_systemd_find_unit(const char *root, const char *name,
				      const struct op_notices *notices, char **dir)
{
	op_cleanup(search_deinit) struct search s = { .owner = NOBODY };

	if (geteuid() || !op_parse_u64(getenv("SUDO_UID") ?: "", 10, &s.uid))
		s.uid = geteuid();
	OP_TRY(set_unit(&s, name));

	op_auto_free char *file = find_unit_file(s.unit);

	if (!strcmp(s.unit, "-.slice"))
		OP_TRY(add_match(&s, root, SYSTEM));
	OP_TRY(search_below(&s, root, SYSTEM, 0));
	/* An alias is a link to the file of another unit. */
	if (s.owner != SYSTEM && file && !strchr(s.unit, '@') &&
	    !strcmp(type_of(file), type_of(s.unit)) && strcmp(op_basename(file), s.unit) != 0) {
		OP_TRY(set_unit(&s, op_basename(file)));
		s.n_groups = 0;
		OP_TRY(search_below(&s, root, SYSTEM, 0));
	}
	if (!s.found)
		return not_found(&s, file);
	if (s.rival)
		return op_error_new(EINVAL, "give one of them to --cgroup", "%s may be %s or %s",
				    s.unit, s.found, s.rival);
	if (s.owner > CALLER)
		op_warnf(notices, ENOENT, "give --cgroup to choose another",
			 "the system runs no %s, so %s is profiled", s.unit, s.found);
	*dir = op_take(s.found);
	return NULL;
}
