/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens /proc/PID/mem. Yama's default lets only a process's ancestors do that, and the daemon is
 * a sibling of the command that it profiles. So their parent opens the file for it, on request.
 * The kernel's checks apply to the parent, and the command's own settings do not change.
 */
#ifndef OP_BASE_PROC_MEM_H
#define OP_BASE_PROC_MEM_H

#include <stdint.h>

#include "libop/base/error.h"

/* In an entry of /proc/PID/pagemap. To read any other page may wait for a file system. */
#define OP_PAGEMAP_PRESENT_OR_SWAPPED (3ULL << 62)

/* Returns a descriptor for reading, or -1 with errno set. It blocks while the process is in exec. */
int op_proc_mem_open(uint32_t tid);
/* The error, with its cure, for a process whose memory could not be opened for lack of permission. */
op_must_check struct op_error *op_proc_mem_denied(uint32_t tgid, int code);

/* Whether the kernel lets ancestors read what others may not. */
bool op_proc_mem_needs_ancestor(void);
/* Starts a thread that serves requests until the socket that this returns is closed; or gives -1. */
int op_proc_mem_serve(void);
/* Makes op_proc_mem_open() ask on @socket for what it may not open. Call it before any thread starts. */
void op_proc_mem_ask_on(int socket);

#endif
