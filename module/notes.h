/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The queue of notes (forks, execs, mappings, exits and kernel code), which all CPUs share. */
#ifndef OP_MODULE_NOTES_H
#define OP_MODULE_NOTES_H

#include <linux/fs.h>

#include "uapi.h"

struct op_note_totals {
	u64 taken, lost, lost_in_run;
};

int op_notes_start(void);
void op_notes_stop(void);
/*
 * Timestamps @note and queues it, or counts it as lost. The reader gets @name, which may be NULL,
 * through the hash map. Not safe in an NMI.
 */
void op_notes_add(struct op_note *note, const char *name);
bool op_notes_unread(void);
struct op_note_totals op_notes_total(void);
ssize_t op_notes_read(struct file *file, char __user *to, size_t size, loff_t *position);

#endif
