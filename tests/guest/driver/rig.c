// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/guest/driver/rig.h"

#include <inttypes.h>
#include <sched.h>

#include "libop/base/file.h"
#include "libop/driver/config.h"

struct rig rig = { .hash_map = -1, .notes = -1, .samples = -1 };

static struct op_driver_config defaults;
static cpu_set_t all_cpus;

int write_file(const char *path, const char *text)
{
	op_auto_close int fd = open(path, O_WRONLY);

	return fd >= 0 && op_write_all(fd, text, strlen(text)) ? 0 : -1;
}

int sysctl_put(const char *name, const char *text)
{
	char path[128];

	snprintf(path, sizeof(path), OP_SYSCTL_PATH "/%s", name);
	return write_file(path, text);
}

int64_t sysctl_get(const char *name)
{
	char path[128], text[32] = "";

	snprintf(path, sizeof(path), OP_SYSCTL_PATH "/%s", name);

	op_auto_close int fd = open(path, O_RDONLY);

	return read(fd, text, sizeof(text) - 1) > 0 ? strtoll(text, NULL, 10) : -1;
}

void sysctl_set(const char *name, uint64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 "\n", value);
	assert_int_equal(sysctl_put(name, text), 0);
}

void set_counter(int number, uint32_t event, uint32_t count)
{
	static const char *const fields[] = { "event", "count", "kernel", "user", "enabled" };
	const uint32_t values[] = { event, count, 1, 1, 1 };
	char name[32];

	for (size_t i = 0; i < OP_ARRAY_SIZE(fields); i++) {
		snprintf(name, sizeof(name), "%d/%s", number, fields[i]);
		sysctl_set(name, values[i]);
	}
}

int rig_reset(void **state)
{
	struct op_driver_config now;

	if (rig.map)
		munmap((void *)rig.map, sizeof(*rig.map));
	op_closep(&rig.samples);
	op_closep(&rig.notes);
	op_closep(&rig.hash_map);
	op_buffer_deinit(&rig.entries);
	rig = (struct rig){ .hash_map = -1, .notes = -1, .samples = -1 };
	sched_setaffinity(0, sizeof(all_cpus), &all_cpus);
	return op_failed(op_driver_config_read(&now) ?: op_driver_config_write(&now, &defaults));
}

void rig_open(void)
{
	rig.hash_map = open(HASH_MAP_NODE, O_RDONLY | O_CLOEXEC);
	rig.notes = open(NOTE_NODE, O_RDONLY | O_CLOEXEC);
	assert_true(rig.hash_map >= 0 && rig.notes >= 0);
	rig.map = mmap(NULL, sizeof(*rig.map), PROT_READ, MAP_SHARED, rig.hash_map, 0);
	assert_ptr_not_equal(rig.map, MAP_FAILED);
}

void rig_start(struct op_run_request request)
{
	if (rig.hash_map < 0)
		rig_open();
	request.version = OP_DRIVER_VERSION;
	assert_int_equal(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), 0);
	rig.samples = open(SAMPLE_NODE, O_RDWR | O_CLOEXEC);
	assert_true(rig.samples >= 0);
}

void rig_start_on_self(uint32_t flags)
{
	rig_start((struct op_run_request){ .pid = (uint32_t)getpid(), .flags = flags });
}

void rig_read(void)
{
	static uint64_t block[1 << 17];
	const struct op_read_head *head = (void *)block;
	ssize_t size;

	fcntl(rig.samples, F_SETFL, O_NONBLOCK);
	while ((size = read(rig.samples, block, sizeof(block))) > 0) {
		assert_int_equal(head->version, OP_DRIVER_VERSION);
		op_put_bytes(&rig.entries, head + 1, (size_t)size - sizeof(*head));
		rig.n_entries += head->count;
	}
	assert_int_equal(errno, EAGAIN);
	fcntl(rig.samples, F_SETFL, 0);
}

void rig_finish(void)
{
	sysctl_set("dump_stop", 1);
	rig_read();
}

const struct op_entry *entry_after(const struct op_entry *entry)
{
	size_t at = entry ? (size_t)((const char *)entry - rig.entries.data) + entry->size : 0;

	return at < rig.entries.size ? (const void *)(rig.entries.data + at) : NULL;
}

const uint64_t *regs_of(const struct op_entry *entry)
{
	return (const uint64_t *)(entry + 1);
}

const uint64_t *page_map_of(const struct op_entry *entry)
{
	return regs_of(entry) + (entry->flags & OP_ENTRY_REGS ? OP_ENTRY_N_REGS : 0) +
	       entry->n_kernel + entry->n_links;
}

const uint8_t *stack_of(const struct op_entry *entry)
{
	return (const uint8_t *)(page_map_of(entry) + entry->n_page_map);
}

void spin_for_samples(int64_t n)
{
	for (int64_t end = sysctl_get("total_samples") + n; sysctl_get("total_samples") < end;)
		for (volatile int i = 0; i < 200000; i++)
			;
}

void pin_to(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
}

int in_child(int (*body)(void))
{
	pid_t child = fork();
	int status = -1;

	if (!child)
		_exit(body());
	waitpid(child, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} groups[] = {
		{ "devices", test_devices }, { "sysctls", test_sysctls },
		{ "samples", test_samples }, { "notes", test_notes },
		{ "bundles", test_bundles },
	};

	if (op_failed(op_driver_config_read(&defaults)) ||
	    sched_getaffinity(0, sizeof(all_cpus), &all_cpus))
		return 2;
	if (argc > 2)
		cmocka_set_test_filter(argv[2]);
	for (size_t i = 0; argc > 1 && i < OP_ARRAY_SIZE(groups); i++)
		if (!strcmp(argv[1], groups[i].name))
			return groups[i].run() != 0;
	return 2;
}
