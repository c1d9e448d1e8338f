/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of this processor's model, from libpfm4. Each call initialises it if necessary. */
#ifndef OP_EVENT_MODEL_H
#define OP_EVENT_MODEL_H

#include "libop/event/catalog.h"

#define OP_MODEL_MIN_COUNT 500

/* The model's name for display, or NULL if libpfm4 does not know this processor. */
const char *op_model_name(void);
/* How many events it can count at once; 0 if unknown. */
unsigned int op_model_counters(void);
bool op_model_has(const char *name);
op_must_check struct op_error *op_model_list(struct op_catalog *catalog);

/* An encoding for each kind of core that libpfm4 knows, and that has the event. */
struct op_model_encodings {
	struct op_encoding v[OP_PMUS_MAX];
	size_t n;
	/* The one model describes every core. An Arm model describes only its own kind. */
	bool is_for_all;
};

/* Describes @event by the first of the encodings. It finds none for a name that no model has. */
op_must_check struct op_error *op_model_encode(const struct op_spec *spec, struct op_event *event,
					       struct op_model_encodings *out);
/* Overrides the detected model with libpfm4's model @name, or with OP_CPU_TYPE_TIMER. */
op_must_check struct op_error *op_model_force(const char *name);

#endif
