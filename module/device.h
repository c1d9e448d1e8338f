/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The character device "oprof" and its three nodes. */
#ifndef OP_MODULE_DEVICE_H
#define OP_MODULE_DEVICE_H

int op_device_init(void);
void op_device_exit(void);

#endif
