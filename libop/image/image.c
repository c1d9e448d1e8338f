// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/ops.h"

#include <string.h>
#include <xxhash.h>

#include "libop/arch/native.h"
#include "libop/base/clock.h"

void op_image_init(struct op_image *image, const struct op_image_ops *ops, enum op_image_kind kind,
		   const char *path)
{
	static atomic_uint last_serial;

	image->ops = ops;
	atomic_init(&image->references, 1);
	image->serial = atomic_fetch_add(&last_serial, 1) + 1;
	image->identified = false;
	image->base = 0;
	image->ident = (struct op_ident){ .kind = kind, .path = path };
	if (op_image_kind_has_machine(kind))
		image->ident.machine = op_arch_machine(sizeof(long));
}

void op_image_set_instance_id(struct op_image *image, const void *key, size_t size)
{
	const char *boot = op_boot_id();
	XXH64_canonical_t hash;

	XXH64_canonicalFromHash(&hash,
				XXH3_64bits_withSeed(key, size, XXH3_64bits(boot, strlen(boot))));
	image->ident.id_kind = OP_ID_INSTANCE;
	image->ident.id_size = sizeof(hash);
	memcpy(image->ident.id, &hash, sizeof(hash));
}

struct op_image *op_image_get(struct op_image *image)
{
	if (image)
		atomic_fetch_add_explicit(&image->references, 1, memory_order_relaxed);
	return image;
}

void op_image_put(struct op_image *image)
{
	if (image && atomic_fetch_sub_explicit(&image->references, 1, memory_order_acq_rel) == 1)
		image->ops->destroy(image);
}

uint32_t op_image_serial(const struct op_image *image)
{
	return image->serial;
}

enum op_image_kind op_image_kind(const struct op_image *image)
{
	return image->ident.kind;
}

uint64_t op_image_base(const struct op_image *image)
{
	return image->base;
}

bool op_image_has_code(const struct op_image *image, uint64_t offset, uint64_t size)
{
	for (size_t i = 0; i < image->ident.n_loads; i++) {
		const struct op_load *load = &image->ident.loads[i];
		uint64_t start = image->base + load->offset;

		if (offset - start < load->size || start - offset < size)
			return true;
	}
	return false;
}

const char *op_image_path(const struct op_image *image)
{
	return image->ident.path;
}

const struct op_ident *op_image_ident(struct op_image *image)
{
	if (!image->identified && image->ops->identify)
		image->ops->identify(image);
	image->identified = true;
	return &image->ident;
}

bool op_image_function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	return image->ops->function && image->ops->function(image, offset, out);
}

bool op_image_code(struct op_image *image, const struct op_function *function,
		   struct op_buffer *code)
{
	return image->ops->code && image->ops->code(image, function, code);
}
