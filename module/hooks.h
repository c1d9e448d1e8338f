/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places in the kernel that notes come from. */
#ifndef OP_MODULE_HOOKS_H
#define OP_MODULE_HOOKS_H

int op_hooks_start(void);
void op_hooks_stop(void);

#endif
