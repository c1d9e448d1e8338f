// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * arm64_functions PID TID STEPS
 *
 * Runs a thread of a runtime one instruction at a time. For each that is new at its depth, it
 * prints the address, the instruction, and the runtime's functions from the outermost one on. An emulator takes interrupts
 * only between blocks of instructions, so no sample ever lands inside a prologue there.
 */
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/proc_mem.h"
#include "libop/runtime/readers.h"
#include "libop/runtime/set.h"
#include "tests/judge/target.h"

static struct target target;
static struct op_runtime_set *set;

static struct op_error *install_nothing(void *data, uint32_t tgid, const struct op_recipe *recipe)
{
	return NULL;
}

static struct op_error *find_runtimes(pid_t pid)
{
	const struct op_runtimes_config config = { .readers = op_runtime_readers,
						   .install = install_nothing };
	static struct op_runtimes *all;

	OP_TRY(target_init(&target));
	OP_TRY(target_read_maps(&target, pid));
	OP_TRY(op_runtimes_create(&config, &all));
	op_address_space_each(mapping, &target.space)
		op_runtimes_notice(all, &set, pid, mapping);
	if (!set)
		return op_error_new(ENOENT, NULL, "it has no runtime");
	/* To hand each read to another thread would take most of the time. */
	op_remotes_replace(all->remotes, op_fd_reader(op_proc_mem_open(pid)));
	return NULL;
}

static void print_functions(pid_t tid, const struct op_regs *regs)
{
	static uint8_t bytes[64 << 10];
	struct iovec to = { bytes, sizeof(bytes) };
	struct iovec from = { (void *)regs->r[OP_REG_SP], sizeof(bytes) };
	ssize_t size = process_vm_readv(tid, &to, 1, &from, 1, 0);
	const struct op_stack_copy copy = { .data = { bytes }, .size = { op_max(size, 0) } };
	struct op_runtime_stack stack = {
		.space = &target.space, .regs = regs, .copy = &copy, .tid = tid
	};
	struct op_function function;

	stack.time = op_clock_ns(CLOCK_MONOTONIC);
	target.end = op_runtime_unwind(set, target.unwinder, &stack, target.frames,
				       TARGET_FRAMES_MAX / 2, &target.n);
	printf("%" PRIx64 " %08x %s", regs->r[OP_REG_IP],
	       (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, regs->r[OP_REG_IP], 0),
	       target.end == OP_END_COMPLETE ? "" : ";[truncated]");
	while (target.n--) {
		const struct op_user_frame *frame = &target.frames[target.n];

		if (frame->image && op_image_kind(frame->image) == OP_IMAGE_RUNTIME &&
		    op_image_function(frame->image, frame->offset, &function))
			printf(";%s", function.name);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	pid_t tid = argc == 4 ? (pid_t)strtol(argv[2], NULL, 10) : 0;
	struct op_regs regs = { .word_size = 8 };
	struct op_map seen = { 0 };
	int status;

	if (!tid || ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
	    waitpid(tid, &status, __WALL) != tid ||
	    op_failed(find_runtimes((pid_t)strtol(argv[1], NULL, 10)))) {
		fputs("usage: arm64_functions PID TID STEPS, for a thread of a runtime\n", stderr);
		return 2;
	}
	for (long steps = strtol(argv[3], NULL, 10); steps > 0; steps--) {
		long signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS,
			   &(struct iovec){ regs.r, sizeof(regs.r) }))
			return 1;

		uint64_t place =
			op_hash_mix(op_hash_mix(0, regs.r[OP_REG_IP]), regs.r[OP_REG_SP]) | 1;

		if (!op_map_get(&seen, place) && !op_failed(op_map_set(&seen, place, &seen)))
			print_functions(tid, &regs);
		if (ptrace(PTRACE_SINGLESTEP, tid, 0, signal) ||
		    waitpid(tid, &status, __WALL) != tid)
			return 1;
	}
	return 0;
}
