// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Names wait in a queue beside their notes, and enter the hash map only as the notes are read. So
 * the map needs to hold no more than one read's names, and can be emptied between any two reads.
 */
#include "notes.h"

#include <linux/hash.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "hash.h"
#include "state.h"
#include "wakeup.h"

#define OP_NAME_BYTES_PER_NOTE 64
#define OP_FILES_SEEN_BITS 10

/* Positions only grow, and are used modulo @size. Only the reader moves the tail. */
struct fifo_positions {
	u64 head, tail, size;
};

static DEFINE_RAW_SPINLOCK(op_notes_lock); /* protects the positions and the totals */
static DEFINE_MUTEX(op_notes_read_lock); /* also keeps the queues from being freed */

/* While a note is queued, its @hash field holds the length of its name. */
static struct op_note *op_notes;
/* A name that would wrap runs on into PATH_MAX spare bytes instead. */
static char *op_names;
static struct fifo_positions op_note_queue, op_name_queue;
static struct op_note_totals op_totals;
static u64 op_files_seen[1 << OP_FILES_SEEN_BITS];

int op_notes_start(void)
{
	size_t n = op_run.config.settings[OP_SETTING_NOTESIZE];
	bool failed;

	mutex_lock(&op_notes_read_lock);
	op_note_queue = (struct fifo_positions){ .size = n };
	op_name_queue = (struct fifo_positions){ .size = n * OP_NAME_BYTES_PER_NOTE };
	op_totals.lost_in_run = 0;
	memset(op_files_seen, 0, sizeof(op_files_seen));
	op_notes = kvmalloc_array(n, sizeof(*op_notes), GFP_KERNEL | __GFP_NOWARN);
	op_names = kvmalloc(op_name_queue.size + PATH_MAX, GFP_KERNEL | __GFP_NOWARN);
	failed = !op_notes || !op_names;
	mutex_unlock(&op_notes_read_lock);
	if (failed)
		op_notes_stop();
	return failed ? -ENOMEM : 0;
}

void op_notes_stop(void)
{
	mutex_lock(&op_notes_read_lock);
	kvfree(op_notes);
	kvfree(op_names);
	op_notes = NULL;
	op_names = NULL;
	op_note_queue.tail = op_note_queue.head;
	mutex_unlock(&op_notes_read_lock);
}

static u64 room_in(const struct fifo_positions *queue)
{
	return queue->size - (queue->head - queue->tail);
}

static bool is_filling(const struct fifo_positions *queue)
{
	return queue->head - queue->tail >= queue->size / 4;
}

/*
 * Whether @note maps a file that has not been seen lately. The reader is then woken at once, so
 * that it can open the file while the process still exists.
 */
static bool maps_new_file(const struct op_note *note)
{
	u64 key, *seen;

	if (note->type != OP_NOTE_MAP || !note->file.inode)
		return false;
	key = ((u64)note->file.generation << 32 | MKDEV(note->file.major, note->file.minor)) *
		      GOLDEN_RATIO_64 +
	      note->file.inode;
	seen = &op_files_seen[hash_64(key, OP_FILES_SEEN_BITS)];
	if (*seen == key)
		return false;
	*seen = key;
	return true;
}

void op_notes_add(struct op_note *note, const char *name)
{
	unsigned long flags;
	bool wake = true;

	note->hash = name ? strnlen(name, PATH_MAX) : 0;
	raw_spin_lock_irqsave(&op_notes_lock, flags);
	op_totals.taken++;
	if (room_in(&op_note_queue) && room_in(&op_name_queue) >= note->hash) {
		note->time = ktime_get_mono_fast_ns();
		op_notes[op_note_queue.head++ % op_note_queue.size] = *note;
		if (name)
			memcpy(op_names + op_name_queue.head % op_name_queue.size, name,
			       note->hash);
		op_name_queue.head += note->hash;
		wake = maps_new_file(note) || is_filling(&op_note_queue) ||
		       is_filling(&op_name_queue);
	} else {
		op_totals.lost++;
		op_totals.lost_in_run++;
	}
	raw_spin_unlock_irqrestore(&op_notes_lock, flags);
	if (wake)
		op_wakeup_request();
	op_wakeup_event(OP_AWAIT_NOTE);
}

bool op_notes_unread(void)
{
	bool unread;

	raw_spin_lock_irq(&op_notes_lock);
	unread = op_note_queue.head != op_note_queue.tail;
	raw_spin_unlock_irq(&op_notes_lock);
	return unread;
}

struct op_note_totals op_notes_total(void)
{
	struct op_note_totals totals;

	raw_spin_lock_irq(&op_notes_lock);
	totals = op_totals;
	raw_spin_unlock_irq(&op_notes_lock);
	return totals;
}

/* Returns the number of notes copied. A failure consumes none. */
static ssize_t copy_notes(struct op_note __user *to, size_t room)
{
	u64 name_tail = op_name_queue.tail;
	size_t n;

	raw_spin_lock_irq(&op_notes_lock);
	room = min_t(u64, room, op_note_queue.head - op_note_queue.tail);
	raw_spin_unlock_irq(&op_notes_lock);
	if (room)
		op_hash_make_room();
	for (n = 0; n < room; n++) {
		struct op_note note = op_notes[(op_note_queue.tail + n) % op_note_queue.size];
		u32 size = note.hash;

		if (size &&
		    !op_hash_add(op_names + name_tail % op_name_queue.size, size, &note.hash))
			break;
		if (copy_to_user(to + n, &note, sizeof(note)))
			return -EFAULT;
		name_tail += size;
		cond_resched();
	}
	raw_spin_lock_irq(&op_notes_lock);
	op_note_queue.tail += n;
	op_name_queue.tail = name_tail;
	raw_spin_unlock_irq(&op_notes_lock);
	return n;
}

ssize_t op_notes_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	ssize_t n;

	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (size < sizeof(struct op_note))
		return -EINVAL;
	if (mutex_lock_interruptible(&op_notes_read_lock))
		return -EINTR;
	n = copy_notes((struct op_note __user *)to, size / sizeof(struct op_note));
	mutex_unlock(&op_notes_read_lock);
	return n < 0 ? n : n * sizeof(struct op_note);
}
