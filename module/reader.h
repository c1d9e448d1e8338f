/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file operations of the sample device, which hand the buffers over to the reader. */
#ifndef OP_MODULE_READER_H
#define OP_MODULE_READER_H

#include <linux/fs.h>
#include <linux/poll.h>

#include "uapi.h"

int op_reader_start(void);
void op_reader_stop(void);

/* Asks the reader to drain every buffer. Requests that come too fast are delayed and merged. */
void op_reader_dump(void);
bool op_reader_dump_pending(void);
long op_reader_await(unsigned long events);
long op_reader_root_dumps(u32 __user *to);

ssize_t op_reader_read(struct file *file, char __user *to, size_t size, loff_t *position);
__poll_t op_reader_poll(struct file *file, poll_table *wait);
long op_reader_status(struct op_driver_status __user *argument);
long op_reader_consume(const struct op_driver_status __user *argument);

#endif
