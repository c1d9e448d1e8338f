// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bpf_busy MILLISECONDS: spends that much CPU time in updates of a BPF map. The kernel runs no BPF
 * sampler on the CPU during one, as during a tracing program, even if another task preempts it.
 */
#include <linux/bpf.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stacks/spin.h"

int main(int argc, char **argv)
{
	static char value[256 << 10];
	int key = 0;
	union bpf_attr create = { .map_type = BPF_MAP_TYPE_ARRAY,
				  .key_size = sizeof(key),
				  .value_size = sizeof(value),
				  .max_entries = 1 };
	union bpf_attr update = { .map_fd =
					  syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create)),
				  .key = (long)&key,
				  .value = (long)value };

	FOR_MS(atol(argv[1]))
	if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)) < 0)
		return 1;
	return 0;
}
