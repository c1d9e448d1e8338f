/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds sleepers with a BPF task iterator, which gives their kernel stacks and all their registers. */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_ITERATOR_H
#define OP_DAEMON_SOURCE_SLEEPERS_ITERATOR_H

#include "daemon/source/sleepers/sleeper.h"
#include "libop/base/ids.h"

struct op_task_iterator;

/* Only this needs the privilege to load BPF programs. */
op_must_check struct op_error *op_task_iterator_create(struct op_task_iterator **out);
void op_task_iterator_destroy(struct op_task_iterator *iterator);
/* Adds the sleepers among @tids to @found. Only one thread at a time may call it. */
op_must_check struct op_error *op_task_iterator_find(struct op_task_iterator *iterator,
						     const struct op_ids *tids,
						     struct op_sleepers *found);

#endif
