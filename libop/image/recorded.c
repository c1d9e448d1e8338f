// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/recorded.h"

#include "libop/base/file.h"
#include "libop/image/mapped.h"
#include "libop/jit/names.h"

#define MAP_BYTES_MAX (256 << 20)

/* A finished perf map has no times, so all its lines and all samples lie between these two. */
#define MAP_BEGUN OP_NS_PER_S
#define MAP_FINISHED (3 * OP_NS_PER_S)
#define SAMPLED (2 * OP_NS_PER_S)

struct op_error *op_images_adopt(struct op_images *images, const struct op_ident *known, int fd,
				 struct op_image **out)
{
	/* Like a copy, it is never closed early, since no mapping could lead to it again. */
	struct op_opened_file file = { .copied = true };

	if (fd >= 0 && known->kind == OP_IMAGE_FILE)
		op_stamp_of(fd, &file.stamp);

	struct op_mapped *mapped = op_mapped_create(
		images, known->kind, &(struct op_map_desc){ .path = known->path }, fd, &file, 0);

	OP_TRY_ALLOC(mapped);
	*out = &mapped->image;
	if (fd >= 0)
		return NULL;
	op_mapped_set_problem(mapped, known->problem);
	op_image_set_instance_id(*out, known->path, strlen(known->path));
	if (known->id_size) {
		(*out)->ident.id_kind = known->id_kind;
		(*out)->ident.id_size = known->id_size;
		memcpy((*out)->ident.id, known->id, known->id_size);
	}
	return NULL;
}

struct recorded_jit {
	struct op_image image;
	uint32_t tgid; /* 0 once its perf map has been looked for */
	struct op_jit_names names;
	struct op_buffer name;
};

static void destroy(struct op_image *image)
{
	struct recorded_jit *jit = (struct recorded_jit *)image;

	op_jit_names_drop(&jit->names);
	op_buffer_deinit(&jit->name);
	free(jit);
}

/* Anyone can write to /tmp, so only root reads other users' maps. */
static void read_map(struct recorded_jit *jit)
{
	struct op_jit_file *map = &jit->names.map;
	struct stat st;

	map->fd = op_open_regular(AT_FDCWD, op_short_path("/tmp/perf-%u.map", jit->tgid),
				  O_NOFOLLOW, &st);
	jit->tgid = 0;
	if (map->fd < 0)
		return;

	const struct op_jit_reading reading = { .size = (uint64_t)st.st_size,
						.started = MAP_BEGUN,
						.written = MAP_FINISHED,
						.now = MAP_FINISHED,
						.bytes_max = MAP_BYTES_MAX,
						.work_max = UINT64_MAX };

	if ((geteuid() && st.st_uid && st.st_uid != geteuid()) ||
	    op_failed(op_read_perf_map(map, &reading, &jit->names.code)))
		op_jit_names_drop(&jit->names);
}

static bool function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	struct recorded_jit *jit = (struct recorded_jit *)image;
	enum op_jit_miss miss;

	if (jit->tgid)
		read_map(jit);

	const struct op_jit_function *f = op_jit_code_at(&jit->names.code, offset, SAMPLED, &miss);

	if (!f || !op_jit_file_name(&jit->names.map, f, &jit->name))
		return false;
	*out = (struct op_function){ .start = f->start, .size = f->size, .name = jit->name.data };
	return true;
}

struct op_error *op_recorded_jit_create(uint32_t tgid, uint64_t key, struct op_image **out)
{
	static const struct op_image_ops ops = { .destroy = destroy, .function = function };
	struct recorded_jit *jit = calloc(1, sizeof(*jit));

	OP_TRY_ALLOC(jit);
	op_image_init(&jit->image, &ops, OP_IMAGE_JIT, "[jit]");
	op_image_set_instance_id(&jit->image, &key, sizeof(key));
	op_jit_names_init(&jit->names, MAP_BEGUN);
	jit->tgid = tgid;
	*out = &jit->image;
	return NULL;
}
