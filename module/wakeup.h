/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wakes the process that reads the sample device. */
#ifndef OP_MODULE_WAKEUP_H
#define OP_MODULE_WAKEUP_H

#include <linux/wait.h>

#include "uapi.h"

extern wait_queue_head_t op_readers;
/* 1 if op_wakeup_request() has been called since the reader last cleared it. */
extern atomic_t op_wakeup_requested;

/* Wakes the reader because a buffer has reached its watermark. Safe in any context. */
void op_wakeup_for_buffer(void);
/* Wakes the reader for any other reason, such as new notes or a dump. Safe in any context. */
void op_wakeup_request(void);
/* Replaces the set of enum op_await for which the reader is to be woken once. */
void op_wakeup_await(u32 events);
/* Wakes the reader if it awaits @event. Safe in any context. */
void op_wakeup_event(enum op_await event);
/* Waits until no wakeup is in flight. */
void op_wakeup_sync(void);

#endif
