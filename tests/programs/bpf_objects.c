// SPDX-License-Identifier: GPL-2.0-or-later
/* Lists the kernel's BPF programs, maps and links. Unlike bpftool, it loads none of its own. */
#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int list(const char *kind, enum bpf_cmd command)
{
	static union bpf_attr attr;

	for (attr.start_id = 0; !syscall(SYS_bpf, command, &attr, sizeof(attr));
	     attr.start_id = attr.next_id)
		printf("%s %u\n", kind, attr.next_id);
	return errno != ENOENT;
}

int main(void)
{
	return list("program", BPF_PROG_GET_NEXT_ID) || list("map", BPF_MAP_GET_NEXT_ID) ||
	       list("link", BPF_LINK_GET_NEXT_ID);
}
