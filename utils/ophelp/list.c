// SPDX-License-Identifier: GPL-2.0-or-later
/* Lists the events in OProfile's text and XML layouts. */
#include <inttypes.h>

#include "libop/event/cpu.h"
#include "libop/event/model.h"
#include "utils/common/layout.h"
#include "utils/ophelp/ophelp.h"

enum {
	TAB = 8,
	RIGHT_MARGIN = 99
};

static const char *documentation_note(void)
{
	return op_cpu_has_pmu() ?
		       op_model_name() ?
		       "The processor's manual describes its events; the names are libpfm4's." :
		       "libpfm4 does not know this processor, so these are the kernel's events." :
		       "There are no hardware counters. CPU_CLK_UNHALTED is accepted, and uses the timer.";
}

static uint64_t default_mask(const struct op_event_info *event)
{
	uint64_t mask = 0;

	op_vec_each(m, &event->masks)
		if (m->is_default || event->masks.n == 1)
			mask |= m->value;
	return mask;
}

/* Prints @text after a tab, wrapped at the margin with @indent on further lines, and empties it. */
static void print_wrapped(struct op_buffer *text, const char *indent)
{
	size_t column = TAB;

	putchar('\t');
	for (char *rest = text->data, *word; (word = strsep(&rest, " \n\t"));) {
		if (!*word)
			continue;
		if (column > TAB && column + 1 + strlen(word) > RIGHT_MARGIN)
			column = TAB + (size_t)printf("\n\t%s", indent) - 2;
		else if (column > TAB)
			column += (size_t)printf(" ");
		column += (size_t)printf("%s", word);
	}
	putchar('\n');
	op_buffer_cut(text, 0);
}

void op_help_print_text(const struct op_catalog *catalog, const char *cpu)
{
	op_auto_buffer struct op_buffer text = { 0 };

	printf("oprofile: available events for CPU type \"%s\"\n\n%s\n\n", cpu,
	       documentation_note());
	op_vec_each(event, &catalog->events) {
		printf("%s: (counter: all)\n", event->name);
		op_put_format(&text, "%s (min count: %" PRIu64 ")", event->description,
			      event->min_count);
		print_wrapped(&text, "");
		if (event->masks.n)
			printf("\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n",
			       default_mask(event));
		op_vec_each(mask, &event->masks) {
			op_put_format(&text, "0x%02" PRIx64 ": (name=%s) %s", mask->value,
				      mask->name, mask->description);
			print_wrapped(&text, "      ");
		}
	}
}

static void print_attribute(const char *name, const char *value)
{
	op_auto_buffer struct op_buffer text = { 0 };

	op_put_attribute(&text, name, value);
	fputs(op_buffer_text(&text), stdout);
}

static void print_xml_masks(const struct op_event_info *event)
{
	uint64_t seen = 0;
	bool overlap = false;

	op_vec_each(mask, &event->masks) {
		overlap |= !mask->value || (seen & mask->value);
		seen |= mask->value;
	}
	printf("<unit_masks default=\"%" PRIu64 "\" category=\"%s\">\n", default_mask(event),
	       event->masks.n == 1 ? "mandatory" :
	       overlap		   ? "exclusive" :
				     "bitmask");
	op_vec_each(mask, &event->masks) {
		printf("<unit_mask mask=\"%" PRIu64 "\"", mask->value);
		print_attribute("desc", mask->description);
		print_attribute("name", mask->name);
		puts("/>");
	}
	puts("</unit_masks>");
}

void op_help_print_xml(const struct op_catalog *catalog, const char *cpu)
{
	unsigned int counters = op_cpu_has_pmu() ? op_min(op_model_counters(), 31U) : 0;

	printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	       "<help_events schemaversion=\"1.1\">\n<header");
	print_attribute("title", cpu);
	print_attribute("doc", documentation_note());
	puts("/>");
	op_vec_each(event, &catalog->events) {
		printf("<event");
		print_attribute("event_name", event->name);
		print_attribute("desc", event->description);
		printf(" counter_mask=\"%u\" min_count=\"%" PRIu64 "\">\n",
		       (1U << (counters ? counters : OP_EVENTS_MAX)) - 1, event->min_count);
		if (event->masks.n)
			print_xml_masks(event);
		puts("</event>");
	}
	puts("</help_events>");
}
