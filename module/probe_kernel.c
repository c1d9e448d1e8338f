// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe_kernel.h"

#include <linux/kprobes.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "probe_hit.h"

struct op_kernel_point {
	struct kretprobe probe; /* an entry uses only its kprobe */
	const struct op_bundle_kernel_probe *point;
};

static struct {
	struct op_kernel_point *points;
	/* The registered probes, in the arrays that unregister_k(ret)probes() take. */
	struct kprobe **entries;
	struct kretprobe **exits;
	u32 n_entries, n_exits;
	u64 missed;
} op_kernel;

static int on_entry(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct op_kernel_point *at = container_of(kprobe, struct op_kernel_point, probe.kp);

	op_probe_hit(regs, at->point->id, at->point->flags);
	return 0;
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);

	return probe ? on_entry(&probe->kp, regs) : 0;
}

static int add_point(struct op_kernel_point *at, const struct op_bundle *bundle)
{
	int err;

	at->probe.kp.symbol_name = bundle->strings + at->point->function;
	at->probe.kp.offset = at->point->offset;
	at->probe.kp.flags = KPROBE_FLAG_DISABLED;
	if (at->point->flags & OP_POINT_EXIT) {
		at->probe.handler = on_return;
		at->probe.maxactive = OP_CALLS_IN_FLIGHT(bundle->head->n_kernel);
		err = register_kretprobe(&at->probe);
		if (!err)
			op_kernel.exits[op_kernel.n_exits++] = &at->probe;
	} else {
		at->probe.kp.pre_handler = on_entry;
		err = register_kprobe(&at->probe.kp);
		if (!err)
			op_kernel.entries[op_kernel.n_entries++] = &at->probe.kp;
	}
	return err;
}

/* Enabling a kprobe is slow, so it begins only when every function has been accepted. */
int op_kernel_probes_install(const struct op_bundle *bundle, struct op_bundle_fault *fault)
{
	u32 n = bundle->head->n_kernel;
	int err = 0;

	*fault = (struct op_bundle_fault){ .part = OP_PART_HEAD };
	op_kernel.points = kvcalloc(n, sizeof(*op_kernel.points), GFP_KERNEL);
	op_kernel.entries = kvcalloc(n, sizeof(*op_kernel.entries), GFP_KERNEL);
	op_kernel.exits = kvcalloc(n, sizeof(*op_kernel.exits), GFP_KERNEL);
	if (!op_kernel.points || !op_kernel.entries || !op_kernel.exits)
		return -ENOMEM;
	for (int pass = 0; pass < 2; pass++) {
		for (u32 i = 0; i < n && !err; i++) {
			struct op_kernel_point *at = &op_kernel.points[i];

			*fault = (struct op_bundle_fault){ .part = OP_PART_KERNEL, .index = i };
			if (fatal_signal_pending(current))
				return -EINTR;
			at->point = &bundle->kernel[i];
			err = pass == 0 ? add_point(at, bundle) : enable_kprobe(&at->probe.kp);
			cond_resched();
		}
	}
	return err;
}

void op_kernel_probes_remove(void)
{
	unregister_kprobes(op_kernel.entries, op_kernel.n_entries);
	unregister_kretprobes(op_kernel.exits, op_kernel.n_exits);
	kvfree(op_kernel.exits);
	kvfree(op_kernel.entries);
	kvfree(op_kernel.points);
	memset(&op_kernel, 0, sizeof(op_kernel));
}

u64 op_kernel_probes_missed(void)
{
	u64 before = op_kernel.missed;

	op_kernel.missed = 0;
	for (u32 i = 0; i < op_kernel.n_entries; i++)
		op_kernel.missed += READ_ONCE(op_kernel.entries[i]->nmissed);
	for (u32 i = 0; i < op_kernel.n_exits; i++)
		op_kernel.missed += READ_ONCE(op_kernel.exits[i]->nmissed);
	return op_kernel.missed - before;
}
