/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads generated code from the memory of a running process, and keeps the pages read last.
 *
 * The process's owner can make such a read wait for ever, so a thread of its own makes it. The
 * caller waits for at most 50 ms at a time, and in the long run for at most a quarter of its time.
 */
#ifndef OP_UNWIND_LIVE_CODE_H
#define OP_UNWIND_LIVE_CODE_H

#include "libop/image/image.h"

struct op_live_code;

/* NULL if there is no memory, or no thread could be started. */
struct op_live_code *op_live_code_create(void);
void op_live_code_destroy(struct op_live_code *live);
/*
 * Returns how many bytes it got. They were read after @time (monotonic), or earlier if the process
 * can no longer be read.
 */
size_t op_live_code_read(struct op_live_code *live, const struct op_image *image, uint64_t time,
			 uint64_t address, void *to, size_t size);

#endif
