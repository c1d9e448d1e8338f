/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options with which opcontrol and operf choose what to record. */
#ifndef OP_UTILS_COMMON_RECORD_ARGS_H
#define OP_UTILS_COMMON_RECORD_ARGS_H

#include "libop/settings/keys.h"
#include "utils/common/options.h"
#include "utils/common/target.h"

/* A command's own options have values below this. */
enum {
	OP_RECORD_OPTION = 0x100
};

struct op_record_args {
	struct op_settings settings;
	bool given[OP_KEY_COUNT];
	bool system_wide;
};

/* The row for a setting whose short option differs between the commands. */
struct poptOption op_record_option(enum op_key key, char letter);
/* A row that includes the options which they have alike. */
struct poptOption op_record_options(void);
/* The row for --system-wide. */
struct poptOption op_record_system_wide(char letter);
/* The row for --separate. */
struct poptOption op_record_separate(char letter);

/**
 * op_record_next() - take options into @args, up to one of the command's own
 * @option: receives its value, or -1 at the end
 */
op_must_check struct op_error *op_record_next(poptContext popt, struct op_record_args *args,
					      int *option);
/* Sets up @settings to profile the command that @target has forked, from its exec on. */
void op_record_command(struct op_settings *settings, struct op_target *target);

#endif
