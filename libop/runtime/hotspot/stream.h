/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the compressed numbers of HotSpot's line tables and scopes. */
#ifndef OP_RUNTIME_HOTSPOT_STREAM_H
#define OP_RUNTIME_HOTSPOT_STREAM_H

#include "libop/runtime/hotspot/vm.h"

struct op_jvm_stream {
	const struct op_jvm *vm;
	uint64_t at, since;
	bool failed; /* it stays set */
};

static inline uint8_t op_jvm_byte(struct op_jvm_stream *stream)
{
	uint8_t byte = 0;

	if (!op_remote_read_since(stream->vm->memory, stream->since, stream->at++, &byte, 1))
		stream->failed = true;
	return byte;
}

/* This is Pack200's UNSIGNED5. After Java 17 each byte is one more, so that none is zero. */
static inline uint32_t op_jvm_unsigned(struct op_jvm_stream *stream)
{
	uint32_t excess = stream->vm->version > 17, sum = 0;

	for (unsigned int i = 0; i < 5; i++) {
		uint8_t byte = op_jvm_byte(stream);

		stream->failed |= byte < excess;
		sum += (byte - excess) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

/* The result is modulo 2^32. */
static inline uint32_t op_jvm_signed(struct op_jvm_stream *stream)
{
	uint32_t raw = op_jvm_unsigned(stream);

	return raw >> 1 ^ -(raw & 1);
}

#endif
