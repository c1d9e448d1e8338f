/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The per-CPU ring buffers. Only its own CPU writes to a buffer, from any context and without a
 * lock. The pages are mapped twice in a row, so neither side ever sees a record wrap.
 */
#ifndef OP_MODULE_BUFFER_H
#define OP_MODULE_BUFFER_H

#include <asm/local64.h>
#include <linux/mm_types.h>

#include "uapi.h"

struct op_cpu_buffer {
	u64 size; /* 0 until allocated; storing it publishes the next three fields */
	u8 *data;
	struct page **pages;
	u64 wake_at; /* the reader is woken when this many bytes are in use */

	u64 head, head_offset;
	atomic_t writing; /* odd while a record is being made */
	bool woken; /* the reader has been woken, and has not looked yet */
	local64_t taken, lost, bytes; /* since the driver was loaded */

	/* The reader owns these. */
	u64 tail ____cacheline_aligned;
	u64 drain_to; /* read() has data to return until the tail gets here */
	u64 lost_before; /* the value of @lost when this run began */
};

/* The free space of a buffer, reserved while one record is written. */
struct op_reservation {
	struct op_cpu_buffer *buffer;
	u8 *data;
	size_t size;
	unsigned long irq_flags;
};

struct op_buffer_totals {
	u64 taken, lost, lost_in_run, bytes;
};

int op_buffers_start(void);
void op_buffers_stop(void);
/* Gives a buffer of this kind to each CPU that is online now or later in the run. May sleep. */
int op_buffers_add_kind(enum op_buffer_kind kind, u32 slots);
int op_buffers_add_cpu(unsigned int cpu);
struct op_buffer_totals op_buffers_total(enum op_buffer_kind kind);

/**
 * op_buffer_begin() - reserve all the free space of this CPU's buffer
 *
 * Return: false if there is none, or if this call interrupted another: the record is then counted
 * as lost. Otherwise interrupts are off until op_buffer_end().
 */
bool op_buffer_begin(enum op_buffer_kind kind, struct op_reservation *reserved);
/* Publishes @size bytes, a whole number of slots; or with 0, counts the record as lost. */
void op_buffer_end(struct op_reservation *reserved, size_t size);

/* The rest is for the reader. Buffers are numbered as uapi.h describes. */
static inline unsigned int op_buffer_count(void)
{
	return OP_BUFFER_KINDS * nr_cpu_ids;
}

/* NULL if the number is out of range, or its CPU cannot exist. */
struct op_cpu_buffer *op_buffer_at(u64 number);
/* Waits for a record that is being written, and returns a head that covers all earlier ones. */
u64 op_buffer_wait_head(struct op_cpu_buffer *buffer);
int op_buffer_map(struct op_cpu_buffer *buffer, struct vm_area_struct *vma);

#endif
