// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/functions.h"

#include <pthread.h>
#include <string.h>

#include "libop/base/clock.h"
#include "libop/base/strings.h"
#include "libop/base/table.h"
#include "libop/image/ops.h"
#include "libop/runtime/reader.h"

struct source_function {
	const char *name, *file;
	uint64_t line;
};

struct language_image {
	struct op_image image;
	struct op_strings strings;
	pthread_mutex_t lock; /* for @functions, whose entries move */
	struct op_table functions;
};

static void destroy(struct op_image *image)
{
	struct language_image *language = (struct language_image *)image;

	op_strings_deinit(&language->strings);
	op_table_deinit(&language->functions);
	pthread_mutex_destroy(&language->lock);
	free(language);
}

static bool find_function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	struct language_image *language = (struct language_image *)image;
	uint32_t number = (uint32_t)(offset >> OP_LINE_BITS);

	pthread_mutex_lock(&language->lock);

	struct source_function found =
		*(struct source_function *)op_table_at(&language->functions, number);

	pthread_mutex_unlock(&language->lock);
	*out = (struct op_function){ .start = (uint64_t)number << OP_LINE_BITS,
				     .size = 1U << OP_LINE_BITS,
				     .name = found.name,
				     .file = found.file,
				     .line = (uint32_t)found.line };
	return true;
}

static const struct op_image_ops language_ops = { .destroy = destroy, .function = find_function };

struct op_image *op_functions_create(enum op_language language)
{
	struct language_image *made = calloc(1, sizeof(*made));
	uint64_t key[] = { language, (uint64_t)getpid(), op_clock_ns(CLOCK_MONOTONIC) };

	if (!made)
		return NULL;
	op_image_init(&made->image, &language_ops, OP_IMAGE_RUNTIME, op_language_image(language));
	op_image_set_instance_id(&made->image, key, sizeof(key));
	pthread_mutex_init(&made->lock, NULL);
	made->functions = OP_TABLE_INIT(struct source_function, sizeof(struct source_function));
	op_functions_add(&made->image, "[unknown]", "", 0);
	if (made->functions.n)
		return &made->image;
	destroy(&made->image);
	return NULL;
}

static const char *pooled(struct language_image *language, const char *text)
{
	return op_strings_add_n(&language->strings, text, strnlen(text, OP_RUNTIME_NAME_MAX));
}

uint32_t op_functions_add(struct op_image *image, const char *name, const char *file, uint32_t line)
{
	struct language_image *language = (struct language_image *)image;
	struct source_function key = { .name = pooled(language, name),
				       .file = pooled(language, file),
				       .line = line >> OP_LINE_BITS ? 0 : line };
	uint32_t number = 0;

	if (!key.name || !key.file)
		return 0;
	pthread_mutex_lock(&language->lock);
	op_ignore_error(op_table_intern(&language->functions, &key, &number));
	pthread_mutex_unlock(&language->lock);
	return number;
}

size_t op_functions_bytes(const struct op_image *image)
{
	const struct language_image *language = (const struct language_image *)image;

	return language->strings.bytes +
	       language->strings.by_hash.cap * sizeof(struct op_map_slot) +
	       op_table_bytes(&language->functions);
}
