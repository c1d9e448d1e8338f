/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The hashes by which a fleet's rows refer to each other. They depend only on what they name, so
 * hosts agree on them without asking. The server stores them, so none of this may change.
 */
#ifndef OP_FLEET_KEYS_H
#define OP_FLEET_KEYS_H

#include <xxhash.h>

#include "libop/profile/profile.h"

/* A frame of a stack. For a runtime's function, see op_fleet_definition_key(). */
struct op_fleet_frame {
	uint64_t image, offset;
};

static inline uint64_t op_key_number(uint64_t key, uint64_t number)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), key);
}

static inline uint64_t op_key_text(uint64_t key, const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text) + 1, key);
}

/* The key of the stack @outer with @frame added inside it. That of the empty stack is 0. */
static inline uint64_t op_fleet_stack_key(uint64_t outer, struct op_fleet_frame frame)
{
	return XXH3_64bits_withSeed(&frame, sizeof(frame), outer) ?: 1;
}

/* One build of the kernel has one key whatever the boot, and one language whatever the run. */
uint64_t op_fleet_image_key(const struct op_ident *ident);
/*
 * Each run numbers a runtime's functions anew. So that hosts share their stacks, a name in a file
 * is an image of its own in the fleet, in which a function's first line takes the place of its number.
 */
uint64_t op_fleet_definition_key(uint64_t language, const struct op_function *function);
uint64_t op_fleet_context_key(const struct op_context *context, const struct op_event *event);

#endif
