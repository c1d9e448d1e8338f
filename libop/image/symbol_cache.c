// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of mapped files while recording, in a cache of bounded size. */
#include <fcntl.h>

#include "libop/elf/debug_paths.h"
#include "libop/elf/names.h"
#include "libop/image/mapped.h"

enum {
	FUNCTIONS_MAX = 1500000,
	CACHE_BYTES = 20 << 20,
	CACHE_DESCRIPTORS = 512,
	HASHED_MAX = 1 << 30,
};

/* The symbols of one image. It holds a pin on the image, since names are read from the file. */
struct op_cached_symbols {
	struct op_mapped *mapped;
	struct op_elf binary, debug;
	struct op_names names;
	uint64_t version; /* of the image, from before any of this was read */
	size_t bytes;
	TAILQ_ENTRY(op_cached_symbols) link;
};

static void destroy(struct op_cached_symbols *cached)
{
	op_names_deinit(&cached->names);
	op_elf_deinit(&cached->binary);
	op_elf_close(&cached->debug);
	free(cached);
}

static size_t n_descriptors(const struct op_cached_symbols *cached)
{
	return cached->debug.fd < 0 ? 1 : 2;
}

/* The caller holds the lock, and must drop the pin on the image. */
static void detach(struct op_images *images, struct op_cached_symbols *cached)
{
	TAILQ_REMOVE(&images->symbol_cache, cached, link);
	images->cached_descriptors -= n_descriptors(cached);
	images->n_open -= n_descriptors(cached) - 1;
	images->cached_bytes -= cached->bytes;
	cached->mapped->symbols = NULL;
}

void op_symbol_cache_forget(struct op_mapped *mapped)
{
	pthread_mutex_lock(&mapped->images->lock);

	struct op_cached_symbols *cached = mapped->symbols;

	if (cached)
		detach(mapped->images, cached);
	pthread_mutex_unlock(&mapped->images->lock);
	if (cached)
		destroy(cached);
}

/* The caller holds the lock. */
static void evict(struct op_cached_symbols *cached)
{
	detach(cached->mapped->images, cached);
	op_mapped_unpin_locked(cached->mapped);
	destroy(cached);
}

/* A table is slow to read and a file is quick to reopen, so tables get most of the descriptors. */
static void make_room(struct op_images *images, size_t bytes, size_t descriptors)
{
	size_t most = op_min((size_t)CACHE_DESCRIPTORS, images->open_max - images->open_max / 8);

	pthread_mutex_lock(&images->lock);
	while (images->cached_descriptors && (images->cached_descriptors + descriptors > most ||
					      images->cached_bytes + bytes > CACHE_BYTES))
		evict(TAILQ_FIRST(&images->symbol_cache));
	pthread_mutex_unlock(&images->lock);
}

static bool try_debug_file(void *data, const char *path)
{
	struct op_cached_symbols *cached = data;
	const struct op_elf *binary = &cached->binary;
	struct op_elf *debug = &cached->debug;
	struct op_open_request request = { .root = AT_FDCWD, .path = path, .local_only = true };
	struct op_opened_file file;
	int fd = op_safe_open(&request, &file);

	if (fd < 0)
		return false;
	if (op_elf_init(debug, fd) && !op_failed(op_elf_read_sections(debug)) &&
	    op_elf_has_id(debug, binary->id, binary->id_size) &&
	    op_elf_section_of_type(debug, SHT_SYMTAB))
		return true;
	op_elf_close(debug);
	return false;
}

/* Only a build ID can match here. Checking the CRC of a whole file is left to report time. */
static bool find_debug_file(struct op_cached_symbols *cached)
{
	const struct op_elf *binary = &cached->binary;
	struct op_debug_link link;

	if (!binary->id_size || op_elf_section_of_type(binary, SHT_SYMTAB))
		return false;
	return op_try_id_path(OP_DEBUG_DIR, binary->id, binary->id_size, ".debug", try_debug_file,
			      cached) ||
	       (op_read_debug_link(binary, &link) &&
		op_try_link_paths("", cached->mapped->path, link.name, try_debug_file, cached));
}

static size_t expected_bytes(const struct op_elf *elf)
{
	const struct op_elf_section *table =
		op_elf_section_of_type(elf, SHT_SYMTAB) ?: op_elf_section_of_type(elf, SHT_DYNSYM);
	size_t n = table ? table->span.size / sizeof(Elf64_Sym) : 0;

	return op_min(n, (size_t)FUNCTIONS_MAX) * sizeof(struct op_table_symbol);
}

/* On failure, @cached still has whatever could be read. */
static op_must_check struct op_error *read_names(struct op_cached_symbols *cached)
{
	struct op_elf *binary = &cached->binary;
	struct op_error *damage = op_elf_read_sections(binary);
	struct op_name_sources sources = { .binary = binary,
					   .debug = find_debug_file(cached) ? &cached->debug : NULL,
					   .loads = binary->loads,
					   .n_loads = binary->n_loads,
					   .limit = FUNCTIONS_MAX };

	make_room(cached->mapped->images, expected_bytes(sources.debug ?: binary),
		  n_descriptors(cached));

	struct op_error *err = op_names_init(&cached->names, &sources);

	if (damage)
		op_ignore_error(err);
	return damage ?: err;
}

static op_must_check struct op_error *overwritten_error(void)
{
	return op_error_new(ESTALE, NULL, "it was written over while in use");
}

static struct op_cached_symbols *load(struct op_mapped *mapped)
{
	struct op_images *images = mapped->images;
	struct op_cached_symbols *cached = calloc(1, sizeof(*cached));
	bool remember = !mapped->image.identified;
	uint64_t version = op_image_version(&mapped->image);
	int fd = cached && version ? op_mapped_pin(mapped) : -1;

	if (fd < 0) {
		op_mapped_warn_once(mapped,
				    mapped->changed ? overwritten_error() :
				    cached	    ? op_error_new(ENOENT, NULL, "it is gone") :
						      op_error_nomem(),
				    remember);
		free(cached);
		return NULL;
	}
	cached->mapped = mapped;
	cached->version = version;
	cached->debug.fd = -1;
	op_elf_init_at(&cached->binary, fd, mapped->image.base);

	struct op_error *err = read_names(cached);

	if (!op_image_unchanged(&mapped->image)) {
		op_ignore_error(err);
		err = overwritten_error();
	}
	if (err)
		op_mapped_warn_once(mapped, err, remember);
	cached->bytes = op_names_bytes(&cached->names) +
			(cached->binary.sections.n + cached->debug.sections.n) *
				sizeof(struct op_elf_section);
	make_room(images, cached->bytes, n_descriptors(cached));
	pthread_mutex_lock(&images->lock);
	TAILQ_INSERT_TAIL(&images->symbol_cache, cached, link);
	images->cached_descriptors += n_descriptors(cached);
	images->n_open += n_descriptors(cached) - 1;
	images->cached_bytes += cached->bytes;
	mapped->symbols = cached;
	pthread_mutex_unlock(&images->lock);
	return cached;
}

static struct op_cached_symbols *get(struct op_mapped *mapped)
{
	struct op_images *images = mapped->images;

	if (!mapped->is_elf)
		return NULL;
	pthread_mutex_lock(&images->lock);

	struct op_cached_symbols *cached = mapped->symbols;

	if (cached) {
		TAILQ_REMOVE(&images->symbol_cache, cached, link);
		TAILQ_INSERT_TAIL(&images->symbol_cache, cached, link);
	}
	pthread_mutex_unlock(&images->lock);
	return cached ?: load(mapped);
}

/* Whether all that was read for @cached holds. If the file was touched, the table is dropped. */
static bool still_holds(struct op_cached_symbols *cached)
{
	struct op_images *images = cached->mapped->images;
	uint64_t version = op_image_version(&cached->mapped->image);

	if (version == cached->version)
		return true;
	if (version) {
		pthread_mutex_lock(&images->lock);
		evict(cached);
		pthread_mutex_unlock(&images->lock);
	}
	return false;
}

void op_symbol_cache_identify(struct op_image *image)
{
	struct op_mapped *mapped = (struct op_mapped *)image;
	struct op_ident *ident = &image->ident;
	struct op_span all = { .offset = image->base, .size = ident->size };
	uint8_t id[OP_ID_MAX], size;

	if (!mapped->is_elf)
		op_mapped_warn_once(
			mapped, op_error_corrupt("%s", mapped->problem ?: "it is not an ELF file"),
			true);
	for (int i = 0; i < OP_IMAGE_READ_TRIES; i++) {
		struct op_cached_symbols *cached = get(mapped);

		if (!cached)
			return;

		bool is_hashed = ident->id_kind != OP_ID_BUILD && ident->size <= HASHED_MAX &&
				 op_hash_span(cached->binary.fd, all, id, &size);

		if (!still_holds(cached))
			continue;
		if (is_hashed) {
			ident->id_kind = OP_ID_CONTENT;
			ident->id_size = size;
			memcpy(ident->id, id, size);
		}
		return;
	}
}

bool op_symbol_cache_function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	struct op_mapped *mapped = (struct op_mapped *)image;

	for (int i = 0; i < OP_IMAGE_READ_TRIES; i++) {
		struct op_cached_symbols *cached = get(mapped);

		if (!cached)
			return false;

		bool found = op_symbols_find(&cached->names.symbols, image->base + offset,
					     &mapped->images->name, out);

		if (!still_holds(cached))
			continue;
		if (found)
			out->start -= image->base;
		return found;
	}
	op_mapped_warn_once(mapped, overwritten_error(), false);
	return false;
}
