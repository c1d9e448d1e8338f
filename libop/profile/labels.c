// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/profile/labels.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/base/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	CONTAINER_ID_DIGITS = 64,
	POD_UID_LENGTH = 36,
	STATIC_POD_DIGITS = 32, /* the kubelet names a static pod by a hash of its manifest */
};

/* Steps through the parts of a path. Those that are absent or too long are empty. */
struct cgroup_walk {
	const char *rest;
	char parent[OP_LABEL_SIZE], name[OP_LABEL_SIZE], child[OP_LABEL_SIZE];
};

/* Copies the first part of @path, and returns what follows it. */
static const char *copy_part(const char *path, char *to)
{
	path += strspn(path, "/");

	size_t length = strcspn(path, "/"), kept = length < OP_LABEL_SIZE ? length : 0;

	memcpy(to, path, kept);
	to[kept] = '\0';
	return path + length;
}

static bool next_part(struct cgroup_walk *walk)
{
	if (!*walk->rest)
		return false;
	memcpy(walk->parent, walk->name, sizeof(walk->name));
	walk->rest = copy_part(walk->rest, walk->name);
	copy_part(walk->rest, walk->child);
	return true;
}

/* Copies what @name has between @prefix and @suffix, if it has both and something between. */
static bool take_between(const char *name, const char *prefix, const char *suffix, char *value)
{
	size_t length = strlen(name), around = strlen(prefix) + strlen(suffix);

	if (length <= around || !op_starts_with(name, prefix) || !op_ends_with(name, suffix))
		return false;
	snprintf(value, OP_LABEL_SIZE, "%.*s", (int)(length - around), name + strlen(prefix));
	return true;
}

/* Replaces each \xHH, which is how systemd writes a '-' or another byte within a name. */
static void unescape(char *text)
{
	char *to = text;

	for (; *text; text++) {
		bool escaped = op_starts_with(text, "\\x") && strspn(text + 2, HEX_DIGITS) >= 2 &&
			       !op_starts_with(text + 2, "00");

		*to++ = escaped ? (char)strtoul((char[]){ text[2], text[3], 0 }, NULL, 16) : *text;
		text += escaped ? 3 : 0;
	}
	*to = '\0';
}

static void replace_underscores(char *text)
{
	while ((text = strchr(text, '_')))
		*text = '-';
}

static bool find_unit(const struct cgroup_walk *at, char *value)
{
	static const char *const types[] = { ".service", ".scope", ".slice",
					     ".socket",	 ".mount", ".swap" };
	/* systemd puts a '_' before a name that could be taken for a file of the kernel's. */
	const char *name = at->name + (*at->name == '_');

	for (size_t i = 0; i < OP_ARRAY_SIZE(types); i++)
		if (take_between(name, "", types[i], value))
			return take_between(name, "", "", value);
	return false;
}

/*
 * The cgroupfs drivers write ID or RUNTIME-ID, and the systemd drivers RUNTIME-ID.scope. A runtime
 * with the first, under a kubelet with the second, writes SLICE:RUNTIME:ID.
 */
static bool find_container_id(const struct cgroup_walk *at, char *value)
{
	char name[OP_LABEL_SIZE];

	if (!take_between(at->name, "", ".scope", name) && !take_between(at->name, "", "", name))
		return false;

	const char *id = name + strlen(name);

	while (id > name && strchr(HEX_DIGITS, id[-1]))
		id--;
	if (strlen(id) != CONTAINER_ID_DIGITS || (id > name && !strchr("-:", id[-1])))
		return false;
	/* The monitor of a container runs outside it, and a pod of Podman's has such an ID too. */
	if (strstr(name, "conmon-") || (id == name && !strcmp(at->parent, "libpod_parent")))
		return false;
	return take_between(id, "", "", value);
}

static bool find_lxc_name(const struct cgroup_walk *at, char *value)
{
	if (!strcmp(at->parent, "lxc") || !strcmp(at->parent, "lxc.payload"))
		return take_between(at->name, "", "", value);
	return take_between(at->name, "lxc.payload.", "", value);
}

/* A machine of systemd-nspawn or libvirt, unless it is a virtual one. */
static bool find_machine_name(const struct cgroup_walk *at, char *value)
{
	bool has_payload = !strcmp(at->parent, "machine.slice") && !strcmp(at->child, "payload");

	if (!strcmp(at->child, "supervisor") ||
	    !(take_between(at->name, "systemd-nspawn@", ".service", value) ||
	      take_between(at->name, "machine-", ".scope", value) ||
	      (has_payload && take_between(at->name, "", ".scope", value))))
		return false;
	unescape(value);
	return has_payload || !op_starts_with(value, "qemu-");
}

static bool find_container(const struct cgroup_walk *at, char *value)
{
	return find_container_id(at, value) || find_lxc_name(at, value) ||
	       find_machine_name(at, value);
}

/* The cgroupfs driver writes podUID. The systemd driver writes PARENTS-podUID.slice, '_' for '-'. */
static bool find_pod(const struct cgroup_walk *at, char *value)
{
	for (const char *pod = at->name; (pod = strstr(pod, "pod")); pod++) {
		const char *uid = pod + strlen("pod");
		size_t length = strspn(uid, HEX_DIGITS "-_");

		if ((pod > at->name && pod[-1] != '-') ||
		    (uid[length] && !op_starts_with(uid + length, ".slice")) ||
		    (length != POD_UID_LENGTH && length != STATIC_POD_DIGITS))
			continue;
		snprintf(value, OP_LABEL_SIZE, "%.*s", (int)length, uid);
		replace_underscores(value);
		return true;
	}
	return false;
}

/* A backslash is part of many a unit's name, so it quotes nothing here. */
static bool matches_glob(const char *pattern, const char *text)
{
	return !strcmp(pattern, text) || !fnmatch(pattern, text, FNM_NOESCAPE);
}

static bool names_unit(const char *pattern, const char *unit)
{
	char service[OP_LABEL_SIZE];

	return matches_glob(pattern, unit) ||
	       (take_between(unit, "", ".service", service) && matches_glob(pattern, service));
}

/* Reports escape the backslash of an escape once more, and that spelling selects the unit too. */
static bool matches_unit(char *pattern, char *unit)
{
	if (names_unit(pattern, unit))
		return true;
	unescape(pattern);
	if (names_unit(pattern, unit))
		return true;
	unescape(unit);
	return names_unit(pattern, unit);
}

bool op_is_container_id(const char *container)
{
	return strlen(container) == CONTAINER_ID_DIGITS &&
	       !container[strspn(container, HEX_DIGITS)];
}

/* kubectl shows an ID after its runtime, as in "containerd://ID". */
static bool matches_container(char *pattern, char *container)
{
	const char *scheme = strstr(pattern, "://"), *id = scheme ? scheme + 3 : pattern;

	return matches_glob(id, container) ||
	       (*id && op_is_container_id(container) && op_starts_with(container, id));
}

static bool matches_pod(char *pattern, char *uid)
{
	replace_underscores(pattern);
	return matches_glob(pattern, uid) || (*pattern && op_starts_with(uid, pattern));
}

static const struct {
	const char *name;
	bool (*find)(const struct cgroup_walk *at, char *value);
	bool (*matches)(char *pattern, char *value); /* it may change both */
} kinds[OP_LABELS] = {
	[OP_LABEL_UNIT] = { "unit", find_unit, matches_unit },
	[OP_LABEL_CONTAINER] = { "container", find_container, matches_container },
	[OP_LABEL_POD] = { "pod", find_pod, matches_pod },
};

const char *op_label_name(enum op_label_kind label)
{
	return kinds[label].name;
}

const char *op_label_of(const char *cgroup, enum op_label_kind label, char value[OP_LABEL_SIZE])
{
	char found[OP_LABEL_SIZE];

	*value = '\0';
	for (struct cgroup_walk at = { .rest = cgroup }; next_part(&at);)
		if (kinds[label].find(&at, found) &&
		    !(label == OP_LABEL_UNIT && op_ends_with(found, ".slice")))
			snprintf(value, OP_LABEL_SIZE, "%s", found);
	return *value ? value : NULL;
}

bool op_label_matches(const char *cgroup, enum op_label_kind label, const char *pattern)
{
	char found[OP_LABEL_SIZE], copy[PATH_MAX];

	for (struct cgroup_walk at = { .rest = cgroup }; next_part(&at);)
		if (kinds[label].find(&at, found) &&
		    snprintf(copy, sizeof(copy), "%s", pattern) < (int)sizeof(copy) &&
		    kinds[label].matches(copy, found))
			return true;
	return false;
}
