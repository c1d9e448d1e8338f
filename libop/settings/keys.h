/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Converts each setting to and from text. One table serves daemonrc, the daemon's arguments and the
 * commands' options.
 */
#ifndef OP_SETTINGS_KEYS_H
#define OP_SETTINGS_KEYS_H

#include "libop/base/buffer.h"
#include "libop/settings/settings.h"

/* In the order of daemonrc. */
enum op_key {
	OP_KEY_SESSION_DIR,
	OP_KEY_EVENTS,
	OP_KEY_SEPARATE_LIB,
	OP_KEY_SEPARATE_KERNEL,
	OP_KEY_SEPARATE_THREAD,
	OP_KEY_SEPARATE_CPU,
	OP_KEY_VMLINUX,
	OP_KEY_IMAGES,
	OP_KEY_BUFFER_SIZE,
	OP_KEY_WATERSHED,
	OP_KEY_CPU_BUFFER_SIZE,
	OP_KEY_NOTE_SIZE,
	OP_KEY_DEPTH,
	OP_KEY_KERNEL_RANGE,
	OP_KEY_SOURCE,
	OP_KEY_FREQUENCY,
	OP_KEY_PID,
	OP_KEY_CGROUP,
	OP_KEY_UNIT,
	OP_KEY_STACK_SIZE,
	OP_KEY_GO_STACKS,
	OP_KEY_RUNTIMES,
	OP_KEY_RETAIN,
	OP_KEY_MAX_SIZE,
	OP_KEY_MAX_OVERHEAD,
	OP_KEY_COMMIT_INTERVAL,
	OP_KEY_SEGMENT_TIME,
	OP_KEY_TICK,
	OP_KEY_OFF_CPU,
	OP_KEY_COMMAND_LINES,
	OP_KEY_PROBES,
	OP_KEY_PROBE_APP,
	OP_KEY_PROBE_COUNT,
	OP_KEY_PROBE_STACKS,
	OP_KEY_VERBOSE,
	OP_KEY_PAUSED,
	OP_KEY_ON_EXEC,
	OP_KEY_TRANSIENT,
	OP_KEY_ROTATE,
	OP_KEY_SESSION,
	OP_KEY_COMMAND,
	OP_KEY_PROGRAM,
	OP_KEY_COUNT
};

enum op_key_type {
	OP_TYPE_TEXT,
	OP_TYPE_LIST,
	OP_TYPE_IDS, /* a set of numbers, written as one value; setting it adds to it */
	OP_TYPE_SWITCH,
	OP_TYPE_NUMBER,
	OP_TYPE_BYTES,
	OP_TYPE_TIME,
	OP_TYPE_PERCENT,
	OP_TYPE_CHOICE,
	OP_TYPE_WORDS,
};

struct op_key_info {
	const char *option;
	const char *rc; /* its name in daemonrc; NULL for a setting that is never stored */
	const char *argument, *help;
	size_t offset, size; /* of its field in struct op_settings */
	const char *unset; /* the words that reset it to its default, separated by '|' */
	uint64_t min, max;
	/* For a time, the field's unit in ms. For a switch that shares its field, its bit. */
	uint64_t unit;
	const char *const *words;
	enum op_key_type type;
	bool commas; /* one value may add several items, separated by commas */
	bool always; /* written to daemonrc even at its default, as OProfile does */
	op_must_check struct op_error *(*check)(const char *text);
};

#define OP_LIST_MAX 65536

extern const struct op_key_info op_keys[OP_KEY_COUNT];

/* Sets a value, or adds to a list. Only its syntax and range are checked; see validate.h. */
op_must_check struct op_error *op_key_set(struct op_settings *settings, enum op_key key,
					  const char *text);
void op_key_reset(struct op_settings *settings, enum op_key key);
/* How many values differ from the default: a list's length, else 0 or 1. */
size_t op_key_length(const struct op_settings *settings, enum op_key key);
/* Appends the value, or item @index of a list, as op_key_set() takes it. */
void op_key_put(struct op_buffer *to, const struct op_settings *settings, enum op_key key,
		size_t index);
/* Appends the items of a list with commas between them; any other value as op_key_put(). */
void op_key_put_all(struct op_buffer *to, const struct op_settings *settings, enum op_key key);

#endif
