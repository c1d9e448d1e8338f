// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_images.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <xxhash.h>

#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/base/text.h"
#include "libop/debuginfo/find.h"
#include "libop/image/maps.h"
#include "libop/image/open_mapping.h"
#include "libop/image/recorded.h"

struct op_error *op_perf_images_init(struct op_perf_images *finder)
{
	return op_images_create(NULL, &finder->images);
}

void op_perf_images_deinit(struct op_perf_images *finder)
{
	op_map_each(slot, &finder->known)
		op_image_put(slot->value);
	op_map_deinit(&finder->known);
	op_images_destroy(finder->images);
}

const struct op_perf_build_id *op_perf_images_id(const struct op_perf_images *finder,
						 const struct op_imported_record *mapping,
						 const char *listed_as)
{
	if (mapping->build_id.size)
		return &mapping->build_id;
	return op_perf_file_build_id(finder->file,
				     op_strings_add(&finder->file->strings, listed_as));
}

int op_perf_images_open_cached(const struct op_perf_images *finder,
			       const struct op_perf_build_id *id, const char *name)
{
	char hex[2 * OP_PERF_BUILD_ID_MAX + 1];

	if (!finder->request->cache)
		return -1;
	op_hex(hex, id->bytes, id->size);

	op_auto_free char *path =
		op_format("%s/.build-id/%.2s/%s/%s", finder->request->cache, hex, hex + 2, name);

	return path ? op_open_regular(AT_FDCWD, path, 0, NULL) : -1;
}

/* Returns @fd if it is an ELF file of that build, and otherwise closes it. */
static int if_built_as(int fd, const struct op_perf_build_id *id)
{
	op_cleanup(op_elf_deinit) struct op_elf elf = { 0 };

	if (fd >= 0 && !(op_elf_init(&elf, fd) && !op_failed(op_elf_read_sections(&elf)) &&
			 op_elf_has_id(&elf, id->bytes, id->size)))
		op_closep(&fd);
	return fd;
}

static int open_build(const struct op_perf_images *finder, const struct op_perf_build_id *id,
		      struct op_ident *ident)
{
	op_cleanup(op_elf_file_deinit) struct op_elf_file file = { 0 };
	const struct op_search *search = &finder->request->search;
	enum op_binary_state state = op_find_binary(search, ident, &file);

	ident->problem = state == OP_BINARY_CHANGED ? "it was another build at the import" :
						      "it was not found at the import";
	if (state != OP_BINARY_FOUND) {
		int fd = if_built_as(op_perf_images_open_cached(finder, id, "elf"), id);

		if (fd >= 0 || !op_fetch_binary(search, ident, &file))
			return fd;
	}
	return fcntl(file.elf.fd, F_DUPFD_CLOEXEC, 0);
}

/* An inode's number is soon reused, but not with its generation. */
static int open_inode(const struct op_perf_images *finder, const struct op_map_desc *map,
		      struct op_ident *ident)
{
	struct stat st;
	op_auto_close int fd = finder->is_our_host && !finder->request->search.root ?
				       op_open_regular(AT_FDCWD, ident->path, 0, &st) :
				       -1;
	unsigned long generation = 0;

	ident->problem = OP_NO_BUILD_ID ", and it may have changed before the import";
	if (fd < 0 || st.st_ino != map->inode ||
	    (uint64_t)st.st_ctim.tv_sec * OP_NS_PER_S + (uint64_t)st.st_ctim.tv_nsec >
		    finder->written_at)
		return -1;
	if (map->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	    (uint32_t)generation != (uint32_t)map->generation)
		return -1;
	return op_take_fd(fd);
}

bool op_perf_images_is_our_kernel(const struct op_perf_images *finder)
{
	struct utsname name;

	return finder->is_our_host && !uname(&name) && !strcmp(name.release, finder->file->release);
}

/* Every process of one kernel has the same vDSO. */
static int open_vdso(const struct op_perf_images *finder, const struct op_map_desc *map,
		     const struct op_perf_build_id *id, struct op_ident *ident)
{
	int own = op_open_vdso(&(struct op_map_desc){ 0 }, map->start > UINT32_MAX ? 8 : 4);

	ident->problem = "the import ran on another kernel";
	if (id) {
		own = if_built_as(own, id);
		return own >= 0 ? own :
				  if_built_as(op_perf_images_open_cached(finder, id, "vdso"), id);
	}
	if (!op_perf_images_is_our_kernel(finder))
		op_closep(&own);
	return own;
}

static bool is_anonymous(const char *path)
{
	return *path != '/' || op_starts_with(path, "//anon") ||
	       op_starts_with(path, "/dev/zero") || op_starts_with(path, "/anon_hugepage") ||
	       op_starts_with(path, "/SYSV") || op_starts_with(path, "/memfd:");
}

struct op_error *op_perf_images_find(struct op_perf_images *finder,
				     const struct op_imported_record *mapping,
				     struct op_image **out)
{
	const struct op_map_desc *map = &mapping->record.map;
	bool is_vdso = !strcmp(map->path, "[vdso]");
	const char *name = is_vdso && map->start <= UINT32_MAX ? "[vdso32]" : map->path;

	*out = NULL;
	if (!is_vdso && is_anonymous(name))
		return NULL;

	const struct op_perf_build_id *id = op_perf_images_id(finder, mapping, name);
	uint64_t key = XXH3_64bits_withSeed(name, strlen(name),
					    id ? XXH3_64bits(id->bytes, id->size) :
						 op_hash_mix(map->inode, map->generation));

	*out = op_map_get(&finder->known, key);
	if (*out)
		return NULL;

	op_auto_free char *path = strndup(name, op_undeleted_length(name));
	struct op_ident ident = { .kind = is_vdso ? OP_IMAGE_VDSO : OP_IMAGE_FILE, .path = path };

	OP_TRY_ALLOC(path);
	if (id) {
		ident.id_kind = OP_ID_BUILD;
		ident.id_size = id->size;
		memcpy(ident.id, id->bytes, id->size);
	}

	int fd = is_vdso ? open_vdso(finder, map, id, &ident) :
		 id	 ? open_build(finder, id, &ident) :
			   open_inode(finder, map, &ident);

	OP_TRY(op_images_adopt(finder->images, &ident, fd, out));

	struct op_error *err = op_map_set(&finder->known, key, *out);

	op_image_put(err ? *out : NULL);
	return err;
}
