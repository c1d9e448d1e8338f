/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The per-CPU rings. Only its own CPU writes to one, from any context and without a lock. The pages
 * are mapped twice in a row, so neither side ever sees a record wrap.
 */
#ifndef OP_MODULE_BUFFER_H
#define OP_MODULE_BUFFER_H

#include <asm/local64.h>
#include <linux/mm_types.h>

#include "uapi.h"

struct op_cpu_buffer {
	u64 size; /* 0 until there is memory; publishes the next three */
	u8 *data;
	struct page **pages;
	u64 wake_at; /* bytes in use */

	u64 head, head_offset;
	atomic_t writing; /* odd while a record is being made */
	bool woken; /* the reader has been called, and has not looked yet */
	local64_t taken, lost, bytes; /* since the driver was loaded */

	/* The reader's side. */
	u64 tail ____cacheline_aligned;
	u64 drain_to;
	u64 lost_before; /* this run */
};

/* The space for one record. */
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
/* Gives each CPU, present or to come, a buffer of this kind for the rest of the run. May sleep. */
int op_buffers_add_kind(enum op_buffer_kind kind, u32 slots);
int op_buffers_add_cpu(unsigned int cpu);
struct op_buffer_totals op_buffers_total(enum op_buffer_kind kind);

/**
 * op_buffer_begin() - take all the free space of this CPU's buffer
 *
 * Return: false if there is none, or if this call interrupted another: the record is then counted
 * as lost. Otherwise interrupts are off until op_buffer_end().
 */
bool op_buffer_begin(enum op_buffer_kind kind, struct op_reservation *reserved);
/* Publishes @size bytes, a whole number of slots; or with 0, counts the record as lost. */
void op_buffer_end(struct op_reservation *reserved, size_t size);

/* For the reader, who numbers the buffers as the uapi header does. */
static inline unsigned int op_buffer_count(void)
{
	return OP_BUFFER_KINDS * nr_cpu_ids;
}

/* NULL if the number is out of range, or its CPU cannot exist. */
struct op_cpu_buffer *op_buffer_at(u64 number);
/* A head that covers every record stamped before the call. */
u64 op_buffer_settled_head(struct op_cpu_buffer *buffer);
int op_buffer_map(struct op_cpu_buffer *buffer, struct vm_area_struct *vma);

#endif
