/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Attaches to the tracepoints, kprobes and notifier from which notes are made. */
#ifndef OP_MODULE_HOOKS_H
#define OP_MODULE_HOOKS_H

int op_hooks_start(void);
void op_hooks_stop(void);

#endif
