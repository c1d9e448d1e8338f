// SPDX-License-Identifier: GPL-2.0-or-later
/* A thread-local variable is found in the code of each TLS model, and so is the thread pointer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "libop/arch/thread_local.h"

#define AT 0x1000
#define CODE(...) \
	(const uint8_t *)(const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })

#define THREAD_POINTER 0xd53bd041 /* mrs x1, tpidr_el0 */
#define PAGE 0xd0000000 /* adrp x0, 0x3000 */
#define SLOT 0x91004000 /* add x0, x0, #16 */
#define LOAD_INDEXED 0xf8606820 /* ldr x0, [x1, x0] */
#define LOAD 0xf9400400 /* ldr x0, [x0, #8] */
#define RETURN 0xd65f03c0

static void expect(const uint8_t *code, size_t size, struct op_thread_local expected)
{
	struct op_thread_local found;

	assert_true(op_thread_local_in(code, size, AT, &found));
	assert_int_equal(found.module_slot, expected.module_slot);
	assert_int_equal(found.offset_slot, expected.offset_slot);
	assert_int_equal(found.is_descriptor, expected.is_descriptor);
	assert_int_equal(found.offset, expected.offset);
	assert_false(op_thread_local_in(code, size - 1, AT, &found));
}

static void a_library_names_a_slot(void **state)
{
	/* ldr x2, [x0, #16]; blr x2 */
	expect(CODE(THREAD_POINTER, PAGE, 0xf9400802, SLOT, 0xd63f0040, LOAD_INDEXED),
	       (struct op_thread_local){ .offset_slot = 0x3018, .is_descriptor = true });
	expect(CODE(PAGE, LOAD, THREAD_POINTER, LOAD_INDEXED),
	       (struct op_thread_local){ .offset_slot = 0x3008 });
	/* bl __tls_get_addr */
	expect(CODE(PAGE, SLOT, 0x94000100, LOAD),
	       (struct op_thread_local){ .module_slot = 0x3010, .offset = 8 });
}

static void a_program_has_the_offset_in_its_code(void **state)
{
	/* add x0, x1, #1, lsl #12 */
	expect(CODE(THREAD_POINTER, 0x91400420, SLOT, LOAD),
	       (struct op_thread_local){ .offset = 0x1018 });
	/* movz x0, #1, lsl #16; movk x0, #32; nop; add x0, x1, x0 */
	expect(CODE(0xd2a00020, 0xf2800400, 0xd503201f, THREAD_POINTER, 0x8b000020, LOAD),
	       (struct op_thread_local){ .offset = 0x10028 });
}

static void other_code_has_none(void **state)
{
	struct op_thread_local found;

	assert_false(op_thread_local_in(CODE(PAGE, LOAD, LOAD), AT, &found));
	assert_false(op_thread_local_in(CODE(THREAD_POINTER, LOAD_INDEXED), AT, &found));
	assert_false(op_thread_local_in(CODE(THREAD_POINTER, PAGE, LOAD, RETURN, LOAD_INDEXED), AT,
					&found));
	/* sub x0, x1, #0x740, which is the thread's descriptor */
	assert_false(op_thread_local_in(CODE(THREAD_POINTER, 0xd11d0020, LOAD), AT, &found));
}

static uint64_t words[512];

static size_t read_words(void *data, uint64_t address, void *to, size_t size)
{
	if (address - AT > sizeof(words) - size)
		return 0;
	memcpy(to, (const uint8_t *)words + (address - AT), size);
	return size;
}

/* These are the sizes that glibc's descriptor has had. */
static void the_thread_pointer_follows_a_descriptor_of_any_size(void **state)
{
	const struct op_file_reader memory = { .read = read_words };
	const uint64_t sizes[] = { 0x700, 0x720, 0x740, 0x790, 0x7c0 }, list = AT + 0xe0;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		memset(words, 0, sizeof(words));
		words[0x440 / 8] = AT + 0xe00; /* another pointer, to zeroes */
		assert_int_equal(op_find_thread_pointer(list, memory), 0);
		words[sizes[i] / 8] = AT + 0xf00;
		words[0xf10 / 8] = AT + sizes[i] + 16;
		assert_int_equal(op_find_thread_pointer(list, memory), AT + sizes[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_library_names_a_slot),
		cmocka_unit_test(a_program_has_the_offset_in_its_code),
		cmocka_unit_test(other_code_has_none),
		cmocka_unit_test(the_thread_pointer_follows_a_descriptor_of_any_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
