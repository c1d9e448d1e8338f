/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One interface to the uprobe functions, which changed in Linux 6.12 and again in 6.13. */
#ifndef OP_MODULE_COMPAT_UPROBES_H
#define OP_MODULE_COMPAT_UPROBES_H

#include <linux/uprobes.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define OP_UPROBE_HANDLER_ARGS(regs) struct pt_regs *regs
#else
#define OP_UPROBE_HANDLER_ARGS(regs) struct pt_regs *regs, __u64 *cookie
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#define OP_UPROBE_FILTER_ARGS(mm) enum uprobe_filter_ctx context, struct mm_struct *mm
#define op_uprobe_add(inode, offset, consumer) ERR_PTR(uprobe_register(inode, offset, consumer))
#define op_uprobe_remove(uprobe, inode, offset, consumer) uprobe_unregister(inode, offset, consumer)
#define op_uprobes_wait() ((void)0)
#else
#define OP_UPROBE_FILTER_ARGS(mm) struct mm_struct *mm
#define op_uprobe_add(inode, offset, consumer) uprobe_register(inode, offset, 0, consumer)
#define op_uprobe_remove(uprobe, inode, offset, consumer) uprobe_unregister_nosync(uprobe, consumer)
#define op_uprobes_wait() uprobe_unregister_sync()
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define op_inode_mtime(inode) ((inode)->i_mtime)
#else
#define op_inode_mtime(inode) inode_get_mtime(inode)
#endif

#endif
