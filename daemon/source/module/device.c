// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/module/device.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "daemon/source/module/precision.h"
#include "daemon/source/rate.h"
#include "daemon/source/target.h"
#include "libop/base/table.h"
#include "libop/driver/driver.h"
#include "libop/probe/bundle.h"
#include "libop/probe/set.h"

#define PROBE_SLOTS 131072
#define FOLLOW_ROUNDS 16
#define NODE(name) "/dev/" OP_DEVICE_DIR "/" name

static op_must_check struct op_error *open_node(const char *path, int *fd)
{
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd >= 0)
		return NULL;
	if (errno == EBUSY)
		return op_error_new(EBUSY, "stop the other profiler, or use --source=perf",
				    "the driver is in use: %s is open", path);
	return op_error_os(
		errno,
		errno == ENOENT ?
			"mount devtmpfs on /dev, or use --source=perf" :
			"the driver needs root with CAP_SYS_PTRACE and CAP_PERFMON; or use --source=perf",
		"cannot open %s", path);
}

static bool has_kind(const struct op_source_config *config, enum op_event_kind kind,
		     uint32_t *index)
{
	for (uint32_t i = 0; i < config->n_events; i++)
		if (config->events[i].kind == kind) {
			*index = i;
			return true;
		}
	return false;
}

struct op_error *op_module_lacks_recipes(void)
{
	return op_error_new(
		ENOTTY, "reload it with 'opcontrol --deinit' and '--init', or use another --source",
		"the loaded driver is older, and cannot read an interpreter's frames");
}

static op_must_check struct op_error *prepare(struct op_module_device *device,
					      const struct op_source_config *config, uint32_t pid,
					      uint32_t sample_slots)
{
	const struct op_settings *settings = config->settings;
	struct op_run_request request = {
		.version = OP_DRIVER_VERSION,
		.flags = settings->on_exec ? OP_RUN_ON_EXEC : OP_RUN_PAUSED,
		.pid = pid,
		.sample_slots = sample_slots,
	};
	struct stat st;

	if (has_kind(config, OP_EVENT_OFF_CPU, &device->events.off_cpu))
		request.flags |= OP_RUN_SWITCHES;
	if (settings->go_stacks)
		request.flags |= OP_RUN_FAR_LINKS;
	if (settings->runtimes && config->depth)
		request.flags |= OP_RUN_RECIPES;
	if (op_module_wants_precision(config))
		request.flags |= OP_RUN_PRECISE;
	has_kind(config, OP_EVENT_PROBE, &device->events.probe);
	if (settings->cgroup) {
		if (stat(settings->cgroup, &st) < 0)
			return op_error_os(errno, "give --cgroup a directory under /sys/fs/cgroup",
					   "cannot open the cgroup %s", settings->cgroup);
		request.cgroup = st.st_ino;
	}

	int result = ioctl(device->hash_map, OP_IOC_PREPARE, &request);

	/* The driver of the last release stays loaded after an upgrade. */
	if (result < 0 && errno == EINVAL && request.sample_slots) {
		request.sample_slots = 0;
		result = ioctl(device->hash_map, OP_IOC_PREPARE, &request);
	}
	if (result < 0 && errno == EINVAL && request.flags & OP_RUN_PRECISE) {
		request.flags ^= OP_RUN_PRECISE;
		result = ioctl(device->hash_map, OP_IOC_PREPARE, &request);
	}
	if (result < 0 && errno == EINVAL && request.flags & OP_RUN_RECIPES) {
		/* operf loses nothing by another source, but opcontrol's users may rely on the sysctls. */
		if (settings->transient && settings->source == OP_SOURCE_AUTO)
			return op_module_lacks_recipes();
		request.flags ^= OP_RUN_RECIPES;
		result = ioctl(device->hash_map, OP_IOC_PREPARE, &request);
	}
	if (result < 0 && errno == EINVAL && request.flags & OP_RUN_FAR_LINKS) {
		request.flags ^= OP_RUN_FAR_LINKS | OP_RUN_LINKS;
		result = ioctl(device->hash_map, OP_IOC_PREPARE, &request);
	}
	if (result < 0)
		return op_error_os(
			errno,
			errno == EBUSY ? "stop the other profiler, or use --source=perf" :
					 "install the driver and the commands from one release",
			"the driver refuses a daemon of interface version %d", OP_DRIVER_VERSION);
	return op_module_check_precision(config, request.flags & OP_RUN_PRECISE);
}

static op_must_check struct op_error *start(struct op_module_device *device,
					    const struct op_source_config *config)
{
	device->samples = open(NODE(OP_SAMPLE_NODE), O_RDONLY | O_CLOEXEC);
	if (device->samples >= 0)
		return NULL;
	switch (errno) {
	case EINVAL:
		return op_error_new(
			EINVAL,
			"each needs a known event, a count (10000 or more for the timer), and kernel or user; 'opcontrol --event=default' resets them",
			"the driver refuses the counters in " OP_SYSCTL_PATH);
	case EOPNOTSUPP:
		return op_error_new(
			EOPNOTSUPP,
			"'ophelp' lists the events; 'opcontrol --event=default' resets them",
			"this machine cannot count an event that is set in " OP_SYSCTL_PATH);
	case ESRCH:
		return op_target_missing(config->settings);
	case ENOMEM:
		return op_error_os(ENOMEM, "lower --buffer-size",
				   "the driver cannot make its buffers");
	default:
		return op_error_os(errno, "'dmesg' may say more; or use --source=perf",
				   "the driver cannot start");
	}
}

static op_must_check struct op_error *first_process(const struct op_settings *settings,
						    uint32_t *tgid)
{
	op_auto_vec struct op_ids tgids = { 0 };

	OP_TRY(op_target_list(settings, &tgids));
	if (!tgids.n)
		return op_target_missing(settings);
	*tgid = tgids.v[0];
	return NULL;
}

/* What the last release could do with such a driver still works, if the user insists on it. */
static op_must_check struct op_error *follows_only_one(const struct op_source_config *config,
						       uint32_t first)
{
	struct op_error *err = op_error_new(
		ENOTTY, "reload it with 'opcontrol --deinit' and '--init', or use another --source",
		"the loaded driver is older, and leaves out all running processes but %u", first);

	if (config->settings->source != OP_SOURCE_MODULE || config->settings->pids.n > 1)
		return err;
	op_warn(config->notices, err);
	return NULL;
}

/* The driver follows a process's later children by itself, so the list soon has nothing new. */
static op_must_check struct op_error *follow_others(struct op_module_device *device,
						    const struct op_source_config *config,
						    uint32_t first)
{
	op_auto_vec struct op_ids tgids = { 0 };
	bool more = true;

	for (int round = 0; more && round < FOLLOW_ROUNDS; round++) {
		more = false;
		OP_TRY(op_target_list(config->settings, &tgids));
		op_vec_each(tgid, &tgids) {
			int added = *tgid == first ? 0 :
						     ioctl(device->samples, OP_IOC_FOLLOW,
							   (unsigned long)*tgid);

			if (added < 0 && errno == ENOTTY)
				return follows_only_one(config, first);
			if (added < 0 && errno != ESRCH)
				return op_error_os(errno, NULL, "cannot follow process %u", *tgid);
			more |= added > 0;
		}
	}
	return NULL;
}

uint32_t op_module_sample_slots(const struct op_source_config *config,
				const struct op_driver_config *sysctls, uint32_t n_cpus)
{
	const uint32_t sizes = OP_SETTING_BIT(OP_SETTING_BUFSIZE) |
			       OP_SETTING_BIT(OP_SETTING_WATERMARK) |
			       OP_SETTING_BIT(OP_SETTING_STACK_SIZE);
	const struct op_settings *s = config->settings;
	uint64_t usual = (uint64_t)sysctls->settings[OP_SETTING_BUFSIZE] * OP_SLOT_SIZE;
	uint64_t size = op_buffer_within_budget(
		usual, op_expected_total_rate(config->events, config->n_events), n_cpus);

	if (size == usual || sysctls->by_hand & sizes || s->buffer_size || s->cpu_buffer_size ||
	    s->buffer_watershed || s->stack_size)
		return 0;
	return (uint32_t)(size / OP_SLOT_SIZE);
}

/*
 * opcontrol's daemon honours the sysctls that the user has set by hand. operf's overrides them, and
 * restores them all once the run has started.
 */
static op_must_check struct op_error *configure_and_start(struct op_module_device *device,
							  struct op_source_config *config)
{
	bool transient = config->settings->transient;
	struct op_driver_config found, wanted;

	OP_TRY(op_driver_config_read(&found));
	wanted = found;
	OP_TRY(op_driver_config_set(&wanted, OP_ALL_SETTINGS & ~(transient ? 0 : found.by_hand),
				    config->settings, config->events, config->n_events,
				    config->notices ?: &(struct op_notices){ 0 }));
	OP_TRY(op_driver_config_events(&wanted, config->events, &config->n_events,
				       device->events.of_counter));
	config->depth = wanted.settings[OP_SETTING_DEPTH];
	config->stack_size = wanted.settings[OP_SETTING_STACK_SIZE];

	uint32_t first = 0, slots = op_module_sample_slots(config, &wanted,
							   (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));

	if (config->settings->pids.n)
		OP_TRY(first_process(config->settings, &first));
	OP_TRY(prepare(device, config, first, slots));

	struct op_error *err = op_driver_config_write(&found, &wanted) ?: start(device, config);

	/* That process has just ended, but others of the target may live. */
	for (int i = 0; err && err->code == ESRCH && i < FOLLOW_ROUNDS; i++) {
		op_error_destroy(err);
		err = first_process(config->settings, &first)	    ?:
			      prepare(device, config, first, slots) ?:
								      start(device, config);
	}
	if (!err && first)
		err = follow_others(device, config, first);

	if (transient)
		op_warn(config->notices, op_driver_config_write(&wanted, &found));
	return err;
}

struct op_error *op_module_device_open(struct op_module_device *device,
				       struct op_source_config *config)
{
	OP_TRY(op_driver_check());
	OP_TRY(open_node(NODE(OP_HASH_MAP_NODE), &device->hash_map));
	OP_TRY(open_node(NODE(OP_NOTE_NODE), &device->notes));

	void *map = mmap(NULL, sizeof(*device->map), PROT_READ, MAP_SHARED, device->hash_map, 0);

	if (map == MAP_FAILED)
		return op_error_os(errno, NULL, "cannot map " NODE(OP_HASH_MAP_NODE));
	device->map = map;
	return configure_and_start(device, config);
}

struct op_error *op_module_device_probe(struct op_module_device *device,
					const struct op_source_config *config)
{
	const struct op_settings *settings = config->settings;
	const struct op_bundle_options options = {
		.application = settings->probe_app,
		.buffer_size = settings->cpu_buffer_size || settings->buffer_size ? 0 : PROBE_SLOTS,
		.stacks = settings->probe_stacks && config->depth,
	};
	op_auto_buffer struct op_buffer bundle = { 0 };

	/* If the kernel refuses a function that a glob matched, try again without it. */
	for (;;) {
		OP_TRY(op_bundle_build(config->probes, &options, &bundle));

		struct op_probe_request request = { .bundle = (uintptr_t)bundle.data,
						    .size = (uint32_t)bundle.size };

		if (!ioctl(device->samples, OP_IOC_PROBES, &request))
			return NULL;

		int code = errno;
		uint32_t point = op_bundle_rejected_point(&bundle, &request.fault);

		if (point == OP_NONE)
			return op_error_os(code, "run as root, on a kernel that is not locked down",
					   "the driver refuses the probes");
		OP_TRY(op_probe_set_refuse(config->probes, point, code));
	}
}

void op_module_device_close(struct op_module_device *device)
{
	op_closep(&device->samples);
	op_closep(&device->notes);
	if (device->map)
		munmap((void *)device->map, sizeof(*device->map));
	device->map = NULL;
	op_closep(&device->hash_map);
}
