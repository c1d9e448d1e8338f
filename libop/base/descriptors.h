/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps caches of open files from using up the descriptors that a process needs for its output. */
#ifndef OP_BASE_DESCRIPTORS_H
#define OP_BASE_DESCRIPTORS_H

#include <stddef.h>

/* For the two segments that may be open, and for files that each thread opens for a moment. */
#define OP_DESCRIPTORS_RESERVED 24

struct op_descriptors {
	size_t limit, open;
	size_t spare; /* neither open nor reserved */
};

struct op_descriptors op_descriptors_count(void);

#endif
