/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's announcements of modules, CPUs and devices that come and go. */
#ifndef OP_KERNEL_UEVENT_H
#define OP_KERNEL_UEVENT_H

#include <linux/netlink.h>
#include <sys/socket.h>

#include "libop/base/cleanup.h"

/* Returns a non-blocking socket that receives uevents, or -1. */
static inline int op_uevent_socket(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	op_auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				      NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return op_take_fd(fd);
}

#endif
