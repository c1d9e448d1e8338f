// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel's addresses are kept as they are. Each user frame is a varint. One below RECENT names
 * a slot in a table of the frames before it, since a deep stack mostly repeats itself. One below
 * NEARBY names an image, and the offset follows. Any other gives the distance from the last offset
 * that was spelled out, in the same image.
 */
#include "daemon/write/packed.h"

#include "libop/base/hash.h"
#include "libop/base/reader.h"

enum {
	RECENT_BITS = 6,
	RECENT = 1 << RECENT_BITS,
	FIRST_IMAGE = RECENT,
	LATER_IMAGE = 127, /* the index is too large for this byte, and follows it */
	NEARBY,
	FAR = 1 << 30 /* the greatest distance */
};

struct op_packed_frames {
	atomic_uint references;
	uint32_t n_kernel, n_user, n_images;
	size_t size; /* of the encoded frames, which follow @images */
	struct op_packer *packer;
	struct op_image *images[];
};

void op_packer_deinit(struct op_packer *packer)
{
	op_buffer_deinit(&packer->bytes);
	op_vec_deinit(&packer->images);
}

static size_t slot_of(uint64_t offset)
{
	return op_hash_mix(0, offset) >> (64 - RECENT_BITS);
}

static size_t index_of(struct op_packer *packer, struct op_image *image)
{
	size_t i = 0;

	while (i < packer->images.n && packer->images.v[i] != image)
		i++;
	if (i == packer->images.n)
		packer->images.v[packer->images.n++] = image;
	return i;
}

static void encode(struct op_packer *packer, const struct op_hit *hit)
{
	struct op_user_frame recent[RECENT] = { 0 };
	struct op_user_frame last = { 0 };

	op_put_bytes(&packer->bytes, op_hit_kernel(hit), hit->n_kernel * sizeof(uint64_t));
	for (uint32_t i = 0; i < hit->n_user; i++) {
		struct op_user_frame frame = op_hit_user(hit)[i];
		size_t slot = slot_of(frame.offset);

		if (recent[slot].image == frame.image && recent[slot].offset == frame.offset) {
			op_put_varint(&packer->bytes, slot);
			continue;
		}

		uint64_t up = frame.offset - last.offset;

		if (frame.image == last.image && (up <= FAR || -up <= FAR)) {
			op_put_varint(&packer->bytes, NEARBY + (up <= FAR ? 2 * up : 2 * -up + 1));
		} else {
			size_t code = FIRST_IMAGE + index_of(packer, frame.image);

			if (code >= LATER_IMAGE)
				op_put_varint(&packer->bytes, LATER_IMAGE);
			op_put_varint(&packer->bytes, code);
			op_put_varint(&packer->bytes, frame.offset);
		}
		recent[slot] = last = frame;
	}
}

size_t op_packed_bytes(const struct op_packed_frames *frames)
{
	return sizeof(*frames) + frames->n_images * sizeof(struct op_image *) + frames->size;
}

struct op_packed_frames *op_packed_create(struct op_packer *packer, const struct op_hit *hit)
{
	if (packer->bytes.failed)
		op_buffer_deinit(&packer->bytes);
	packer->bytes.size = packer->images.n = 0;
	if (!op_vec_reserve(&packer->images, hit->n_user))
		return NULL;
	encode(packer, hit);

	const struct op_packed_frames head = { .references = 1,
					       .n_kernel = hit->n_kernel,
					       .n_user = hit->n_user,
					       .n_images = (uint32_t)packer->images.n,
					       .size = packer->bytes.size,
					       .packer = packer };
	struct op_packed_frames *frames =
		packer->bytes.failed ? NULL : malloc(op_packed_bytes(&head));

	if (!frames)
		return NULL;
	*frames = head;
	for (uint32_t i = 0; i < head.n_images; i++)
		frames->images[i] = op_image_get(packer->images.v[i]);
	memcpy(frames->images + head.n_images, packer->bytes.data, head.size);
	packer->live_bytes += op_packed_bytes(frames);
	return frames;
}

struct op_packed_frames *op_packed_get(struct op_packed_frames *frames)
{
	frames->references++;
	return frames;
}

void op_packed_put(struct op_packed_frames *frames)
{
	if (--frames->references)
		return;
	for (uint32_t i = 0; i < frames->n_images; i++)
		op_image_put(frames->images[i]);
	frames->packer->live_bytes -= op_packed_bytes(frames);
	free(frames);
}

size_t op_packed_hit_size(const struct op_packed_frames *frames)
{
	return op_hit_size_for(frames->n_kernel, frames->n_user);
}

void op_packed_unpack(const struct op_packed_frames *frames, struct op_hit *hit)
{
	struct op_reader r = op_reader_of(frames->images + frames->n_images, frames->size);
	size_t kernel_bytes = frames->n_kernel * sizeof(uint64_t);
	struct op_user_frame recent[RECENT] = { 0 }, frame = { 0 };

	hit->n_kernel = (uint16_t)frames->n_kernel;
	hit->n_user = frames->n_user;
	memcpy(op_hit_kernel(hit), op_read_bytes(&r, kernel_bytes), kernel_bytes);
	for (uint32_t i = 0; i < frames->n_user; i++) {
		uint64_t code = op_read_varint(&r);

		if (code < RECENT) {
			op_hit_user(hit)[i] = recent[code];
			continue;
		}
		if (code >= NEARBY) {
			code -= NEARBY;
			frame.offset += code % 2 ? -(code / 2) : code / 2;
		} else {
			code = code == LATER_IMAGE ? op_read_varint(&r) : code;
			frame.image = frames->images[code - FIRST_IMAGE];
			frame.offset = op_read_varint(&r);
		}
		op_hit_user(hit)[i] = recent[slot_of(frame.offset)] = frame;
	}
}
