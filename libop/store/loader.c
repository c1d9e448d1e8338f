// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/loader.h"

struct op_error *op_segment_loader_create(const struct op_load_request *request,
					  struct op_profile *profile,
					  struct op_segment_loader **out)
{
	uint32_t all_images = OP_NONE;

	if (request->detail > OP_DETAIL_IMAGES)
		OP_TRY(op_profile_image(profile, &(struct op_ident){ .path = OP_ALL_IMAGES }, "",
					&all_images));
	*out = malloc(sizeof(**out));
	OP_TRY_ALLOC(*out);
	**out = (struct op_segment_loader){ .request = request,
					    .profile = profile,
					    .all_images = all_images };
	return NULL;
}

void op_segment_loader_destroy(struct op_segment_loader *l)
{
	op_block_reader_deinit(&l->blocks);
	op_commit_log_deinit(&l->log);
	op_vec_deinit(&l->events);
	op_vec_deinit(&l->images);
	op_vec_deinit(&l->contexts);
	op_vec_deinit(&l->processes);
	op_tree_reader_deinit(&l->tree);
	op_vec_deinit(&l->deferred);
	op_vec_deinit(&l->definitions);
	op_buffer_deinit(&l->counts);
	op_strings_deinit(&l->file_names);
	free(l);
}

void op_loader_begin_segment(struct op_segment_loader *l, int dir, const char *path)
{
	l->dir = dir;
	l->path = path;
	l->events.n = l->images.n = l->contexts.n = l->processes.n = l->deferred.n = 0;
	l->tree.sites.n = l->tree.nodes.n = l->definitions.n = 0;
	op_buffer_cut(&l->counts, 0);
	op_strings_deinit(&l->file_names);
	l->samples_read = 0;
	l->warned = false;
}

void op_loader_warn_damaged(struct op_segment_loader *l, const char *name)
{
	l->profile->partial = l->warned = true;
	op_warnf(l->request->notices, EBADMSG, "restore it from a copy if you have one",
		 "%s/%s is damaged; the report leaves out what could not be read", l->path, name);
}
