// SPDX-License-Identifier: GPL-2.0-or-later
#include "state.h"

struct op_run op_run;
DEFINE_MUTEX(op_run_lock);
