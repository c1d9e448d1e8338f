// SPDX-License-Identifier: GPL-2.0-or-later
#include "hooks.h"

#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/percpu.h>

#include "arch/arch.h"
#include "filter.h"
#include "notes.h"
#include "recipes.h"
#include "stack.h"
#include "tracepoints.h"

#define OP_MREMAPS_IN_FLIGHT (64 + 2 * num_possible_cpus())

/* A path buffer for each CPU. One is enough, since kprobe handlers do not nest. */
static char __percpu *op_paths;
static bool op_kprobes_ready;

static void note_task(struct op_note *note, struct task_struct *task, const char *name)
{
	note->pid = op_task_pid(task);
	note->tgid = op_task_tgid(task);
	if (note->pid && op_filter_follows(task))
		op_notes_add(note, name);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct op_note note = {
		.type = OP_NOTE_FORK,
		.pid = op_task_pid(parent),
		.tgid = op_task_tgid(parent),
		.addr = op_task_pid(child),
		.len = op_task_tgid(child),
	};

	op_filter_forked(child);
	op_stack_forked(child);
	op_recipes_forked(child);
	if (note.addr && op_filter_follows(child))
		op_notes_add(&note, NULL);
}

static void on_exit(void *data, struct task_struct *task)
{
	note_task(&(struct op_note){ .type = OP_NOTE_EXIT }, task, NULL);
	if (!atomic_read(&task->signal->live))
		op_recipes_forget();
}

/*
 * An exec is noted when it renames its task, which it does after dropping the old mappings and
 * before making the new ones. The tracepoint sched_process_exec would come too late.
 */
static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	bool exec = task == current && task->in_execve;
	struct op_note note = { .type = exec ? OP_NOTE_EXEC : OP_NOTE_RENAME };

	strscpy_pad(note.comm, comm, sizeof(note.comm));
	/* The reader may answer the note with a new recipe. */
	if (exec)
		op_recipes_forget();
	note_task(&note, task, NULL);
	if (exec) {
		op_stack_execed();
		op_filter_execed();
	}
}

static const char *describe_file(struct vm_area_struct *vma, struct op_note *note)
{
	const struct inode *inode = file_user_inode(vma->vm_file);
	const char *path = d_path(file_user_path(vma->vm_file), this_cpu_ptr(op_paths), PATH_MAX);

	note->file.offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	note->file.inode = inode->i_ino;
	note->file.major = MAJOR(inode->i_sb->s_dev);
	note->file.minor = MINOR(inode->i_sb->s_dev);
	note->file.generation = inode->i_generation;
	return IS_ERR(path) ? "//toolong" : path;
}

static void note_mapping(struct vm_area_struct *vma)
{
	struct op_note note = { .type = OP_NOTE_MAP };
	const char *name = NULL;

	if (!READ_ONCE(op_kprobes_ready) || !(vma->vm_flags & VM_EXEC) ||
	    vma->vm_mm != current->mm || !op_filter_follows(current))
		return;
	note.addr = vma->vm_start;
	note.len = vma->vm_end - vma->vm_start;
	if (vma->vm_file)
		name = describe_file(vma, &note);
	else if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	note_task(&note, current, name);
}

/* perf_event_mmap(vma) follows every mmap() and mprotect(), and the loading of a program. */
static int on_mmap(struct kprobe *probe, struct pt_regs *regs)
{
	note_mapping((struct vm_area_struct *)regs_get_kernel_argument(regs, 0));
	return 0;
}

/* copy_vma() returns where mremap() is moving a mapping to. Its arguments vary between kernels. */
static int on_mremap(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vm_area_struct *vma = (struct vm_area_struct *)regs_return_value(regs);

	if (!IS_ERR_OR_NULL(vma))
		note_mapping(vma);
	return 0;
}

/* perf_event_ksymbol(type, address, size, unregister, name) */
static int on_kernel_code(struct kprobe *probe, struct pt_regs *regs)
{
	struct op_note note = {
		.type = OP_NOTE_KERNEL_CODE,
		.flags = (u8)regs_get_kernel_argument(regs, 3) ? OP_NOTE_GONE : 0,
		.addr = regs_get_kernel_argument(regs, 1),
		.len = (u32)regs_get_kernel_argument(regs, 2),
	};

	if (READ_ONCE(op_kprobes_ready))
		op_notes_add(&note, (const char *)regs_get_kernel_argument(regs, 4));
	return 0;
}

static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *mod = data;
	struct op_note note = {
		.type = OP_NOTE_MODULE,
		.flags = state == MODULE_STATE_GOING ? OP_NOTE_GONE : 0,
		.addr = (unsigned long)op_module_text(mod),
		.len = op_module_text_size(mod),
	};

	if (state == MODULE_STATE_COMING || state == MODULE_STATE_GOING)
		op_notes_add(&note, mod->name);
	return NOTIFY_DONE;
}

static struct op_tracepoint op_task_points[] = {
	{ .name = "sched_process_fork", .handler = on_fork },
	{ .name = "sched_process_exit", .handler = on_exit },
	{ .name = "task_rename", .handler = on_rename },
};

static const struct kprobe op_kprobe_templates[] = {
	{ .symbol_name = "perf_event_mmap", .pre_handler = on_mmap },
	{ .symbol_name = "perf_event_ksymbol", .pre_handler = on_kernel_code },
};

static struct kprobe op_kprobes[ARRAY_SIZE(op_kprobe_templates)];
static struct kprobe *op_kprobe_list[ARRAY_SIZE(op_kprobe_templates)];
static struct kretprobe op_mremap_probe;
static struct notifier_block op_module_notifier = { .notifier_call = on_module };

/*
 * Without ftrace, a new kprobe is a breakpoint until the kernel optimises it into a jump. Lockdep
 * treats a breakpoint as an NMI, in which the handlers must not take locks, so they do nothing
 * until the jumps are in place. If that times out, they run from the breakpoints, which also works.
 */
static void wait_for_optimized_kprobes(void)
{
	unsigned long deadline = jiffies + HZ / 2;

	for (size_t i = 0; i < ARRAY_SIZE(op_kprobes); i++)
		while (op_kprobe_awaits_jump(&op_kprobes[i]) && time_before(jiffies, deadline))
			schedule_timeout_uninterruptible(1);
	WRITE_ONCE(op_kprobes_ready, true);
}

/* Registering modifies a kprobe, so each run starts from fresh copies. */
static int attach_kprobes(void)
{
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(op_kprobes); i++) {
		op_kprobes[i] = op_kprobe_templates[i];
		op_kprobe_list[i] = &op_kprobes[i];
	}
	op_mremap_probe = (struct kretprobe){ .kp.symbol_name = "copy_vma",
					      .handler = on_mremap,
					      .maxactive = OP_MREMAPS_IN_FLIGHT };
	WRITE_ONCE(op_kprobes_ready, false);
	err = register_kprobes(op_kprobe_list, ARRAY_SIZE(op_kprobes));
	if (!err) {
		err = register_kretprobe(&op_mremap_probe);
		if (err)
			unregister_kprobes(op_kprobe_list, ARRAY_SIZE(op_kprobes));
	}
	if (err)
		pr_err("cannot place the kprobes that follow mappings: error %d\n", err);
	else
		wait_for_optimized_kprobes();
	return err;
}

static void detach_kprobes(void)
{
	unregister_kretprobe(&op_mremap_probe);
	unregister_kprobes(op_kprobe_list, ARRAY_SIZE(op_kprobes));
}

int op_hooks_start(void)
{
	int err;

	op_paths = __alloc_percpu(PATH_MAX, 1);
	if (!op_paths)
		return -ENOMEM;
	err = op_tracepoints_attach(op_task_points, ARRAY_SIZE(op_task_points));
	if (err)
		goto free_paths;
	err = attach_kprobes();
	if (err)
		goto detach_tracepoints;
	err = register_module_notifier(&op_module_notifier);
	if (err)
		goto detach_kprobes;
	return 0;

detach_kprobes:
	detach_kprobes();
detach_tracepoints:
	op_tracepoints_detach(op_task_points, ARRAY_SIZE(op_task_points));
free_paths:
	free_percpu(op_paths);
	return err;
}

void op_hooks_stop(void)
{
	unregister_module_notifier(&op_module_notifier);
	detach_kprobes();
	op_tracepoints_detach(op_task_points, ARRAY_SIZE(op_task_points));
	free_percpu(op_paths);
}
