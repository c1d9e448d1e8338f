// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/hit.h"

void op_labels_hold(const struct op_hit_labels *labels)
{
	op_image_get(labels->exe);
	op_process_info_get(labels->process);
}

void op_labels_release(const struct op_hit_labels *labels)
{
	op_image_put(labels->exe);
	op_process_info_put(labels->process);
}

void op_hit_hold(const struct op_hit *hit)
{
	const struct op_user_frame *user = op_hit_user(hit);

	op_labels_hold(&hit->labels);
	for (uint32_t i = 0; i < hit->n_user; i++)
		if (op_starts_image(user, i))
			op_image_get(user[i].image);
}

void op_hit_release(const struct op_hit *hit)
{
	const struct op_user_frame *user = op_hit_user(hit);

	op_labels_release(&hit->labels);
	for (uint32_t i = 0; i < hit->n_user; i++)
		if (op_starts_image(user, i))
			op_image_put(user[i].image);
}
