/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of the settings file: KEY=value lines, as OProfile wrote them or a person edits them. */
#ifndef OP_SETTINGS_DAEMONRC_H
#define OP_SETTINGS_DAEMONRC_H

#include "libop/settings/keys.h"

#define OP_DAEMONRC_MAX (8 << 20)

/* The line number of each value, for messages; 0 if the value was absent. */
struct op_rc_lines {
	uint32_t key[OP_KEY_COUNT];
	uint32_t event[OP_EVENTS_MAX];
};

/**
 * op_daemonrc_parse() - apply the text of a file to @settings
 * @name: the file's name, which messages give with the line number
 */
op_must_check struct op_error *op_daemonrc_parse(const char *name, const void *data, size_t size,
						 struct op_settings *settings,
						 struct op_rc_lines *lines,
						 const struct op_notices *notices);
/* Writes the file's text, which a shell can source too. Fails if a value contains a line break. */
op_must_check struct op_error *op_daemonrc_format(const struct op_settings *settings,
						  struct op_buffer *to);

#endif
