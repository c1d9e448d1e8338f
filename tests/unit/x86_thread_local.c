// SPDX-License-Identifier: GPL-2.0-or-later
/* A thread-local variable is found in the code that gcc and ld make for each TLS model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/arch/thread_local.h"

#define AT 0x1000
#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

#define LEA_RDI "\x48\x8d\x3d\x00\x20\x00\x00" /* lea 0x2000(%rip),%rdi */
#define CALL "\xe8\x00\x01\x00\x00"
#define THREAD_POINTER "\x64\x48\x8b\x04\x25\x00\x00\x00\x00" /* mov %fs:0,%rax */
#define CANARY "\x64\x48\x8b\x04\x25\x28\x00\x00\x00" /* mov %fs:0x28,%rax */
#define LOAD "\x48\x8b\x10" /* mov (%rax),%rdx */
#define LOAD_FS_8 "\x64\x48\x8b\x50\x08" /* mov %fs:8(%rax),%rdx */
#define LOCAL_EXEC "\x64\x48\x8b\x14\x25\xe8\xff\xff\xff" /* mov %fs:-24,%rdx */

static void expect(const uint8_t *code, size_t size, struct op_thread_local expected)
{
	struct op_thread_local found;

	assert_true(op_thread_local_in(code, size, AT, &found));
	assert_int_equal(found.module_slot, expected.module_slot);
	assert_int_equal(found.offset_slot, expected.offset_slot);
	assert_int_equal(found.offset, expected.offset);
	assert_false(op_thread_local_in(code, size - 1, AT, &found));
}

static void the_dynamic_models_name_a_module(void **state)
{
	expect(CODE("\x66" LEA_RDI "\x66\x66\x48" CALL LOAD),
	       (struct op_thread_local){ .module_slot = 0x3008 });
	expect(CODE(LEA_RDI CALL "\x48\x8b\x50\x10"),
	       (struct op_thread_local){ .module_slot = 0x3007, .offset = 16 });
}

static void initial_exec_and_descriptors_name_an_offset(void **state)
{
	expect(CODE("\x48\x8b\x05\x00\x20\x00\x00" LOAD_FS_8),
	       (struct op_thread_local){ .offset_slot = 0x3007, .offset = 8 });
	expect(CODE("\x48\x8d\x05\x00\x20\x00\x00\xff\x10" LOAD_FS_8),
	       (struct op_thread_local){ .offset_slot = 0x300f, .offset = 8 });
}

static void a_program_has_the_offset_in_its_code(void **state)
{
	const struct op_thread_local expected = { .offset = -24 };

	expect(CODE(LOCAL_EXEC), expected);
	expect(CODE(CANARY LOCAL_EXEC), expected);
	expect(CODE(THREAD_POINTER "\x48\x8d\x40\xe8" LOAD), expected);
	expect(CODE("\x48\xc7\xc0\xe0\xff\xff\xff" LOAD_FS_8), expected);
}

static void other_code_has_none(void **state)
{
	struct op_thread_local found;

	assert_false(op_thread_local_in(CODE(CANARY LOAD), AT, &found));
	assert_false(op_thread_local_in(CODE(CALL LOAD), AT, &found));
	assert_false(op_thread_local_in(CODE("\xc3" LOCAL_EXEC), AT, &found));
	assert_false(op_thread_local_in(CODE(LEA_RDI CALL "\x31\xc0" LOAD), AT, &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_dynamic_models_name_a_module),
		cmocka_unit_test(initial_exec_and_descriptors_name_an_offset),
		cmocka_unit_test(a_program_has_the_offset_in_its_code),
		cmocka_unit_test(other_code_has_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
