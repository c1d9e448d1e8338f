// SPDX-License-Identifier: GPL-2.0-or-later
#include "reader.h"

#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "buffer.h"
#include "entry.h"
#include "notes.h"
#include "probes.h"
#include "state.h"
#include "wakeup.h"

#define OP_DUMP_INTERVAL (HZ / 4)

static void dump_now(struct work_struct *work);

static DECLARE_DELAYED_WORK(op_dump_work, dump_now);
static atomic_t op_dumps, op_root_dumps;
static unsigned long op_last_dump;

/* Protects the reader's fields of every buffer, and the next two variables. */
static DEFINE_MUTEX(op_read_lock);
static u32 op_dumps_seen;
static unsigned int op_next_buffer;

static void dump_now(struct work_struct *work)
{
	WRITE_ONCE(op_last_dump, jiffies);
	atomic_inc(&op_dumps);
	op_wakeup_request();
}

void op_reader_dump(void)
{
	unsigned long since = jiffies - READ_ONCE(op_last_dump);

	lockdep_assert_held(&op_run_lock);
	/* This is ordered before op_dumps, whose change makes the daemon ask for it. */
	if (uid_eq(current_euid(), GLOBAL_ROOT_UID))
		atomic_inc_return(&op_root_dumps);
	if (since < OP_DUMP_INTERVAL)
		schedule_delayed_work(&op_dump_work, OP_DUMP_INTERVAL - since);
	else if (!delayed_work_pending(&op_dump_work))
		dump_now(NULL);
}

bool op_reader_dump_pending(void)
{
	/* The work stops being pending before it counts the dump, so running counts as well. */
	return work_busy(&op_dump_work.work) || atomic_read(&op_dumps) != READ_ONCE(op_dumps_seen);
}

long op_reader_root_dumps(u32 __user *to)
{
	return put_user(atomic_read(&op_root_dumps), to);
}

long op_reader_await(unsigned long events)
{
	if (events & ~(unsigned long)OP_AWAIT_ALL)
		return -EINVAL;
	op_wakeup_await(events);
	if (op_notes_unread())
		op_wakeup_event(OP_AWAIT_NOTE);
	return 0;
}

int op_reader_start(void)
{
	op_wakeup_await(0);
	atomic_set(&op_wakeup_requested, 0);
	atomic_set(&op_dumps, 0);
	atomic_set(&op_root_dumps, 0);
	op_dumps_seen = 0;
	op_last_dump = jiffies - OP_DUMP_INTERVAL;
	return 0;
}

void op_reader_stop(void)
{
	cancel_delayed_work_sync(&op_dump_work);
	op_wakeup_sync();
}

static bool is_due(const struct op_cpu_buffer *buffer)
{
	return READ_ONCE(buffer->woken) || READ_ONCE(buffer->tail) < READ_ONCE(buffer->drain_to);
}

static bool anything_due(void)
{
	if (atomic_read(&op_wakeup_requested) || op_run_state() != OP_RUNNING)
		return true;
	for (unsigned int i = 0; i < op_buffer_count(); i++) {
		struct op_cpu_buffer *buffer = op_buffer_at(i);

		if (buffer && is_due(buffer))
			return true;
	}
	return false;
}

__poll_t op_reader_poll(struct file *file, poll_table *wait)
{
	poll_wait(file, &op_readers, wait);
	return anything_due() ? EPOLLIN | EPOLLRDNORM : 0;
}

/* Sets drain_to in each buffer that has reached its watermark, or in all after a dump. */
static void mark_due(void)
{
	u32 dumps = atomic_read(&op_dumps);

	for (unsigned int i = 0; i < op_buffer_count(); i++) {
		struct op_cpu_buffer *buffer = op_buffer_at(i);

		if (buffer && (xchg(&buffer->woken, false) || dumps != op_dumps_seen))
			WRITE_ONCE(buffer->drain_to, op_buffer_wait_head(buffer));
	}
	WRITE_ONCE(op_dumps_seen, dumps);
}

/*
 * Returns the number of the next buffer, round-robin, that has yet to reach drain_to, or with @any,
 * that is not empty. Returns -1 if there is none.
 */
static int choose_buffer(bool any)
{
	for (unsigned int i = 0; i < op_buffer_count(); i++) {
		unsigned int number = (op_next_buffer + i) % op_buffer_count();
		struct op_cpu_buffer *buffer = op_buffer_at(number);

		if (buffer && buffer->tail < (any ? READ_ONCE(buffer->head) : buffer->drain_to))
			return number;
	}
	return -1;
}

/* Returns the bytes copied, including @head. A failure consumes nothing. */
static ssize_t copy_buffer(unsigned int number, struct op_read_head *head, char __user *to,
			   size_t room)
{
	struct op_cpu_buffer *buffer = op_buffer_at(number);
	u64 used = smp_load_acquire(&buffer->head) - buffer->tail;
	const u8 *from = buffer->data + buffer->tail % buffer->size;
	size_t size = 0;

	room = min_t(u64, room - sizeof(*head), used);
	while (size < room) {
		u32 next = ((const struct op_entry *)(from + size))->size;

		/* OP_IOC_CONSUME can leave the tail inside a record, so the size may be garbage. */
		if (next > room - size || !next || next % OP_SLOT_SIZE)
			break;
		size += next;
		head->count++;
	}
	if (!size)
		return -EINVAL;
	head->cpu = number % nr_cpu_ids;
	head->kind = number / nr_cpu_ids;
	if (copy_to_user(to, head, sizeof(*head)) || copy_to_user(to + sizeof(*head), from, size))
		return -EFAULT;
	smp_store_release(&buffer->tail, buffer->tail + size);
	op_next_buffer = number + 1;
	return sizeof(*head) + size;
}

static ssize_t read_once(char __user *to, size_t room, bool blocking)
{
	struct op_read_head head = { .state = op_run_state(), .version = OP_DRIVER_VERSION };
	bool stopping = head.state == OP_STOPPING;
	bool requested = atomic_xchg(&op_wakeup_requested, 0);
	ssize_t result = -EAGAIN;
	int number;

	mark_due();
	number = choose_buffer(stopping || !blocking);
	if (number >= 0)
		result = copy_buffer(number, &head, to, room);
	else if (stopping ? blocking : requested)
		result = copy_to_user(to, &head, sizeof(head)) ? -EFAULT : sizeof(head);
	if (result < 0 && result != -EAGAIN && requested)
		op_wakeup_request();
	return result;
}

ssize_t op_reader_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	bool blocking = !(file->f_flags & O_NONBLOCK);
	ssize_t result;

	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (size < sizeof(struct op_read_head) + OP_SLOT_SIZE)
		return -EINVAL;
	do {
		if (blocking && wait_event_interruptible(op_readers, anything_due()))
			return -EINTR;
		if (mutex_lock_interruptible(&op_read_lock))
			return -EINTR;
		result = read_once(to, size, blocking);
		mutex_unlock(&op_read_lock);
	} while (result == -EAGAIN && blocking);
	return result;
}

static int get_request(struct op_driver_status *status, const void __user *argument)
{
	if (copy_from_user(status, argument, sizeof(*status)))
		return -EFAULT;
	if (status->n_buffers > op_buffer_count() ||
	    memchr_inv(status->reserved, 0, sizeof(status->reserved)))
		return -EINVAL;
	return 0;
}

static struct op_buffer_status buffer_status(struct op_cpu_buffer *buffer)
{
	struct op_buffer_status status = {};

	if (buffer) {
		xchg(&buffer->woken, false);
		WRITE_ONCE(buffer->drain_to, 0);
		status.head = op_buffer_wait_head(buffer);
		status.tail = buffer->tail;
		status.size = smp_load_acquire(&buffer->size);
		status.lost = local64_read(&buffer->lost) - buffer->lost_before;
	}
	return status;
}

long op_reader_status(struct op_driver_status __user *argument)
{
	struct op_buffer_status __user *to;
	struct op_driver_status status;
	int err = get_request(&status, argument);

	if (err)
		return err;
	to = u64_to_user_ptr(status.buffers);
	mutex_lock(&op_read_lock);
	atomic_xchg(&op_wakeup_requested, 0);
	/* Read the state before the heads, so that they are final if the run is stopping. */
	status.state = op_run_state();
	status.dumps = atomic_read(&op_dumps);
	status.n_cpus = nr_cpu_ids;
	status.notes_lost = op_notes_total().lost_in_run;
	status.throttled = atomic64_read(&op_run.throttled);
	status.cpu_gap_ns = atomic64_read(&op_run.cpu_gap_ns);
	status.probes_missed = op_probes_missed();
	status.largest = op_entry_largest();
	for (u32 i = 0; i < status.n_buffers && !err; i++) {
		struct op_buffer_status one = buffer_status(op_buffer_at(i));

		if (copy_to_user(to + i, &one, sizeof(one)))
			err = -EFAULT;
	}
	if (!err && copy_to_user(argument, &status, sizeof(status)))
		err = -EFAULT;
	if (err)
		op_wakeup_request();
	else
		WRITE_ONCE(op_dumps_seen, status.dumps);
	mutex_unlock(&op_read_lock);
	return err;
}

static bool tail_is_valid(const struct op_cpu_buffer *buffer, u64 tail)
{
	if (!buffer)
		return !tail;
	return tail >= buffer->tail && tail <= READ_ONCE(buffer->head) && !(tail % OP_SLOT_SIZE);
}

long op_reader_consume(const struct op_driver_status __user *argument)
{
	struct op_buffer_status *wanted;
	struct op_driver_status status;
	int err = get_request(&status, argument);

	if (err)
		return err;
	wanted = vmemdup_user(u64_to_user_ptr(status.buffers), status.n_buffers * sizeof(*wanted));
	if (IS_ERR(wanted))
		return PTR_ERR(wanted);
	mutex_lock(&op_read_lock);
	for (u32 i = 0; i < status.n_buffers; i++)
		if (!tail_is_valid(op_buffer_at(i), wanted[i].tail))
			err = -EINVAL;
	for (u32 i = 0; i < status.n_buffers && !err; i++)
		if (wanted[i].tail)
			smp_store_release(&op_buffer_at(i)->tail, wanted[i].tail);
	mutex_unlock(&op_read_lock);
	kvfree(wanted);
	return err;
}
