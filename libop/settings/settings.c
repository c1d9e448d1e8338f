// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/settings.h"

#include "libop/settings/keys.h"

void op_settings_init(struct op_settings *settings)
{
	*settings = (struct op_settings){
		.depth = OP_DEPTH_DEFAULT,
		.go_stacks = true,
		.runtimes = true,
		.commit_ms = 10000,
		.segment_s = 1800,
	};
}

void op_settings_deinit(struct op_settings *settings)
{
	for (int key = 0; key < OP_KEY_COUNT; key++)
		op_key_reset(settings, key);
}
