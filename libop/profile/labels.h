/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the path of a cgroup says about its tasks: their systemd unit, container and Kubernetes pod.
 * Sessions store only the path, so all of them have these labels, whichever release recorded them.
 *
 * Containers nest, and hold units of their own, so a path can have several labels of one kind.
 * A selection matches any of them. To group samples, take the innermost, from op_label_of().
 */
#ifndef OP_PROFILE_LABELS_H
#define OP_PROFILE_LABELS_H

#include <limits.h>
#include <stdbool.h>

enum op_label_kind {
	OP_LABEL_UNIT, /* as systemctl lists it, with its escapes: "getty@tty1.service" */
	OP_LABEL_CONTAINER, /* 64 hex digits, or the name of a container of LXC or systemd-nspawn */
	OP_LABEL_POD, /* the UID, as Kubernetes writes it */
	OP_LABELS
};

/* A part of a path that is longer than a file's name can be has no labels. */
#define OP_LABEL_SIZE (NAME_MAX + 1)

/* "unit", "container" or "pod". */
const char *op_label_name(enum op_label_kind label);
/*
 * Writes the innermost label of its kind to @value, and returns that; or returns NULL if @cgroup
 * has none. A slice only groups units, and is never the answer.
 */
const char *op_label_of(const char *cgroup, enum op_label_kind label, char value[OP_LABEL_SIZE]);
/*
 * Whether @pattern, as a user wrote it, names any label of its kind in @cgroup. It may be a glob,
 * the start of an ID, a service without its suffix, a slice, or a unit without its escapes.
 */
bool op_label_matches(const char *cgroup, enum op_label_kind label, const char *pattern);
/* Whether the label of a container is an ID, of which people use the start, and not a name. */
bool op_is_container_id(const char *container);

#endif
