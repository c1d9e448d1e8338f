/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the commands reach oprofiled.
 *
 * Starting: "oprofiled OPTIONS --ready-fd=N" stays in the foreground. N is one end of a
 * SOCK_SEQPACKET pair. On it the daemon sends any number of "warning" replies, then "ok" once it
 * is recording, or "error" before it exits. A transient daemon goes on to take requests there,
 * and shuts down when the other end closes.
 *
 * Requests: SESSION_DIR/control is a SOCK_SEQPACKET socket for the daemon's user and root. Its
 * mode keeps other users out, and the daemon checks each peer's credentials as well. A request is
 * one packet: a word, and for "save" a blank and the name. A reply is one packet of NUL-terminated
 * fields: "ok" and a text, or "warning" or "error" with a message and a cure. Warnings come before
 * the last reply.
 */
#ifndef OP_CONTROL_PROTOCOL_H
#define OP_CONTROL_PROTOCOL_H

#define OP_LOCK_NAME "lock" /* the daemon's pid; flock()ed exclusively for as long as it lives */
#define OP_SOCKET_NAME "control"
#define OP_SAMPLES_NAME "samples"
#define OP_CURRENT_NAME "current"
#define OP_PREVIOUS_NAME "previous"
#define OP_LOG_NAME "oprofiled.log" /* in samples/; operf.log for a transient daemon */
#define OP_OPERF_LOG_NAME "operf.log"

#define OP_PACKET_MAX 8192

/*
 * "status" and "shutdown" answer with "name value" lines: pid, state (running or paused), source,
 * and for this daemon's lifetime samples, stacks_complete, stacks_truncated and lost. If much CPU
 * time had no samples, "shutdown" adds unsampled: a printable sentence on that, with its cure.
 */
#define OP_REQUEST_STATUS "status"
/*
 * Answered with such lines too. With --pid they are: named (how many processes it gave), living
 * (how many of those), and once none lives, orphans (how many of their descendants do).
 */
#define OP_REQUEST_TARGET "target"
#define OP_REQUEST_START "start"
#define OP_REQUEST_STOP "stop" /* turns sampling off, then acts as "dump" */
#define OP_REQUEST_DUMP "dump" /* answered when all earlier samples are in the files */
#define OP_REQUEST_RESET "reset"
#define OP_REQUEST_SAVE "save"
#define OP_REQUEST_SHUTDOWN "shutdown" /* answered when the session is closed and the lock gone */

#endif
