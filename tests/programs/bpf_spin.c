// SPDX-License-Identifier: GPL-2.0-or-later
/* bpf_spin NAME MILLISECONDS: loads a busy BPF program of that name, and runs it. */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stacks/spin.h"

int main(int argc, char **argv)
{
	static struct bpf_insn code[2000] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insn_cnt = 2000,
				.insns = (long)code,
				.license = (long)"GPL" };
	char packet[64] = "";

	for (int i = 1; i < 1999; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3 };
	code[1999].code = BPF_JMP | BPF_EXIT;
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[1]);
	prctl(PR_SET_NAME, argv[1]);

	union bpf_attr run = { .test = { .prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load,
							    sizeof(load)),
					 .data_size_in = sizeof(packet),
					 .data_in = (long)packet,
					 .repeat = 100 } };

	FOR_MS(atol(argv[2]))
	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) < 0)
		return 1;
	return 0;
}
