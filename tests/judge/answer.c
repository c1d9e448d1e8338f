// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The unwinder's side of ask_gdb.py. Each request is a line, "TID WORD_SIZE STACK_SIZE" and the
 * registers, followed by the stack's bytes. Each answer is a line: how the stack ends, then the
 * addresses of its frames.
 */
#include <inttypes.h>

#include "tests/judge/target.h"

static struct target target;

static bool answer(char *request)
{
	static uint8_t stack[1 << 20];
	pid_t tid = (pid_t)strtol(request, &request, 10);
	struct op_regs regs = { .word_size = strtoul(request, &request, 10) };
	size_t size = strtoul(request, &request, 10);

	for (size_t i = 0; i < OP_REG_COUNT; i++)
		regs.r[i] = strtoull(request, &request, 10);
	if (size > sizeof(stack) || fread(stack, 1, size, stdin) != size ||
	    op_failed(target_read_maps(&target, tid)))
		return false;
	target_unwind(&target, &regs, stack, size);
	fputs(op_stack_end_name(target.end), stdout);
	for (uint32_t i = 0; i < target.n; i++)
		printf(" %" PRIu64, target.addresses[i]);
	putchar('\n');
	return !fflush(stdout);
}

int main(void)
{
	char request[1024];
	bool ok = !op_failed(target_init(&target));

	while (ok && fgets(request, sizeof(request), stdin))
		ok = answer(request);
	target_deinit(&target);
	return !ok;
}
