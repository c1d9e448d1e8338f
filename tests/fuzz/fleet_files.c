// SPDX-License-Identifier: GPL-2.0-or-later
/* Fuzzes a sender's progress and the cache of stacks. The checksum of the first is added here. */
#include <sys/mman.h>

#include "libop/base/file.h"
#include "libop/fleet/read/cache.h"
#include "libop/fleet/send/progress.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_close int fd = memfd_create("input", MFD_CLOEXEC);
	uint64_t checksum = XXH3_64bits_withSeed(data, size, OP_PROGRESS_FORMAT);
	op_auto_vec op_fleet_frame_vec frames = { 0 };
	struct op_progress_record record = { 0 };

	if (!op_write_all(fd, &checksum, sizeof(checksum)) || !op_write_all(fd, data, size))
		abort();
	op_ignore_error(op_progress_load(&record, op_short_path("/proc/self/fd/%d", fd)));
	op_progress_entry(&record, &(struct op_segment){ .sequence = size, .start_s = size });
	op_vec_deinit(&record.segments);
	op_stack_cache_read(
		&(struct op_stack_cache){ .data = fd },
		&(struct op_cached_stack){ .at = sizeof(checksum), .size = (uint32_t)size },
		&frames);
	return 0;
}
