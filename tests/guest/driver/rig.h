/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Helpers for the tests of the driver's interface, which use the driver directly, with no daemon.
 */
#ifndef OP_TESTS_GUEST_DRIVER_RIG_H
#define OP_TESTS_GUEST_DRIVER_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/vec.h"
#include "module/uapi.h"

#define SAMPLE_NODE "/dev/" OP_DEVICE_DIR "/" OP_SAMPLE_NODE
#define HASH_MAP_NODE "/dev/" OP_DEVICE_DIR "/" OP_HASH_MAP_NODE
#define NOTE_NODE "/dev/" OP_DEVICE_DIR "/" OP_NOTE_NODE

#define assert_errno(call, code)                    \
	do {                                        \
		errno = 0;                          \
		assert_int_equal((long)(call), -1); \
		assert_int_equal(errno, code);      \
	} while (0)

#define driver_test(test) cmocka_unit_test_teardown(test, rig_reset)
#define each_entry(e) \
	for (const struct op_entry *(e) = entry_after(NULL); (e); (e) = entry_after(e))

extern struct rig {
	int hash_map, notes, samples;
	const struct op_hash_map *map;
	struct op_buffer entries; /* every record that has been read */
	uint64_t n_entries;
} rig;

/* Closes everything, and gives each sysctl its default. */
int rig_reset(void **state);
/* Opens the hash map and the notes. */
void rig_open(void);
/* Opens what is not yet open, and so starts a run. The version need not be given. */
void rig_start(struct op_run_request request);
/* Starts a run that records only this process and its children. */
void rig_start_on_self(uint32_t flags);
/* Reads the samples until EAGAIN. */
void rig_read(void);
/* Stops the run through dump_stop, and reads the remaining samples. */
void rig_finish(void);
const struct op_entry *entry_after(const struct op_entry *entry);
const uint64_t *regs_of(const struct op_entry *entry);
const uint64_t *page_map_of(const struct op_entry *entry);
const uint8_t *stack_of(const struct op_entry *entry);

/* sysctl_put() and sysctl_get() return -1 with errno set on failure; sysctl_set() asserts. */
int sysctl_put(const char *name, const char *text);
int64_t sysctl_get(const char *name);
void sysctl_set(const char *name, uint64_t value);
void set_counter(int number, uint32_t event, uint32_t count);
int write_file(const char *path, const char *text);

/* Uses the CPU until the driver has taken this many more samples. */
void spin_for_samples(int64_t n);
void pin_to(int cpu);
/* Runs @body in a child, and returns its exit status. */
int in_child(int (*body)(void));

int test_devices(void);
int test_sysctls(void);
int test_samples(void);
int test_notes(void);
int test_bundles(void);

#endif
