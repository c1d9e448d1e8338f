// SPDX-License-Identifier: GPL-2.0-or-later
#include "probes.h"

#include <linux/namei.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "entry.h"
#include "filter.h"
#include "probe_points.h"
#include "run.h"

static struct {
	void *bytes; /* the bundle, which the points refer to; NULL if there is none */
	struct path application; /* empty for all */
	pid_t reader; /* is never probed, or reading hits would make more of them */
	bool armed; /* all points are in place */
	atomic64_t gaps; /* changes whenever a hit goes unrecorded */
} op_probes;

static bool runs_application(struct mm_struct *mm)
{
	struct file *exe;
	bool runs;

	if (!op_probes.application.dentry)
		return true;
	rcu_read_lock();
	exe = mm ? rcu_dereference(mm->exe_file) : NULL;
	runs = exe && file_user_inode(exe) == d_inode(op_probes.application.dentry);
	rcu_read_unlock();
	return runs;
}

/* A task may join the cgroup at any time, so that is left to op_filter_wants(). */
bool op_probe_wants_mm(struct mm_struct *mm)
{
	struct task_struct *task;
	bool wanted;

	rcu_read_lock();
	task = mm == current->mm ? current : op_mm_owner(mm);
	/* With no owner known, the first hit decides. */
	wanted = !task || (op_filter_follows(task) && task->tgid != op_probes.reader);
	rcu_read_unlock();
	return wanted && runs_application(mm);
}

void op_probe_hit(struct pt_regs *regs, u32 id, u32 flags)
{
	struct op_hit hit = {
		.type = OP_ENTRY_PROBE,
		.flags = flags & OP_POINT_EXIT ? OP_ENTRY_EXIT : 0,
		.probe = id,
		.weight = atomic64_read(&op_probes.gaps),
		.regs = regs,
		.stacks = flags & OP_POINT_STACK,
		.user_regs = user_mode(regs),
	};

	if (!smp_load_acquire(&op_probes.armed) || !runs_application(current->mm) ||
	    (current->tgid == op_probes.reader && in_task()))
		return;
	if (op_filter_wants() ? !op_entry_record(&hit) : READ_ONCE(op_run.paused))
		atomic64_inc(&op_probes.gaps);
}

static void count_missed(void)
{
	u64 missed = op_kernel_probes_missed();

	lockdep_assert_held(&op_run_lock);
	atomic64_add(missed, &op_run.probes_missed);
	atomic64_add(missed, &op_probes.gaps);
}

u64 op_probes_missed(void)
{
	mutex_lock(&op_run_lock);
	count_missed();
	mutex_unlock(&op_run_lock);
	return atomic64_read(&op_run.probes_missed);
}

void op_probes_remove(void)
{
	count_missed();
	WRITE_ONCE(op_probes.armed, false);
	op_user_probes_remove();
	op_kernel_probes_remove();
	path_put(&op_probes.application);
	kvfree(op_probes.bytes);
	memset(&op_probes, 0, sizeof(op_probes));
}

static int find_application(const char *name, struct op_bundle_fault *fault)
{
	int err;

	*fault = (struct op_bundle_fault){ .part = OP_PART_APPLICATION };
	if (name[0] != '/')
		return 0;
	err = kern_path(name, LOOKUP_FOLLOW, &op_probes.application);
	return err ?: (d_is_reg(op_probes.application.dentry) ? 0 : -EINVAL);
}

static int install(u32 size, struct op_bundle_fault *fault)
{
	struct op_bundle bundle;
	int err = op_bundle_parse(op_probes.bytes, size, &bundle, fault);

	if (err)
		return err;
	op_probes.reader = current->tgid;
	err = find_application(bundle.strings + bundle.head->application, fault) ?:
		      op_kernel_probes_install(&bundle, fault)			 ?:
		      op_user_probes_install(&bundle, fault);
	if (err)
		return err;
	/* Last, since buffers stay for the run: a refused bundle must not fix their size. */
	*fault = (struct op_bundle_fault){ .part = OP_PART_HEAD };
	return op_buffers_add_kind(OP_BUFFER_PROBES,
				   bundle.head->buffer_size ?:
					   op_run.config.settings[OP_SETTING_BUFSIZE]);
}

static int take(const struct op_probe_request *request, struct op_bundle_fault *fault)
{
	void *bytes;
	int err;

	if (op_run.state != OP_RUNNING || request->reserved)
		return -EINVAL;
	if (op_probes.bytes)
		return -EBUSY;
	if (request->size > OP_BUNDLE_MAX_SIZE)
		return -E2BIG;
	bytes = vmemdup_user(u64_to_user_ptr(request->bundle), request->size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	op_probes.bytes = bytes;
	err = install(request->size, fault);
	if (err)
		op_probes_remove();
	else
		smp_store_release(&op_probes.armed, true);
	return err;
}

int op_probes_install(struct op_probe_request __user *argument)
{
	struct op_bundle_fault fault = { .part = OP_PART_HEAD };
	struct op_probe_request request;
	int err;

	lockdep_assert_held(&op_run_lock);
	/* A point within an instruction changes any program, so watching is not right enough. */
	if (!capable(CAP_SYS_ADMIN) || security_locked_down(LOCKDOWN_KPROBES))
		return -EPERM;
	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	err = take(&request, &fault);
	if (err && copy_to_user(&argument->fault, &fault, sizeof(fault)))
		return -EFAULT;
	return err;
}
