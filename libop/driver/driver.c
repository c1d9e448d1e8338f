// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/driver/driver.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "libop/base/file.h"
#include "libop/base/program.h"

#define MODULE_NAME "oprofile"

enum {
	STDERR_MAX = 4096,
	/* A daemon that has just ended may still be closing the devices. */
	UNLOAD_TRIES = 50,
	UNLOAD_PAUSE_US = 20000
};

bool op_driver_loaded(void)
{
	return !access(OP_SYSCTL_PATH "/version", F_OK);
}

struct op_error *op_driver_check(void)
{
	int64_t version = op_read_number(OP_SYSCTL_PATH "/version", -1);

	if (version < 0)
		return op_error_new(ENODEV, "load it with 'opcontrol --init', or use --source=perf",
				    "the driver oprofile.ko is not loaded");
	if (version != OP_DRIVER_VERSION)
		return op_error_new(
			EPROTO,
			"install both from one release, then run 'opcontrol --deinit' and 'opcontrol --init'",
			"the loaded driver has interface version %" PRId64
			", and this program needs %d",
			version, OP_DRIVER_VERSION);
	return NULL;
}

static op_must_check struct op_error *run_modprobe(struct op_buffer *errors)
{
	op_auto_free char *found = op_find_program("modprobe");
	const struct op_program modprobe = {
		.argv = (char *[]){ found ? "modprobe" : "/sbin/modprobe", MODULE_NAME, NULL },
		.environment = (char *[]){ "LC_ALL=C", NULL },
		.captured = STDERR_FILENO,
		.most = STDERR_MAX,
		.passed = -1,
		.cure = "install kmod, or use --source=perf",
	};
	bool succeeded;

	return op_run_program(&modprobe, errors, &succeeded);
}

static bool is_locked_down(void)
{
	char modes[64];

	op_read_start("/sys/kernel/security/lockdown", modes, sizeof(modes));
	return !geteuid() && *modes && !strstr(modes, "[none]");
}

struct op_error *op_driver_load(void)
{
	op_auto_buffer struct op_buffer errors = { 0 };
	struct utsname system = { 0 };

	if (op_driver_loaded())
		return op_driver_check();
	if (access("/proc/modules", F_OK))
		return op_error_new(ENOENT, "use --source=perf", "this kernel cannot load modules");
	OP_TRY(run_modprobe(&errors));
	if (op_driver_loaded())
		return op_driver_check();

	const char *text = op_buffer_text(&errors);

	uname(&system);
	if (strstr(text, "not found") && strstr(system.version, "PREEMPT_RT"))
		return op_error_new(ENOENT, "use --source=bpf or --source=perf",
				    "the driver does not support PREEMPT_RT kernels, such as %s",
				    system.release);
	if (strstr(text, "not found"))
		return op_error_new(ENOENT, "install it with DKMS, or use --source=perf",
				    "there is no oprofile.ko for Linux %s", system.release);
	/* Under lockdown the kernel says EPERM, even to root, or else that it rejected the key. */
	if (strstr(text, "Key was rejected") || strstr(text, "Required key not available") ||
	    (strstr(text, "not permitted") && is_locked_down()))
		return op_error_new(
			EKEYREJECTED,
			"sign it, as 'Secure Boot' in the manual's driver.md describes, or use --source=bpf",
			"the kernel loads only signed modules, and does not trust oprofile.ko");
	return op_error_new(EIO, geteuid() ? "run this as root" : "'dmesg' may say more",
			    "cannot load the driver: %.*s", (int)strcspn(text, "\n"), text);
}

struct op_error *op_driver_unload(void)
{
	for (int tries = 0; op_driver_loaded(); tries++) {
		if (!syscall(SYS_delete_module, MODULE_NAME, O_NONBLOCK) || errno == ENOENT)
			break;
		if (errno != EWOULDBLOCK)
			return op_error_os(errno, "run this as root", "cannot unload the driver");
		if (tries == UNLOAD_TRIES)
			return op_error_new(EBUSY, "end the operf or oprofiled that is using it",
					    "cannot unload the driver: its devices are open");
		usleep(UNLOAD_PAUSE_US);
	}
	return NULL;
}

static uint32_t settings_for(uint32_t given, uint32_t by_hand)
{
	const uint32_t coupled = OP_DRIVER_FREQUENCY | OP_DRIVER_EVENTS;

	/*
	 * The timer rate and the counters depend on each other, so rewrite both, except one that
	 * was set by hand.
	 */
	return given & coupled ? given | (coupled & ~by_hand) : given;
}

struct op_error *op_driver_configure(const struct op_settings *settings, uint32_t given,
				     const struct op_event *events, uint32_t n_events)
{
	struct op_driver_config old, wanted;

	if (!given || !op_source_may_be_driver(settings->source) || !op_driver_loaded())
		return NULL;
	OP_TRY(op_driver_check());
	OP_TRY(op_driver_config_read(&old));
	wanted = old;
	OP_TRY(op_driver_config_set(&wanted, settings_for(given, old.by_hand), settings, events,
				    n_events, NULL));
	return op_driver_config_write(&old, &wanted);
}
