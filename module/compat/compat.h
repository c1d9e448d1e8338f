/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets the driver be written for the newest kernel. Kbuild includes this first in every file. */
#ifndef OP_MODULE_COMPAT_COMPAT_H
#define OP_MODULE_COMPAT_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/device.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sysctl.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "oprofile.ko needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_X86_64) && !(defined(CONFIG_ARM64) && defined(CONFIG_STACKTRACE))
#error "oprofile.ko needs x86-64, or arm64 with STACKTRACE"
#endif
#if !defined(CONFIG_KPROBES) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_PERF_EVENTS) || \
	!defined(CONFIG_CGROUPS)
#error "oprofile.ko needs KPROBES, TRACEPOINTS, PERF_EVENTS and CGROUPS"
#endif
/* There d_path() may sleep, which a kprobe must not. Stacks are copied with interrupts off, too. */
#ifdef CONFIG_PREEMPT_RT
#error "oprofile.ko does not support PREEMPT_RT kernels; without it, oprof uses BPF or perf_event"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define op_devnode_device struct device
#else
#define op_devnode_device const struct device
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_mod(vma, set, clear) ((vma)->vm_flags = ((vma)->vm_flags | (set)) & ~(clear))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
#define OP_PF_WORKER PF_IO_WORKER
#define op_module_text(mod) ((mod)->core_layout.base)
#define op_module_text_size(mod) ((mod)->core_layout.text_size)
#else
#define OP_PF_WORKER PF_USER_WORKER
#define op_module_text(mod) ((mod)->mem[MOD_TEXT].base)
#define op_module_text_size(mod) ((mod)->mem[MOD_TEXT].size)
#endif

/* Older kernels look for an empty entry after the last, so every table is followed by one. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define register_sysctl_sz(path, table, size) register_sysctl(path, table)
#endif

/* These give the path and inode that /proc/PID/maps shows for a file on overlayfs. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define file_user_path(file) (&(file)->f_path)
#endif
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 8, 0)
#define file_user_inode(file) file_inode(file)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define op_ctl_table struct ctl_table
#else
#define op_ctl_table const struct ctl_table
#endif

/* A task that uses this address space, or NULL if unknown. The caller holds rcu_read_lock(). */
#ifdef CONFIG_MEMCG
#define op_mm_owner(mm) rcu_dereference((mm)->owner)
#else
#define op_mm_owner(mm) NULL
#endif

#endif
