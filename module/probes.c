// SPDX-License-Identifier: GPL-2.0-or-later
#include "probes.h"

#include <linux/namei.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "probe_hit.h"
#include "probe_kernel.h"
#include "probe_user.h"
#include "state.h"

/* The installed bundle, which the points refer to, or NULL. */
static void *op_bundle_bytes;

static void count_missed(void)
{
	u64 missed = op_kernel_probes_missed();

	lockdep_assert_held(&op_run_lock);
	atomic64_add(missed, &op_run.probes_missed);
	atomic64_add(missed, &op_probe_state.gaps);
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
	WRITE_ONCE(op_probe_state.armed, false);
	op_user_probes_remove();
	op_kernel_probes_remove();
	path_put(&op_probe_state.application);
	kvfree(op_bundle_bytes);
	op_bundle_bytes = NULL;
	memset(&op_probe_state, 0, sizeof(op_probe_state));
}

static int find_application(const char *name, struct op_bundle_fault *fault)
{
	int err;

	*fault = (struct op_bundle_fault){ .part = OP_PART_APPLICATION };
	if (name[0] != '/')
		return 0;
	err = kern_path(name, LOOKUP_FOLLOW, &op_probe_state.application);
	return err ?: (d_is_reg(op_probe_state.application.dentry) ? 0 : -EINVAL);
}

static int install(u32 size, struct op_bundle_fault *fault)
{
	struct op_bundle bundle;
	int err = op_bundle_parse(op_bundle_bytes, size, &bundle, fault);

	if (err)
		return err;
	op_probe_state.reader = current->tgid;
	err = find_application(bundle.strings + bundle.head->application, fault);
	err = err ?: op_kernel_probes_install(&bundle, fault);
	err = err ?: op_user_probes_install(&bundle, fault);
	if (err)
		return err;
	/*
	 * This comes last because buffers stay for the whole run, and a bundle that is refused must
	 * not decide their size.
	 */
	*fault = (struct op_bundle_fault){ .part = OP_PART_HEAD };
	return op_buffers_add_kind(OP_BUFFER_PROBES,
				   bundle.head->buffer_size ?:
					   op_run.config.settings[OP_SETTING_BUFSIZE]);
}

static int copy_and_install(const struct op_probe_request *request, struct op_bundle_fault *fault)
{
	void *bytes;
	int err;

	if (op_run.state != OP_RUNNING || request->reserved)
		return -EINVAL;
	if (op_bundle_bytes)
		return -EBUSY;
	if (request->size > OP_BUNDLE_MAX_SIZE)
		return -E2BIG;
	bytes = vmemdup_user(u64_to_user_ptr(request->bundle), request->size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	op_bundle_bytes = bytes;
	err = install(request->size, fault);
	if (err)
		op_probes_remove();
	else
		smp_store_release(&op_probe_state.armed, true);
	return err;
}

int op_probes_install(struct op_probe_request __user *argument)
{
	struct op_bundle_fault fault = { .part = OP_PART_HEAD };
	struct op_probe_request request;
	int err;

	lockdep_assert_held(&op_run_lock);
	/*
	 * A breakpoint in the middle of an instruction can change what any program does, so the
	 * capabilities that allow observing are not enough.
	 */
	if (!capable(CAP_SYS_ADMIN) || security_locked_down(LOCKDOWN_KPROBES))
		return -EPERM;
	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	err = copy_and_install(&request, &fault);
	if (err && copy_to_user(&argument->fault, &fault, sizeof(fault)))
		return -EFAULT;
	return err;
}
