// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bpf_busy MILLISECONDS: spends most of that CPU time in a BPF program on its own page faults. The
 * kernel runs no BPF sampler on the CPU meanwhile.
 */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stacks/spin.h"

#define LENGTH 4000

int main(int argc, char **argv)
{
	static struct bpf_insn code[LENGTH] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K } };
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_PERF_EVENT,
				.insn_cnt = LENGTH,
				.insns = (long)code,
				.license = (long)"GPL" };
	struct perf_event_attr faults = { .type = PERF_TYPE_SOFTWARE,
					  .size = sizeof(faults),
					  .config = PERF_COUNT_SW_PAGE_FAULTS,
					  .sample_period = 1 };
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;

	int program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	int event = syscall(SYS_perf_event_open, &faults, 0, -1, -1, 0);

	if (argc != 2 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0)
		return 1;
	FOR_MS(atol(argv[1]))
	{
		*(volatile char *)page = 1;
		madvise(page, 4096, MADV_DONTNEED);
	}
	return 0;
}
