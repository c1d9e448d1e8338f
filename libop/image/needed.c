// SPDX-License-Identifier: GPL-2.0-or-later
/* Which libraries an image needs. Only the first NEEDED_MAX count. */
#include <limits.h>
#include <xxhash.h>

#include "libop/base/text.h"
#include "libop/elf/dynamic.h"
#include "libop/image/mapped.h"

#define NEEDED_MAX 62

/* Hashes of file names without their directories. */
struct op_needed {
	uint64_t own; /* of DT_SONAME, or else of the image's path */
	size_t n;
	uint64_t v[NEEDED_MAX];
};

static uint64_t hash_of(const char *path)
{
	const char *name = op_basename(path);

	return XXH3_64bits(name, strlen(name));
}

static uint64_t hash_at(const struct op_elf *elf, struct op_span strings, uint64_t at)
{
	char path[NAME_MAX + 1] = "";

	if (at >= strings.size || !op_read_at(elf->fd, strings.offset + at, path,
					      op_min(sizeof(path) - 1, strings.size - at)))
		return 0;
	return hash_of(path);
}

static const struct op_needed *needed_by(struct op_image *image)
{
	struct op_mapped *mapped = op_mapped_of(image);
	struct op_dynamic it;
	struct op_elf elf;

	if (!mapped || mapped->needed || !op_image_elf(image, &elf))
		return mapped ? mapped->needed : NULL;

	struct op_needed *needed = mapped->needed = calloc(1, sizeof(*needed));
	struct op_span strings = op_dynamic_strings(&elf);

	for (op_dynamic_init(&it, &elf); needed && op_dynamic_next(&it);) {
		if (it.tag == DT_SONAME && !needed->own)
			needed->own = hash_at(&elf, strings, it.value);
		if (it.tag == DT_NEEDED && needed->n < NEEDED_MAX)
			needed->v[needed->n++] = hash_at(&elf, strings, it.value);
	}
	if (needed && !needed->own)
		needed->own = hash_of(mapped->path);
	op_image_elf_end(image, &elf);
	return needed;
}

bool op_image_needs(struct op_image *image, struct op_image *library)
{
	const struct op_needed *user = needed_by(image), *used = needed_by(library);

	for (size_t i = 0; user && used && i < user->n; i++)
		if (user->v[i] == used->own)
			return true;
	return false;
}
