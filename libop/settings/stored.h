/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The settings on disk: daemonrc, and daemonrc_new for changes made while a daemon runs. */
#ifndef OP_SETTINGS_STORED_H
#define OP_SETTINGS_STORED_H

#include "libop/settings/daemonrc.h"

enum op_stored_file {
	OP_STORED_CURRENT,
	OP_STORED_PENDING
};

struct op_stored {
	struct op_settings settings; /* session_dir is always set */
	struct op_rc_lines lines;
	char *path;
	bool found; /* false if there is no file, and the settings are the defaults */
};

/* Refuses a file that others could have written. Call op_stored_deinit() whatever happens. */
op_must_check struct op_error *op_stored_load(struct op_stored *stored, enum op_stored_file file,
					      const struct op_notices *notices);
void op_stored_deinit(struct op_stored *stored);
/* Prefixes @err with the file's name and @line. Returns @err itself if it is NULL or @line is 0. */
op_must_check struct op_error *op_stored_error_at(const struct op_stored *stored, uint32_t line,
						  struct op_error *err);

/* Checks in advance that @settings can be formatted, and that their directory is writable. */
op_must_check struct op_error *op_stored_prepare(const struct op_settings *settings);
/* Saving the current settings removes the pending ones. */
op_must_check struct op_error *op_stored_save(const struct op_settings *settings,
					      enum op_stored_file file);
/* Makes the pending settings the current ones. */
op_must_check struct op_error *op_stored_promote(void);

#endif
