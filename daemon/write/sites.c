// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/sites.h"

#include "libop/arch/kernel.h"
#include "libop/base/text.h"

struct image_entry {
	uint32_t serial; /* 0 for the unknown image */
	uint32_t index;
};

struct saved_key {
	uint64_t start, image;
};

/* A bit for each granule of a stretch of a file that lies wholly within a saved function. */
struct coverage {
	uint64_t stretch, image;
	uint64_t granules;
};

enum {
	GRANULE = 16,
	STRETCH = 64 * GRANULE,
	/* A damaged size must not cost much, so only this much of a function is marked at a time. */
	MARKED_AROUND = 4 * STRETCH,
};

void op_sites_init(struct op_sites *sites, struct op_profile *tables)
{
	*sites = (struct op_sites){
		.tables = tables,
		.images = OP_TABLE_INIT(struct image_entry, sizeof(uint32_t)),
		.saved = OP_TABLE_INIT(struct saved_key, sizeof(struct saved_key)),
		.covered = OP_TABLE_INIT(struct coverage, offsetof(struct coverage, granules)),
		.last_image = OP_NONE,
	};
}

void op_sites_deinit(struct op_sites *sites)
{
	op_vec_each(unnamed, &sites->unnamed)
		op_image_put(unnamed->image);
	op_vec_deinit(&sites->unnamed);
	op_vec_deinit(&sites->roles);
	op_table_deinit(&sites->images);
	op_table_deinit(&sites->saved);
	op_table_deinit(&sites->covered);
	sites->last_image = OP_NONE;
}

size_t op_sites_bytes(const struct op_sites *sites)
{
	/* A JIT image that is held until its code is named costs memory too, which is estimated. */
	return op_table_bytes(&sites->images) + op_table_bytes(&sites->saved) +
	       op_table_bytes(&sites->covered) + sites->unnamed.n * 256;
}

static op_must_check struct op_error *find_image(struct op_sites *sites, struct op_image *image,
						 uint32_t *index)
{
	static const struct op_ident unknown = { .kind = OP_IMAGE_UNKNOWN, .path = "[unknown]" };
	uint32_t serial = image ? op_image_serial(image) : 0;

	if (serial == sites->last_serial && sites->last_image != OP_NONE) {
		*index = sites->last_image;
		return NULL;
	}

	uint32_t known = op_table_find(&sites->images, &serial);
	struct image_entry *entry = known == OP_NONE ? NULL : op_table_at(&sites->images, known);

	if (!entry) {
		OP_TRY(op_profile_image(sites->tables, image ? op_image_ident(image) : &unknown, "",
					index));
		entry = op_table_put(&sites->images, &serial, NULL);
		OP_TRY_ALLOC(entry);
		entry->index = *index;
	}
	sites->last_serial = serial;
	*index = sites->last_image = entry->index;
	return NULL;
}

static enum op_site_role role_of(const char *name)
{
	static const char *const no_user[] = { "do_exit", "begin_new_exec", "load_elf_binary",
					       "bprm_execve" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(no_user); i++)
		if (op_starts_with(name, no_user[i]))
			return OP_SITE_NO_USER;
	if (op_arch_is_interrupt_symbol(name))
		return OP_SITE_INTERRUPT;
	if (op_starts_with(name, "ret_from_fork"))
		return OP_SITE_THREAD_START;
	if (!strcmp(name, "get_signal"))
		return OP_SITE_BEFORE_REWRITE;
	return op_arch_rewrites_user_regs(name) ? OP_SITE_REWRITE : OP_SITE_PLAIN;
}

static op_must_check struct op_error *save_function(struct op_sites *sites, struct op_image *image,
						    uint32_t index,
						    const struct op_function *function)
{
	op_auto_buffer struct op_buffer code = { 0 };
	bool added;

	OP_TRY_ALLOC(op_table_put(&sites->saved,
				  &(struct saved_key){ .start = function->start, .image = index },
				  &added));
	if (!added)
		return NULL;
	OP_TRY(op_profile_add_function(sites->tables, index, function));
	if (op_image_code(image, function, &code) && !code.failed)
		OP_TRY(op_profile_add_code(sites->tables, index, function->start, code.data,
					   code.size));
	return NULL;
}

static bool is_covered(const struct op_sites *sites, const struct op_site *site)
{
	const struct coverage key = { .stretch = site->offset / STRETCH, .image = site->image };
	uint32_t index = op_table_find(&sites->covered, &key);
	const struct coverage *found =
		index == OP_NONE ? NULL : op_table_at(&sites->covered, index);

	return found && found->granules >> site->offset % STRETCH / GRANULE & 1;
}

static op_must_check struct op_error *cover(struct op_sites *sites, const struct op_site *site,
					    const struct op_function *function)
{
	uint64_t before = op_min(site->offset - function->start, (uint64_t)MARKED_AROUND);
	uint64_t after =
		op_min(function->size - (site->offset - function->start), (uint64_t)MARKED_AROUND);
	uint64_t end = (site->offset + after) / GRANULE;

	for (uint64_t at = (site->offset - before + GRANULE - 1) / GRANULE, n; at < end; at += n) {
		const struct coverage key = { .stretch = at / 64, .image = site->image };
		struct coverage *entry = op_table_put(&sites->covered, &key, NULL);

		OP_TRY_ALLOC(entry);
		n = op_min(end - at, 64 - at % 64);
		entry->granules |= UINT64_MAX >> (64 - n) << at % 64;
	}
	return NULL;
}

/* Most new sites of a file lie in a function that is saved already, and need not read the file. */
static op_must_check struct op_error *name_site(struct op_sites *sites, struct op_image *image,
						uint32_t site)
{
	const struct op_site *place = op_site_at(sites->tables, site);
	bool is_file = op_image_kind(image) == OP_IMAGE_FILE;
	struct op_function function;

	if (is_file && is_covered(sites, place))
		return NULL;
	if (op_image_function(image, place->offset, &function)) {
		if (op_image_kind(image) == OP_IMAGE_KERNEL && function.name)
			sites->roles.v[site] = role_of(function.name);
		OP_TRY(save_function(sites, image, place->image, &function));
		return is_file ? cover(sites, place, &function) : NULL;
	}
	if (op_image_kind(image) == OP_IMAGE_JIT) {
		OP_TRY(op_vec_push(&sites->unnamed,
				   (struct op_unnamed_site){ .image = image, .site = site }));
		op_image_get(image);
	}
	return NULL;
}

struct op_error *op_sites_find(struct op_sites *sites, struct op_image *image, uint64_t offset,
			       uint32_t *site)
{
	uint32_t index;

	OP_TRY(find_image(sites, image, &index));
	OP_TRY(op_profile_site(sites->tables, index, image ? offset - op_image_base(image) : 0,
			       site));
	if (*site < sites->roles.n)
		return NULL;
	OP_TRY(op_vec_resize(&sites->roles, (size_t)*site + 1));
	return image ? name_site(sites, image, *site) : NULL;
}

struct op_error *op_sites_find_guest(struct op_sites *sites, uint32_t *site)
{
	static const struct op_ident guest = { .kind = OP_IMAGE_GUEST, .path = OP_GUEST_NAME };
	static const struct op_function whole = { .size = 1, .name = OP_GUEST_NAME };
	uint32_t index;

	OP_TRY(op_profile_image(sites->tables, &guest, "", &index));
	OP_TRY(op_profile_site(sites->tables, index, 0, site));
	if (*site < sites->roles.n)
		return NULL;
	OP_TRY(op_vec_resize(&sites->roles, (size_t)*site + 1));
	return op_profile_add_function(sites->tables, index, &whole);
}

struct op_error *op_sites_retry(struct op_sites *sites)
{
	op_auto_vec typeof(sites->unnamed) waiting = sites->unnamed;
	struct op_error *err = NULL;

	sites->unnamed = (typeof(waiting)){ 0 };
	op_vec_each(unnamed, &waiting) {
		err = err ?: name_site(sites, unnamed->image, unnamed->site);
		op_image_put(unnamed->image);
	}
	return err;
}
