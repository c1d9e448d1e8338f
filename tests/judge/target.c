// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/judge/target.h"

#include <inttypes.h>

struct op_error *target_init(struct target *target)
{
	target->leaf_only = getenv("LEAF_ONLY");
	OP_TRY(op_images_create(NULL, &target->images));
	return op_unwinder_create(&target->unwinder);
}

void target_deinit(struct target *target)
{
	op_unwinder_destroy(target->unwinder);
	op_address_space_deinit(&target->space);
	op_images_destroy(target->images);
}

static struct op_error *add_mapping(struct target *target, struct op_address_space *space,
				    pid_t tid, char *line)
{
	struct op_map_desc desc = { .tgid = tid, .tid = tid };
	struct op_mapping mapping = { .start = strtoull(line, &line, 16) };

	mapping.end = strtoull(line + 1, &line, 16);
	if (line[3] != 'x')
		return NULL;
	desc.start = mapping.start;
	desc.size = mapping.end - mapping.start;
	desc.offset = mapping.offset = strtoull(line + 5, &line, 16);
	desc.major = strtoul(line, &line, 16);
	desc.minor = strtoul(line + 1, &line, 16);
	desc.inode = strtoull(line, &line, 10);
	line[strcspn(line, "\n")] = '\0';
	desc.path = line + strspn(line, " ");
	OP_TRY(op_images_open(target->images, &desc, &mapping.image));
	if (!mapping.image) {
		mapping.offset = mapping.start;
		OP_TRY(op_images_jit(target->images, tid, tid, &mapping.image));
	}

	struct op_error *err = op_address_space_map(space, &mapping);

	op_image_put(mapping.image);
	return err;
}

struct op_error *target_read_maps(struct target *target, pid_t tid)
{
	char path[32], line[4352];
	struct op_address_space space = { 0 };
	struct op_error *err = NULL;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	op_auto_fclose FILE *maps = fopen(path, "re");

	if (!maps)
		return op_error_os(errno, NULL, "cannot open %s", path);
	while (!err && fgets(line, sizeof(line), maps))
		err = add_mapping(target, &space, tid, line);
	op_address_space_deinit(&target->space);
	target->space = space;
	return err;
}

static uint64_t address_of(const struct op_address_space *space, const struct op_user_frame *frame)
{
	op_address_space_each(m, space)
		if (m->image == frame->image && frame->offset - m->offset < m->end - m->start)
			return frame->offset - m->offset + m->start;
	return 0;
}

void target_unwind(struct target *target, const struct op_regs *regs, const void *stack,
		   size_t size)
{
	/* Split the copy in two as a ring would, at a place that varies with the IP. */
	uint32_t first = size < 8 ? size : 8 + regs->r[OP_REG_IP] % (size / 8) * 8;
	const struct op_stack_copy copy = { .data = { stack, (const uint8_t *)stack + first },
					    .size = { first, size - first } };

	target->end = op_unwind(target->unwinder, &target->space, regs, &copy, target->frames,
				TARGET_FRAMES_MAX, &target->n);
	if (target->leaf_only && target->n > 1) {
		target->n = 1;
		target->end = OP_END_NO_RULE;
	}
	for (uint32_t i = 0; i < target->n; i++)
		target->addresses[i] = address_of(&target->space, &target->frames[i]);
}

void target_print(const struct target *target, uint64_t address, FILE *to)
{
	const struct op_mapping *m = op_address_space_find(&target->space, address);

	if (m)
		fprintf(to, " %s+0x%" PRIx64, op_image_path(m->image),
			address - m->start + m->offset);
	else
		fprintf(to, " 0x%" PRIx64, address);
}
