/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that record have in common: their options, and the settings that these give. */
#ifndef OP_UTILS_COMMON_RECORD_ARGS_H
#define OP_UTILS_COMMON_RECORD_ARGS_H

#include "libop/settings/keys.h"
#include "utils/common/cli.h"
#include "utils/common/target.h"

/* The IDs of a command's own options must be below OP_RECORD_OPTION. */
enum {
	OP_RECORD_OPTION = 0x100,
	OP_OPTION_SYSTEM_WIDE = OP_RECORD_OPTION,
	OP_OPTION_SEPARATE
};

struct op_record_args {
	struct op_settings settings;
	bool given[OP_KEY_COUNT]; /* which settings the command line has set */
	bool system_wide;
};

/* Returns the popt row for a setting. Each command chooses the short option, or 0 for none. */
struct poptOption op_record_option(enum op_key key, char letter);
/* Returns a row that includes the options that are the same in opcontrol and operf. */
struct poptOption op_record_options(void);
/* The rows for the two options that are not a single setting. */
#define OP_RECORD_SYSTEM_WIDE(letter) \
	OP_SWITCH("system-wide", letter, OP_OPTION_SYSTEM_WIDE, "profile everything; needs root")
#define OP_RECORD_SEPARATE(letter)                                  \
	OP_ARGUMENT("separate", letter, OP_OPTION_SEPARATE, "LIST", \
		    "what to keep apart: none, library, kernel, thread, cpu, all")

/**
 * op_record_next() - parse options into @args until one of the command's own is found
 * @option: receives the ID of that option, or -1 when there are no more
 */
op_must_check struct op_error *op_record_next(poptContext popt, struct op_record_args *args,
					      int *option);
/* Sets up @settings to profile the command that @target has forked, from its exec on. */
op_must_check struct op_error *op_record_command(struct op_settings *settings,
						 struct op_target *target);

#endif
