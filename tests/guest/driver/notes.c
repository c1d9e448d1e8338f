// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests of the notes, and of the hash map that holds their names. */
#include <linux/bpf.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "daemon/source/module/parse.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "tests/guest/driver/rig.h"

#define PAGE ((size_t)getpagesize())

static struct op_note note;
static struct op_record record;

/* Reads up to the next note of @type, into "note" and "record". */
static bool next(enum op_note_type type)
{
	static struct op_module_name name;

	while (read(rig.notes, &note, sizeof(note)) == sizeof(note))
		if (note.type == type)
			return op_module_parse_note(&note, rig.map, &name, &record);
	return false;
}

static int rename_and_exec(void)
{
	prctl(PR_SET_NAME, "re\nnamed");
	return execl("/usr/bin/sh", "sh", "-c", "kill -9 $$", NULL);
}

static void a_life_is_told_in_order(void **state)
{
	op_auto_free char *shell = realpath("/usr/bin/sh", NULL);
	static const char renamed[32] = "re\nnamed";
	struct stat st;

	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(in_child(rename_and_exec), 128 + SIGKILL);
	assert_true(next(OP_NOTE_FORK));
	assert_int_equal(note.tgid, getpid());

	uint32_t child = record.tgid;

	assert_true(next(OP_NOTE_RENAME));
	assert_memory_equal(&note.file, renamed, sizeof(note.file));
	assert_true(next(OP_NOTE_EXEC));
	assert_string_equal(record.comm, "sh");
	assert_true(next(OP_NOTE_MAP));
	assert_string_equal(record.map.path, shell);
	assert_int_equal(stat(shell, &st), 0);
	assert_int_equal(record.map.inode, st.st_ino);
	assert_int_equal(makedev(record.map.major, record.map.minor), st.st_dev);
	while (strcmp(record.map.path, "[vdso]") != 0)
		assert_true(next(OP_NOTE_MAP));
	assert_true(next(OP_NOTE_EXIT));
	assert_int_equal(note.pid, child);
	assert_int_equal(note.tgid, child);
}

static void assert_anonymous_code(const char *start, size_t size)
{
	assert_true(next(OP_NOTE_MAP));
	assert_ptr_equal(note.addr, start);
	assert_int_equal(note.len, size);
	assert_int_equal(note.hash, 0);
}

static void anonymous_code_is_followed(void **state)
{
	char *area = mmap(NULL, 9 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(mprotect(area + PAGE, PAGE, PROT_READ | PROT_WRITE), 0);
	assert_false(next(OP_NOTE_MAP));
	assert_int_equal(mprotect(area + PAGE, PAGE, PROT_READ | PROT_EXEC), 0);
	assert_anonymous_code(area + PAGE, PAGE);
	assert_ptr_equal(
		mremap(area + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area + 3 * PAGE),
		area + 3 * PAGE);
	assert_anonymous_code(area + 3 * PAGE, 2 * PAGE);
	assert_ptr_equal(mmap(area + 7 * PAGE, PAGE, PROT_READ | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 area + 7 * PAGE);
	assert_anonymous_code(area + 7 * PAGE, PAGE);
	munmap(area, 9 * PAGE);
}

static void assert_module_note(bool gone)
{
	assert_true(next(OP_NOTE_MODULE));
	assert_string_equal(record.code.name, "dummy");
	assert_int_equal(record.code.gone, gone);
	assert_true(record.code.size > 0);
}

static void modules_come_and_go(void **state)
{
	op_auto_buffer struct op_buffer modules = { 0 };
	char address[32];

	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(system("modprobe dummy"), 0); /* NOLINT(cert-env33-c) */
	assert_null(op_read_file(AT_FDCWD, "/proc/modules", 1 << 16, &modules));
	assert_int_equal(syscall(SYS_delete_module, "dummy", 0), 0);
	assert_module_note(false);
	snprintf(address, sizeof(address), "Live %#llx", note.addr);
	assert_non_null(strstr(modules.data, address));
	assert_module_note(true);
}

static void bpf_programs_come_and_go(void **state)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insns = (uintptr_t)code,
		.insn_cnt = OP_ARRAY_SIZE(code),
		.license = (uintptr_t)"GPL",
		.prog_name = "noted",
	};

	assert_int_equal(write_file("/proc/sys/net/core/bpf_jit_enable", "1"), 0);
	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(close((int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr))), 0);
	for (int gone = 0; gone < 2; gone++) {
		do
			assert_true(next(OP_NOTE_KERNEL_CODE));
		while (!op_ends_with(record.code.name, "_noted"));
		assert_int_equal(record.code.gone, gone);
	}
}

static void map_file_named(const char *name)
{
	op_auto_close int fd = memfd_create(name, 0);

	assert_int_equal(munmap(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE, fd, 0), PAGE), 0);
}

/* The first kind of name uses up slots, and the second the pool. */
static const char *name_for(int number, bool deep)
{
	static char name[240];

	for (size_t i = 0; i < sizeof(name) - 1; i++)
		name[i] = deep && i % 3 ? '/' : 'x';
	name[snprintf(name, sizeof(name), "%d", number)] = '-';
	return name;
}

static void check_names(int from, int n, bool deep)
{
	static struct op_note notes[4096];
	struct op_module_name name;
	char expected[300];

	for (int i = 0; i < n; i++)
		map_file_named(name_for(from + i, deep));
	for (int done = 0; done < n;) {
		ssize_t size = read(rig.notes, notes, sizeof(notes));

		assert_true(size > 0);
		for (size_t i = 0; i < (size_t)size / sizeof(*notes); i++) {
			assert_true(op_module_parse_note(&notes[i], rig.map, &name, &record));
			snprintf(expected, sizeof(expected), "/memfd:%s (deleted)",
				 name_for(from + done++, deep));
			assert_string_equal(record.map.path, expected);
		}
	}
}

static void the_hash_map_never_fills_for_good(void **state)
{
	rig_start_on_self(OP_RUN_PAUSED);
	check_names(0, 500, true);
	check_names(500, 2400, false);
	check_names(2900, 2400, false);
	assert_int_equal(sysctl_get("note_buffer_overflow"), 0);
}

static void a_full_note_buffer_keeps_the_oldest(void **state)
{
	char name[16], own[16];

	prctl(PR_GET_NAME, own);
	sysctl_set("notesize", 1536);
	rig_start_on_self(OP_RUN_PAUSED);
	for (int i = 0; i < 2000; i++) {
		snprintf(name, sizeof(name), "%d", i);
		prctl(PR_SET_NAME, name);
	}
	assert_int_equal(sysctl_get("note_buffer_overflow"), 2000 - 1536);
	for (int i = 0; i < 1536; i++) {
		assert_true(next(OP_NOTE_RENAME));
		assert_int_equal(strtol(record.comm, NULL, 10), i);
	}
	assert_false(next(OP_NOTE_RENAME));
	prctl(PR_SET_NAME, own);
	assert_true(next(OP_NOTE_RENAME));
}

static bool was_woken(void)
{
	int ready = poll(&(struct pollfd){ .fd = rig.samples, .events = POLLIN }, 1, 0);

	assert_int_equal(ioctl(rig.samples, OP_IOC_STATUS, &(struct op_driver_status){ 0 }), 0);
	return ready > 0;
}

static void an_awaited_note_wakes_the_reader_once(void **state)
{
	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(ioctl(rig.samples, OP_IOC_AWAIT, (unsigned long)OP_AWAIT_NOTE), 0);
	assert_false(was_woken());
	prctl(PR_SET_NAME, "first");
	assert_true(was_woken());
	prctl(PR_SET_NAME, "second");
	assert_false(was_woken());
	/* Those two are still unread. */
	assert_int_equal(ioctl(rig.samples, OP_IOC_AWAIT, (unsigned long)OP_AWAIT_NOTE), 0);
	assert_true(was_woken());
}

int test_notes(void)
{
	const struct CMUnitTest tests[] = {
		driver_test(a_life_is_told_in_order),
		driver_test(an_awaited_note_wakes_the_reader_once),
		driver_test(anonymous_code_is_followed),
		driver_test(modules_come_and_go),
		driver_test(bpf_programs_come_and_go),
		driver_test(the_hash_map_never_fills_for_good),
		driver_test(a_full_note_buffer_keeps_the_oldest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
