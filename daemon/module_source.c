// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source.h"
#include "libop/driver/driver.h"

struct op_error *op_module_source_create(struct op_source_config *config, struct op_source **out)
{
	return op_driver_check();
}
