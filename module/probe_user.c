// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe_user.h"

#include <linux/namei.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat/uprobes.h"
#include "probe_hit.h"

struct probed_file {
	struct path path; /* pins the inode and the mount, which a uprobe does not */
	struct inode *inode;
	struct timespec64 modified;
};

struct op_user_point {
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
	const struct probed_file *library;
	const struct op_bundle_offset *point;
};

static struct {
	struct probed_file *libraries;
	struct op_user_point *points;
	u32 n_libraries, n_points;
} op_user;

/* A file that has been overwritten gets no breakpoint: the offset may now split an instruction. */
static bool uprobe_filter(struct uprobe_consumer *consumer, OP_UPROBE_FILTER_ARGS(mm))
{
	const struct probed_file *library =
		container_of(consumer, struct op_user_point, consumer)->library;
	struct timespec64 modified = op_inode_mtime(library->inode);

	return timespec64_equal(&modified, &library->modified) && op_probe_wants_mm(mm);
}

static int on_hit(struct uprobe_consumer *consumer, OP_UPROBE_HANDLER_ARGS(regs))
{
	struct op_user_point *at = container_of(consumer, struct op_user_point, consumer);

	if (!op_probe_wants_mm(current->mm))
		return UPROBE_HANDLER_REMOVE;
	op_probe_hit(regs, at->point->id, at->point->flags);
	return 0;
}

static int add_library(const char *path)
{
	struct probed_file *library = &op_user.libraries[op_user.n_libraries];
	int err = kern_path(path, LOOKUP_FOLLOW, &library->path);

	if (err)
		return err;
	op_user.n_libraries++;
	if (!d_is_reg(library->path.dentry))
		return -EINVAL;
	library->inode = d_real_inode(library->path.dentry);
	library->modified = op_inode_mtime(library->inode);
	return 0;
}

static int add_point(const struct probed_file *library, const struct op_bundle_offset *point)
{
	struct op_user_point *at = &op_user.points[op_user.n_points];

	if (fatal_signal_pending(current))
		return -EINTR;
	if (point->offset >= i_size_read(library->inode))
		return -EINVAL;
	*at = (struct op_user_point){
		.consumer = { .handler = on_hit, .filter = uprobe_filter },
		.library = library,
		.point = point,
	};
	at->uprobe = op_uprobe_add(library->inode, point->offset, &at->consumer);
	if (IS_ERR(at->uprobe))
		return PTR_ERR(at->uprobe);
	op_user.n_points++;
	cond_resched();
	return 0;
}

int op_user_probes_install(const struct op_bundle *bundle, struct op_bundle_fault *fault)
{
	const struct op_bundle_head *head = bundle->head;
	int err = 0;

	*fault = (struct op_bundle_fault){ .part = OP_PART_HEAD };
	op_user.libraries = kvcalloc(head->n_libraries, sizeof(*op_user.libraries), GFP_KERNEL);
	op_user.points = kvcalloc(head->n_offsets, sizeof(*op_user.points), GFP_KERNEL);
	if (!op_user.libraries || !op_user.points)
		return -ENOMEM;
	for (u32 i = 0; i < head->n_libraries && !err; i++) {
		*fault = (struct op_bundle_fault){ .part = OP_PART_LIBRARY, .index = i };
		err = add_library(bundle->strings + bundle->libraries[i].path);
	}
	for (u32 i = 0; i < head->n_libraries && !err; i++) {
		for (u32 n = bundle->libraries[i].n_offsets; n && !err; n--) {
			*fault = (struct op_bundle_fault){ .part = OP_PART_OFFSET,
							   .index = op_user.n_points };
			err = add_point(&op_user.libraries[i], &bundle->offsets[op_user.n_points]);
		}
	}
	return err;
}

void op_user_probes_remove(void)
{
	for (u32 i = 0; i < op_user.n_points; i++) {
		struct op_user_point *at = &op_user.points[i];

		op_uprobe_remove(at->uprobe, at->library->inode, at->point->offset, &at->consumer);
		cond_resched();
	}
	if (op_user.n_points)
		op_uprobes_wait();
	for (u32 i = 0; i < op_user.n_libraries; i++)
		path_put(&op_user.libraries[i].path);
	kvfree(op_user.points);
	kvfree(op_user.libraries);
	memset(&op_user, 0, sizeof(op_user));
}
