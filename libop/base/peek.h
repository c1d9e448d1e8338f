/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a job that reads another process's memory. That process's owner can make a read wait for
 * ever, so a worker thread runs the job. The caller gives up after OP_PEEK_WAIT_NS if the worker is
 * blocked, and after 20 times as long if it only lacks a CPU.
 */
#ifndef OP_BASE_PEEK_H
#define OP_BASE_PEEK_H

#include <stdbool.h>
#include <stddef.h>

#include "libop/base/cleanup.h"

#define OP_PEEK_WAIT_NS (50 * OP_NS_PER_MS)

struct op_peeker;

/* Returns NULL if no thread could be started. Its jobs work on @size bytes, which are zeroed. */
struct op_peeker *op_peeker_create(size_t size);
/* A job that is still running is left to end alone. Then @discard, if set, gets its bytes. */
void op_peeker_destroy(struct op_peeker *peeker, void (*discard)(void *data));

/* The bytes of its jobs, or NULL while one that was given up is still running. */
void *op_peeker_data(struct op_peeker *peeker);
/* Call op_peeker_data() first. Returns false if the job has not ended in time. */
bool op_peeker_run(struct op_peeker *peeker, void (*job)(void *data));

#endif
