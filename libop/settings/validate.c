// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/validate.h"

#include <elf.h>
#include <signal.h>

#include "libop/base/cgroup.h"
#include "libop/base/file.h"
#include "libop/base/process_tree.h"
#include "libop/base/program.h"
#include "libop/base/systemd.h"
#include "libop/probe/spec.h"
#include "libop/settings/paths.h"

static op_must_check struct op_error *make_absolute(char **path)
{
	op_auto_free char *given = op_take(*path);

	return given ? op_absolute_path(given, path) : op_default_session_dir(path);
}

static op_must_check struct op_error *validate_images(struct op_settings *s,
						      const struct op_notices *notices)
{
	op_vec_each(image, &s->images) {
		char *real = realpath(*image, NULL);

		if (real) {
			free(*image);
			*image = real;
			continue;
		}
		/* Keep it in the list, because an empty filter would pass every image. */
		op_warn(notices, op_error_os(errno, "it matches nothing until it is there",
					     "cannot find the image %s", *image));
		OP_TRY(make_absolute(image));
	}
	return NULL;
}

static op_must_check struct op_error *validate_vmlinux(char **path)
{
	const char *cure = "give the uncompressed kernel, or --no-vmlinux: names need no file";
	op_auto_close int fd = op_open_regular(AT_FDCWD, *path, 0, NULL);
	char magic[SELFMAG];

	if (fd < 0)
		return op_error_os(errno, cure, "cannot open the kernel image %s", *path);
	if (read(fd, magic, SELFMAG) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return op_error_new(EINVAL, cure, "the kernel image %s is not an ELF file", *path);
	return make_absolute(path);
}

/* Returns the process that @id names, or 0. /proc may hide those of other users. */
static uint32_t process_named(uint32_t id)
{
	struct op_task_stat stat;

	if (op_task_stat_read(id, &stat))
		return op_tgid_of(id);
	return id && kill((pid_t)id, 0) < 0 && errno == ESRCH ? 0 : id;
}

struct op_error *op_validate_pids(struct op_ids *pids, const struct op_notices *notices)
{
	op_auto_vec struct op_ids missing = { 0 };

	op_vec_each(pid, pids) {
		uint32_t tgid = process_named(*pid);

		if (!tgid)
			OP_TRY(op_vec_push(&missing, *pid));
		else if (tgid != *pid)
			op_warnf(notices, EINVAL, "threads can be kept apart, as --help says",
				 "%u is a thread, so all of its process %u is taken", *pid, tgid);
		*pid = tgid;
	}
	op_vec_keep(pid, pids, *pid);
	op_ids_sort_unique(pids);
	if (!pids->n)
		return op_error_new(ESRCH, "give a running one with --pid, or use --system-wide",
				    "there is no process %u%s", missing.n ? missing.v[0] : 0,
				    missing.n > 1 ? ", nor any of the others" : "");
	op_vec_each(pid, &missing)
		op_warnf(notices, ESRCH, "the others are taken", "there is no process %u", *pid);
	return NULL;
}

/* A group is given as a directory, or by its path from the root of the hierarchy. */
static op_must_check struct op_error *validate_cgroup(char **path)
{
	op_auto_free char *given = op_take(*path);

	*path = op_is_cgroup(given) ? realpath(given, NULL) : op_find_cgroup(given);
	if (*path)
		return NULL;
	return op_error_new(ENOENT, "give a directory of the cgroup2 hierarchy, or --system-wide",
			    "there is no control group %s", given);
}

struct op_error *op_find_unit(const char *unit, const struct op_notices *notices, char **cgroup)
{
	op_auto_free char *root = op_find_cgroup("/");

	if (!root)
		return op_error_new(ENOENT, "give its processes to --pid",
				    "cannot find the unit %s, since cgroup2 is not mounted", unit);
	return op_systemd_find_unit(root, unit, notices, cgroup);
}

static op_must_check struct op_error *validate_unit(const char *unit,
						    const struct op_notices *notices)
{
	op_auto_free char *cgroup = NULL;

	return op_find_unit(unit, notices, &cgroup);
}

static op_must_check struct op_error *validate_probes(struct op_settings *s)
{
	op_vec_each(probe, &s->probes) {
		char *anchored = NULL;

		OP_TRY(op_probe_spec_absolute(*probe, &anchored));
		free(*probe);
		*probe = anchored;
	}
	return NULL;
}

static op_must_check struct op_error *validate_probe_app(char **app)
{
	op_auto_free char *given = op_take(*app);

	if (!given || !strcmp(given, "*"))
		return NULL;
	*app = op_find_program(given) ?: realpath(given, NULL);
	return *app ? NULL :
		      op_error_new(ENOENT, "give --probe-app a program's path, or 'all'",
				   "cannot find the program %s", given);
}

struct op_error *op_check_stack_size(const struct op_settings *s, enum op_source_choice source)
{
	if (s->stack_size > OP_MODULE_STACK_SIZE)
		return op_error_new(ERANGE, "give at most 2M as root, or 64K otherwise",
				    "--stack-size: no source can copy %u bytes", s->stack_size);
	if (source == OP_SOURCE_PERF && s->stack_size > OP_PERF_STACK_SIZE)
		return op_error_new(ERANGE,
				    "give at most 64K, or record as root with --source=bpf, "
				    "which copies up to 2M",
				    "--stack-size: perf_event cannot copy %u bytes", s->stack_size);
	return NULL;
}

struct op_error *op_key_validate(struct op_settings *s, enum op_key key,
				 const struct op_notices *notices)
{
	switch (key) {
	case OP_KEY_SESSION_DIR:
		return make_absolute(&s->session_dir);
	case OP_KEY_IMAGES:
		return validate_images(s, notices);
	case OP_KEY_PROBES:
		return validate_probes(s);
	case OP_KEY_PROBE_APP:
		return validate_probe_app(&s->probe_app);
	case OP_KEY_VMLINUX:
		return s->vmlinux ? validate_vmlinux(&s->vmlinux) : NULL;
	case OP_KEY_STACK_SIZE:
		return op_check_stack_size(s, s->source);
	case OP_KEY_PID:
		return s->pids.n ? op_validate_pids(&s->pids, notices) : NULL;
	case OP_KEY_CGROUP:
		return s->cgroup ? validate_cgroup(&s->cgroup) : NULL;
	case OP_KEY_UNIT:
		return s->unit ? validate_unit(s->unit, notices) : NULL;
	default:
		return NULL;
	}
}

struct op_error *op_settings_validate(struct op_settings *s, const struct op_notices *notices)
{
	if (s->cgroup && s->unit)
		return op_error_new(EINVAL, "give one of them",
				    "a unit and a control group cannot both be profiled");
	if (s->pids.n && (s->cgroup || s->unit))
		return op_error_new(EINVAL, "give one of them",
				    "a process and a control group cannot both be profiled");
	if (s->separate & OP_SEPARATE_KERNEL)
		s->separate |= OP_SEPARATE_LIB;
	for (int key = 0; key < OP_KEY_COUNT; key++)
		OP_TRY(op_key_validate(s, key, notices));
	if (s->stack_size && !s->depth)
		op_warnf(notices, EINVAL, "turn them on with --callgraph=1024",
			 "--stack-size has no effect while stacks are off");
	return NULL;
}
