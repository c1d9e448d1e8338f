// SPDX-License-Identifier: GPL-2.0-or-later
#include "buffer.h"

#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "state.h"
#include "wakeup.h"

static DEFINE_PER_CPU_ALIGNED(struct op_cpu_buffer, op_buffers[OP_BUFFER_KINDS]);
static DEFINE_MUTEX(op_allocation_lock);
static u32 op_slots[OP_BUFFER_KINDS];

static void free_ring_pages(struct page **pages, size_t n)
{
	for (size_t i = 0; i < n && pages[i]; i++)
		__free_page(pages[i]);
	kvfree(pages);
}

/*
 * Returns the bytes in use at which the reader is woken. The watermark setting counts the slots
 * that are still free. Stacks fill a buffer quickly, so by default the reader is woken early.
 */
static u64 wake_level(u64 size)
{
	u64 left = (u64)op_run.config.settings[OP_SETTING_WATERMARK] * OP_SLOT_SIZE;

	if (!left)
		return size / 4;
	return left < size ? size - left : OP_SLOT_SIZE;
}

static int allocate_buffer(unsigned int cpu, enum op_buffer_kind kind)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	struct op_cpu_buffer *buffer = per_cpu_ptr(&op_buffers[kind], cpu);
	size_t n = DIV_ROUND_UP((size_t)op_slots[kind] * OP_SLOT_SIZE, PAGE_SIZE);
	struct page **pages;

	if (!n || buffer->size)
		return 0;
	pages = kvcalloc(2 * n, sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		pages[i] = pages[n + i] = alloc_pages_node(cpu_to_node(cpu), gfp, 0);
		if (!pages[i])
			goto fail;
		cond_resched();
	}
	buffer->data = vmap(pages, 2 * n, VM_MAP, PAGE_KERNEL);
	if (!buffer->data)
		goto fail;
	buffer->pages = pages;
	buffer->wake_at = wake_level(n * PAGE_SIZE);
	smp_store_release(&buffer->size, n * PAGE_SIZE);
	return 0;
fail:
	free_ring_pages(pages, n);
	return -ENOMEM;
}

int op_buffers_add_kind(enum op_buffer_kind kind, u32 slots)
{
	unsigned int cpu;
	int err = 0;

	mutex_lock(&op_allocation_lock);
	op_slots[kind] = slots;
	for_each_online_cpu(cpu)
		err = err ?: allocate_buffer(cpu, kind);
	mutex_unlock(&op_allocation_lock);
	return err;
}

int op_buffers_add_cpu(unsigned int cpu)
{
	int err = 0;

	mutex_lock(&op_allocation_lock);
	for (int kind = 0; kind < OP_BUFFER_KINDS; kind++)
		err = err ?: allocate_buffer(cpu, kind);
	mutex_unlock(&op_allocation_lock);
	return err;
}

struct op_cpu_buffer *op_buffer_at(u64 number)
{
	if (number >= op_buffer_count() || !cpu_possible(number % nr_cpu_ids))
		return NULL;
	return per_cpu_ptr(&op_buffers[number / nr_cpu_ids], number % nr_cpu_ids);
}

int op_buffers_start(void)
{
	int err;

	for (unsigned int i = 0; i < op_buffer_count(); i++) {
		struct op_cpu_buffer *buffer = op_buffer_at(i);

		if (buffer)
			WRITE_ONCE(buffer->lost_before, local64_read(&buffer->lost));
	}
	err = op_buffers_add_kind(OP_BUFFER_SAMPLES,
				  op_run.request.sample_slots ?:
					  op_run.config.settings[OP_SETTING_BUFSIZE]);
	if (err)
		op_buffers_stop();
	return err;
}

void op_buffers_stop(void)
{
	memset(op_slots, 0, sizeof(op_slots));
	for (unsigned int i = 0; i < op_buffer_count(); i++) {
		struct op_cpu_buffer *buffer = op_buffer_at(i);

		if (!buffer || !buffer->size)
			continue;
		vunmap(buffer->data);
		free_ring_pages(buffer->pages, buffer->size / PAGE_SIZE);
		buffer->data = NULL;
		buffer->pages = NULL;
		buffer->size = buffer->head = buffer->head_offset = 0;
		buffer->tail = buffer->drain_to = 0;
		buffer->woken = false;
	}
}

struct op_buffer_totals op_buffers_total(enum op_buffer_kind kind)
{
	struct op_buffer_totals total = {};
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_buffers[kind], cpu);
		u64 before = smp_load_acquire(&buffer->lost_before);
		u64 lost = local64_read(&buffer->lost);

		total.taken += local64_read(&buffer->taken);
		total.bytes += local64_read(&buffer->bytes);
		total.lost += lost;
		total.lost_in_run += lost - before;
	}
	return total;
}

bool op_buffer_begin(enum op_buffer_kind kind, struct op_reservation *reserved)
{
	struct op_cpu_buffer *buffer;
	u64 size;

	local_irq_save(reserved->irq_flags);
	buffer = this_cpu_ptr(&op_buffers[kind]);
	local64_inc(&buffer->taken);
	size = smp_load_acquire(&buffer->size);
	/*
	 * An NMI that comes between this test and the increment is harmless, because it finishes
	 * its record before this code resumes.
	 */
	if (!size || atomic_read(&buffer->writing) & 1) {
		local64_inc(&buffer->lost);
		local_irq_restore(reserved->irq_flags);
		return false;
	}
	/* This is a full barrier, so the reader sees it before the caller reads the clock. */
	atomic_inc_return(&buffer->writing);
	reserved->buffer = buffer;
	reserved->data = buffer->data + buffer->head_offset;
	reserved->size = size - (buffer->head - smp_load_acquire(&buffer->tail));
	if (!reserved->size)
		op_buffer_end(reserved, 0);
	return reserved->size != 0;
}

void op_buffer_end(struct op_reservation *reserved, size_t size)
{
	struct op_cpu_buffer *buffer = reserved->buffer;
	u64 used = buffer->size - reserved->size + size;

	if (size) {
		buffer->head_offset += size;
		if (buffer->head_offset >= buffer->size)
			buffer->head_offset -= buffer->size;
		local64_add(size, &buffer->bytes);
		smp_store_release(&buffer->head, buffer->head + size);
	} else {
		local64_inc(&buffer->lost);
	}
	if ((used >= buffer->wake_at || !size) && !READ_ONCE(buffer->woken)) {
		WRITE_ONCE(buffer->woken, true);
		op_wakeup_for_buffer();
	}
	atomic_set_release(&buffer->writing, atomic_read(&buffer->writing) + 1);
	local_irq_restore(reserved->irq_flags);
}

u64 op_buffer_wait_head(struct op_cpu_buffer *buffer)
{
	int writing = atomic_read_acquire(&buffer->writing);

	if (writing & 1)
		atomic_cond_read_acquire(&buffer->writing, VAL != writing);
	return smp_load_acquire(&buffer->head);
}

int op_buffer_map(struct op_cpu_buffer *buffer, struct vm_area_struct *vma)
{
	u64 size = smp_load_acquire(&buffer->size);
	unsigned long n = vma_pages(vma);

	if (n > 2 * size / PAGE_SIZE)
		return -EINVAL;
	return vm_insert_pages(vma, vma->vm_start, buffer->pages, &n);
}
