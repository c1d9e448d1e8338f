// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/fields.h"

#include "libop/profile/language.h"
#include "libop/profile/machine.h"

enum field_type {
	NUMBER,
	FLAG,
	OPTIONAL_ID, /* stored plus 1, so that OP_NONE becomes 0 */
	STRING, /* a pointer */
	CHARS /* an array within the struct */
};

/* A field's stored number is its position in its table, from 1, so only ever append to a table. */
struct stored_field {
	enum field_type type;
	size_t offset, size;
};

#define FIELD(of, member, type) \
	{ type, offsetof(struct of, member), sizeof(((struct of *)0)->member) }

static const struct stored_field origin_fields[] = {
	FIELD(op_origin, host, STRING),		  FIELD(op_origin, source, STRING),
	FIELD(op_origin, cpu_name, STRING),	  FIELD(op_origin, cpu_type, STRING),
	FIELD(op_origin, kernel_release, STRING), FIELD(op_origin, vmlinux, STRING),
	FIELD(op_origin, command, STRING),	  FIELD(op_origin, cpu_khz, NUMBER),
	FIELD(op_origin, n_cpus, NUMBER),	  FIELD(op_origin, depth, NUMBER),
	FIELD(op_origin, flags, NUMBER),	  FIELD(op_origin, stack_size, NUMBER),
};

static const struct stored_field event_fields[] = {
	FIELD(op_event, kind, NUMBER),	     FIELD(op_event, name, CHARS),
	FIELD(op_event, description, CHARS), FIELD(op_event, mask_description, CHARS),
	FIELD(op_event, count, NUMBER),	     FIELD(op_event, unit_mask, NUMBER),
	FIELD(op_event, code, NUMBER),	     FIELD(op_event, kernel, FLAG),
	FIELD(op_event, user, FLAG),	     FIELD(op_event, period, NUMBER),
	FIELD(op_event, frequency, NUMBER),
};

static const struct stored_field ident_fields[] = {
	FIELD(op_ident, kind, NUMBER),	    FIELD(op_ident, id_kind, NUMBER),
	FIELD(op_ident, word_size, NUMBER), FIELD(op_ident, mtime, NUMBER),
	FIELD(op_ident, size, NUMBER),	    FIELD(op_ident, path, STRING),
	FIELD(op_ident, instance, STRING),  FIELD(op_ident, problem, STRING),
	FIELD(op_ident, machine, NUMBER),
};

static const struct stored_field context_fields[] = {
	FIELD(op_context, app, STRING),	     FIELD(op_context, comm, STRING),
	FIELD(op_context, cgroup, STRING),   FIELD(op_context, tgid, OPTIONAL_ID),
	FIELD(op_context, tid, OPTIONAL_ID), FIELD(op_context, cpu, OPTIONAL_ID),
	FIELD(op_context, end, NUMBER),	     FIELD(op_context, tag, NUMBER),
	FIELD(op_context, probe, STRING),    FIELD(op_context, started_as, STRING),
};

static const struct stored_field process_fields[] = {
	FIELD(op_profile_process, pid, NUMBER),
	FIELD(op_profile_process, uid, OPTIONAL_ID),
	FIELD(op_profile_process, started, NUMBER),
	FIELD(op_profile_process, comm, STRING),
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "members are copied by their low bytes");

/*
 * Each field is a key and a value. The key is twice the field's number, plus 1 for a string. Fields
 * that are zero or empty are left out, and a key of 0 ends the list.
 */
__attribute__((nonnull)) static void
put_fields(struct op_buffer *b, const struct stored_field *fields, size_t n, const void *from)
{
	for (size_t i = 0; i < n; i++) {
		const char *member = (const char *)from + fields[i].offset, *text = NULL;
		uint64_t value = 0;

		if (fields[i].type == STRING)
			memcpy(&text, member, sizeof(text));
		else if (fields[i].type == CHARS)
			text = member;
		else
			memcpy(&value, member, fields[i].size);
		if (fields[i].type == OPTIONAL_ID)
			value = (uint32_t)(value + 1);

		if (text && *text) {
			op_put_varint(b, (i + 1) * 2 + 1);
			op_put_varint(b, strlen(text) + 1);
			op_put_string(b, text);
		} else if (value) {
			op_put_varint(b, (i + 1) * 2);
			op_put_varint(b, value);
		}
	}
	op_put_varint(b, 0);
}

static bool set_text(const struct stored_field *field, char *member, struct op_reader bytes)
{
	const char *text = op_read_string(&bytes);

	if (field->type == STRING)
		memcpy(member, &text, sizeof(text));
	else if (field->type == CHARS)
		snprintf(member, field->size, "%s", text);
	return field->type >= STRING && !bytes.failed;
}

static bool set_number(const struct stored_field *field, char *member, uint64_t value)
{
	if (field->type >= STRING || (field->size < 8 && value >> 8 * field->size))
		return false;
	if (field->type == FLAG)
		value = !!value;
	if (field->type == OPTIONAL_ID)
		value--;
	memcpy(member, &value, field->size);
	return true;
}

static void read_fields(struct op_reader *r, const struct stored_field *fields, size_t n, void *to)
{
	for (uint64_t key; (key = op_read_varint(r));) {
		uint64_t value = op_read_varint(r);
		struct op_reader bytes = op_read_part(r, key & 1 ? value : 0);

		/* Skip the fields that a later release added. */
		if (key / 2 - 1 >= n)
			continue;

		const struct stored_field *field = &fields[key / 2 - 1];
		char *member = (char *)to + field->offset;

		if (!(key & 1 ? set_text(field, member, bytes) : set_number(field, member, value)))
			op_reader_fail(r);
	}
}

void op_put_description(struct op_buffer *b, const struct op_origin *origin,
			const struct op_event *events, uint32_t n_events)
{
	put_fields(b, origin_fields, OP_ARRAY_SIZE(origin_fields), origin);
	op_put_varint(b, n_events);
	for (uint32_t i = 0; i < n_events; i++)
		put_fields(b, event_fields, OP_ARRAY_SIZE(event_fields), &events[i]);
}

void op_read_origin(struct op_reader *r, struct op_origin *origin)
{
	*origin = (struct op_origin)OP_ORIGIN_UNKNOWN;
	read_fields(r, origin_fields, OP_ARRAY_SIZE(origin_fields), origin);
}

void op_read_event(struct op_reader *r, struct op_event *event)
{
	memset(event, 0, sizeof(*event));
	read_fields(r, event_fields, OP_ARRAY_SIZE(event_fields), event);
	if (event->kind > OP_EVENT_PROBE)
		event->kind = OP_EVENT_SOFTWARE;
}

void op_put_ident(struct op_buffer *b, const struct op_ident *ident)
{
	op_put_varint(b, ident->id_size);
	op_put_bytes(b, ident->id, ident->id_size);
	op_put_varint(b, ident->n_loads);
	for (unsigned int i = 0; i < ident->n_loads; i++) {
		op_put_varint(b, ident->loads[i].offset);
		op_put_varint(b, ident->loads[i].vaddr);
		op_put_varint(b, ident->loads[i].size);
	}
	put_fields(b, ident_fields, OP_ARRAY_SIZE(ident_fields), ident);
}

void op_read_ident(struct op_reader *r, struct op_ident *ident)
{
	struct op_reader id = op_read_part(r, op_read_varint(r));
	uint64_t n_loads = op_read_varint(r);

	*ident = (struct op_ident){ .path = "" };
	if (id.size > OP_ID_MAX || n_loads > OP_LOADS_MAX) {
		op_reader_fail(r);
		return;
	}
	while (op_reader_left(&id))
		ident->id[ident->id_size++] = op_read_u8(&id);
	while (ident->n_loads < n_loads) {
		struct op_load *load = &ident->loads[ident->n_loads++];

		load->offset = op_read_varint(r);
		load->vaddr = op_read_varint(r);
		load->size = op_read_varint(r);
	}
	read_fields(r, ident_fields, OP_ARRAY_SIZE(ident_fields), ident);
	if (ident->kind > OP_IMAGE_GUEST ||
	    (ident->kind == OP_IMAGE_RUNTIME &&
	     op_language_of_image(ident->path) == OP_LANGUAGE_COUNT))
		ident->kind = OP_IMAGE_UNKNOWN;
	if (ident->id_kind > OP_ID_INSTANCE)
		ident->id_kind = OP_ID_INSTANCE;
	if (!op_image_kind_has_machine(ident->kind))
		ident->machine = 0;
	else if (!ident->machine)
		ident->machine = op_unstated_machine(ident->word_size);
}

struct op_error *op_contexts_put(struct op_block_writer *w, const struct op_profile *tables,
				 uint32_t first)
{
	if (first == tables->contexts.n)
		return NULL;
	op_put_varint(&w->head, first);
	for (uint32_t i = first; i < tables->contexts.n; i++)
		put_fields(&w->column[0], context_fields, OP_ARRAY_SIZE(context_fields),
			   op_context_at(tables, i));
	return op_block_finish(w, OP_BLOCK_CONTEXTS, 1);
}

void op_read_context(struct op_reader *r, struct op_context *context)
{
	*context = (struct op_context){ .tgid = OP_NONE, .tid = OP_NONE, .cpu = OP_NONE };
	read_fields(r, context_fields, OP_ARRAY_SIZE(context_fields), context);
	if (context->end >= OP_END_COUNT)
		context->end = OP_END_OTHER;
}

void op_put_process(struct op_buffer *b, const struct op_profile_process *process)
{
	put_fields(b, process_fields, OP_ARRAY_SIZE(process_fields), process);
}

void op_read_process(struct op_reader *r, struct op_profile_process *process)
{
	*process = (struct op_profile_process){ .comm = "", .command_line = "", .uid = OP_NONE };
	read_fields(r, process_fields, OP_ARRAY_SIZE(process_fields), process);
}
