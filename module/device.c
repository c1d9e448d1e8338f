// SPDX-License-Identifier: GPL-2.0-or-later
#include "device.h"

#include <linux/security.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "counters.h"
#include "filter.h"
#include "hash.h"
#include "notes.h"
#include "probes.h"
#include "reader.h"
#include "recipes.h"
#include "run.h"
#include "switches.h"
#include "sysctl.h"

#define OP_DEVICE_NAME "oprof"

static int op_major;
/* Both are protected by op_run_lock. */
static bool op_is_open[OP_MINOR_COUNT];
static struct op_run_request op_request;

static int open_samples(void)
{
	struct op_run_config config;

	if (!op_is_open[OP_MINOR_HASH_MAP])
		return -EINVAL;
	op_sysctl_snapshot(&config);
	return op_run_start(&config, &op_request);
}

static void close_hash_map(void)
{
	op_request = (struct op_run_request){};
	op_hash_put();
}

static int op_release(struct inode *inode, struct file *file)
{
	unsigned int minor = iminor(inode);

	mutex_lock(&op_run_lock);
	if (minor == OP_MINOR_SAMPLES)
		op_run_end();
	else if (minor == OP_MINOR_HASH_MAP)
		close_hash_map();
	op_is_open[minor] = false;
	mutex_unlock(&op_run_lock);
	return 0;
}

/*
 * A mapping holds a reference to its file, which keeps the memory allocated. It is not inherited by
 * children, and is left out of core dumps.
 */
static int op_mmap(struct file *file, struct vm_area_struct *vma)
{
	const u64 stride = OP_BUFFER_OFFSET(0) >> PAGE_SHIFT;
	unsigned int minor = iminor(file_inode(file));
	struct op_cpu_buffer *buffer;

	if (vma->vm_flags & (VM_WRITE | VM_EXEC) || minor == OP_MINOR_NOTES)
		return -EINVAL;
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTDUMP | VM_DONTEXPAND, VM_MAYWRITE | VM_MAYEXEC);
	if (minor == OP_MINOR_HASH_MAP)
		return op_hash_map(vma);
	buffer = vma->vm_pgoff % stride ? NULL : op_buffer_at(vma->vm_pgoff / stride - 1);
	return buffer ? op_buffer_map(buffer, vma) : -EINVAL;
}

static long hash_map_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct op_run_request request;
	int err = -EBUSY;

	if (command != OP_IOC_PREPARE)
		return -ENOTTY;
	if (copy_from_user(&request, (void __user *)argument, sizeof(request)))
		return -EFAULT;
	if (request.version != OP_DRIVER_VERSION)
		return -EPROTO;
	if (request.flags & ~OP_RUN_FLAGS || request.sample_slots > OP_RUN_MAX_SLOTS ||
	    (request.sample_slots && request.sample_slots < OP_RUN_MIN_SLOTS) ||
	    memchr_inv(request.reserved, 0, sizeof(request.reserved)))
		return -EINVAL;
	mutex_lock(&op_run_lock);
	if (op_run.state == OP_STOPPED) {
		op_request = request;
		err = 0;
	}
	mutex_unlock(&op_run_lock);
	return err;
}

static long control(unsigned int command, unsigned long argument)
{
	switch (command) {
	case OP_IOC_PAUSE:
		return argument > 1 ? -EINVAL : op_run_pause(argument);
	case OP_IOC_SLOW_DOWN:
		return op_run_slow_down(argument);
	case OP_IOC_FOLLOW:
		return op_filter_follow(argument);
	case OP_IOC_SET_CGROUP:
		return op_filter_set_cgroup((u64 __user *)argument);
	case OP_IOC_PROBES:
		return op_probes_install((void __user *)argument);
	case OP_IOC_TIMES:
		return op_counters_times((void __user *)argument);
	case OP_IOC_WATCH:
		return op_switches_watch(argument);
	case OP_IOC_RECIPE:
		return op_recipes_set((void __user *)argument);
	default:
		return -ENOTTY;
	}
}

static long samples_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	long result;

	if (command == OP_IOC_STATUS)
		return op_reader_status((void __user *)argument);
	if (command == OP_IOC_CONSUME)
		return op_reader_consume((void __user *)argument);
	if (command == OP_IOC_ROOT_DUMPS)
		return op_reader_root_dumps((void __user *)argument);
	if (command == OP_IOC_AWAIT)
		return op_reader_await(argument);
	mutex_lock(&op_run_lock);
	result = control(command, argument);
	mutex_unlock(&op_run_lock);
	return result;
}

static const struct device_minor {
	const char *name;
	int (*open)(void);
	struct file_operations operations;
} op_nodes[OP_MINOR_COUNT] = {
	[OP_MINOR_SAMPLES] = {
		.name = OP_SAMPLE_NODE,
		.open = open_samples,
		.operations = {
			.owner = THIS_MODULE,
			.read = op_reader_read,
			.poll = op_reader_poll,
			.mmap = op_mmap,
			.unlocked_ioctl = samples_ioctl,
			.compat_ioctl = compat_ptr_ioctl,
			.release = op_release,
		},
	},
	[OP_MINOR_HASH_MAP] = {
		.name = OP_HASH_MAP_NODE,
		.open = op_hash_get,
		.operations = {
			.owner = THIS_MODULE,
			.mmap = op_mmap,
			.unlocked_ioctl = hash_map_ioctl,
			.compat_ioctl = compat_ptr_ioctl,
			.release = op_release,
		},
	},
	[OP_MINOR_NOTES] = {
		.name = OP_NOTE_NODE,
		.operations = {
			.owner = THIS_MODULE,
			.read = op_notes_read,
			.mmap = op_mmap,
			.release = op_release,
		},
	},
};

static int op_open(struct inode *inode, struct file *file)
{
	unsigned int minor = iminor(inode);
	int err;

	/* Samples hold the stacks of every process, and kernel addresses. */
	if (!capable(CAP_SYS_PTRACE) || !capable(CAP_PERFMON) ||
	    security_locked_down(LOCKDOWN_PERF))
		return -EPERM;
	if (minor >= OP_MINOR_COUNT)
		return -EINVAL;
	if (mutex_lock_interruptible(&op_run_lock))
		return -EINTR;
	if (op_is_open[minor])
		err = -EBUSY;
	else
		err = op_nodes[minor].open ? op_nodes[minor].open() : 0;
	if (!err) {
		op_is_open[minor] = true;
		/* Both tables have the same owner, so the module's reference count is right. */
		file->f_op = &op_nodes[minor].operations;
		stream_open(inode, file);
	}
	mutex_unlock(&op_run_lock);
	return err;
}

static const struct file_operations op_operations = { .owner = THIS_MODULE, .open = op_open };

static char *node_path(op_devnode_device *device, umode_t *mode)
{
	return kasprintf(GFP_KERNEL, OP_DEVICE_DIR "/%s", dev_name(device));
}

static struct class op_class = { .name = OP_DEVICE_NAME, .devnode = node_path };

static void remove_nodes(unsigned int n)
{
	while (n--)
		device_destroy(&op_class, MKDEV(op_major, n));
}

int op_device_init(void)
{
	unsigned int minor;
	int err;

	op_major = register_chrdev(0, OP_DEVICE_NAME, &op_operations);
	if (op_major < 0)
		return op_major;
	err = class_register(&op_class);
	if (err)
		goto remove_major;
	for (minor = 0; minor < OP_MINOR_COUNT; minor++) {
		err = PTR_ERR_OR_ZERO(device_create(&op_class, NULL, MKDEV(op_major, minor), NULL,
						    "%s", op_nodes[minor].name));
		if (err)
			goto remove_class;
	}
	return 0;

remove_class:
	remove_nodes(minor);
	class_unregister(&op_class);
remove_major:
	unregister_chrdev(op_major, OP_DEVICE_NAME);
	return err;
}

void op_device_exit(void)
{
	remove_nodes(OP_MINOR_COUNT);
	class_unregister(&op_class);
	unregister_chrdev(op_major, OP_DEVICE_NAME);
}
