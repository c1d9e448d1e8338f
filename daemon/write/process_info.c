// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/process_info.h"

#include "libop/base/text.h"

struct op_process_info *op_process_info_get(struct op_process_info *info)
{
	if (info)
		info->references++;
	return info;
}

void op_process_info_put(struct op_process_info *info)
{
	if (!info || --info->references)
		return;
	free(info->name);
	free(info->command_line);
	free(info);
}

const char *op_process_started_as(const struct op_process_info *info, const struct op_image *exe)
{
	if (!info || !exe)
		return "";

	const char *whole = info->name, *file = op_basename(op_image_path(exe));

	if (whole)
		return strcmp(whole, file) != 0 ? whole : "";
	return strncmp(info->short_name, file, OP_COMM_SIZE - 1) != 0 ? info->short_name : "";
}
