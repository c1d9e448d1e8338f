// SPDX-License-Identifier: GPL-2.0-or-later
#include "wakeup.h"

#include <linux/irq_work.h>
#include <linux/sched.h>

DECLARE_WAIT_QUEUE_HEAD(op_readers);
atomic_t op_wakeup_requested;
static atomic_t op_awaited;

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(&op_readers);
}

/* An NMI or the scheduler cannot wake a task directly, so the wakeup is deferred to an IRQ. */
static DEFINE_IRQ_WORK(op_wake_work, wake_readers);

void op_wakeup_for_buffer(void)
{
	irq_work_queue(&op_wake_work);
}

void op_wakeup_request(void)
{
	if (!atomic_xchg(&op_wakeup_requested, 1))
		irq_work_queue(&op_wake_work);
}

void op_wakeup_await(u32 events)
{
	atomic_xchg(&op_awaited, events);
}

void op_wakeup_event(enum op_await event)
{
	if (atomic_read(&op_awaited) & event && atomic_xchg(&op_awaited, 0))
		op_wakeup_request();
}

void op_wakeup_sync(void)
{
	irq_work_sync(&op_wake_work);
}
