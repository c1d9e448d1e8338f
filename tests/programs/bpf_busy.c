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

/* A batch allocates its buffer once. What remains is two copies, of which one keeps samplers out. */
enum {
	BATCH = 8,
	VALUE_SIZE = 256 << 10
};

int main(int argc, char **argv)
{
	static char values[BATCH][VALUE_SIZE];
	static int keys[BATCH];
	union bpf_attr create = { .map_type = BPF_MAP_TYPE_ARRAY,
				  .key_size = sizeof(*keys),
				  .value_size = VALUE_SIZE,
				  .max_entries = 1 };
	union bpf_attr update = { .batch = {
					  .map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &create,
							    sizeof(create)),
					  .keys = (long)keys,
					  .values = (long)values,
					  .count = BATCH,
				  } };

	FOR_MS(atol(argv[1]))
	if (syscall(SYS_bpf, BPF_MAP_UPDATE_BATCH, &update, sizeof(update)) < 0)
		return 1;
	return 0;
}
