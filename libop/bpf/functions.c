// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/bpf/functions.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <string.h>

#include "libop/base/text.h"

#define FUNCTIONS_MAX 32 /* in one program */

static op_must_check struct op_error *list_program(int fd, const struct btf *btf,
						   op_bpf_functions *to)
{
	uint64_t starts[FUNCTIONS_MAX] = { 0 };
	uint32_t sizes[FUNCTIONS_MAX] = { 0 }, info_size = sizeof(struct bpf_prog_info);
	uint8_t tags[FUNCTIONS_MAX][BPF_TAG_SIZE] = { 0 };
	struct bpf_func_info types[FUNCTIONS_MAX] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = FUNCTIONS_MAX,
				      .jited_ksyms = (uintptr_t)starts,
				      .nr_jited_func_lens = FUNCTIONS_MAX,
				      .jited_func_lens = (uintptr_t)sizes,
				      .nr_prog_tags = FUNCTIONS_MAX,
				      .prog_tags = (uintptr_t)tags,
				      .nr_func_info = FUNCTIONS_MAX,
				      .func_info_rec_size = sizeof(*types),
				      .func_info = (uintptr_t)types };

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &info_size) < 0)
		return NULL;
	/* The first function goes by the tag of the whole program. */
	memcpy(tags[0], info.tag, BPF_TAG_SIZE);
	for (size_t i = 0; i < FUNCTIONS_MAX && starts[i] && sizes[i] && types[i].type_id; i++) {
		struct op_bpf_function function = { .start = starts[i], .size = sizes[i] };
		const struct btf_type *type = btf__type_by_id(btf, types[i].type_id);
		char tag[2 * BPF_TAG_SIZE + 1];

		snprintf(function.name, sizeof(function.name), "bpf_prog_%s_%s",
			 op_hex(tag, tags[i], BPF_TAG_SIZE),
			 btf__name_by_offset(btf, type->name_off));
		OP_TRY(op_vec_push(to, function));
	}
	return NULL;
}

struct op_error *op_bpf_list_functions(const struct op_bpf *bpf, op_bpf_functions *to)
{
	struct bpf_program *program = NULL;

	while ((program = bpf_object__next_program(bpf->object, program)))
		OP_TRY(list_program(bpf_program__fd(program), bpf_object__btf(bpf->object), to));
	return NULL;
}
