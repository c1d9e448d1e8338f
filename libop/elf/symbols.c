// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/symbols.h"

#include "libop/base/search.h"
#include "libop/elf/symtab.h"

enum {
	/* Folding identical functions can make thousands of aliases. Only this many are compared. */
	ALIASES_MAX = 32,
	/* The search for an enclosing function goes back this many symbols. */
	NESTING_MAX = 256,
	SMALL_SORT = 24,
	DIGIT_BITS_MAX = 10,
};

void op_symbols_init(struct op_symbols *symbols, const struct op_load *loads, size_t n_loads,
		     size_t limit)
{
	*symbols = (struct op_symbols){ .limit = limit, .base = UINT64_MAX };
	for (size_t i = 0; i < n_loads; i++) {
		/* No file is this large. Leaving such loads out keeps offsets from wrapping. */
		if (loads[i].offset > INT64_MAX || loads[i].size > INT64_MAX)
			continue;
		symbols->loads[symbols->n_loads++] = loads[i];
		symbols->base = op_min(symbols->base, loads[i].offset);
	}
}

void op_symbols_deinit(struct op_symbols *symbols)
{
	for (unsigned int i = 0; i < symbols->n_tables; i++)
		free(symbols->tables[i].loaded);
	symbols->n_tables = 0;
	op_vec_deinit(&symbols->all);
	free(op_take(symbols->go));
	op_fdes_close(op_take(symbols->fdes));
}

struct op_error *op_symbols_add_names(struct op_symbols *symbols, int fd, struct op_span span,
				      struct op_table_symbol *symbol)
{
	unsigned int i = 0;

	while (i < symbols->n_tables &&
	       (symbols->tables[i].fd != fd || symbols->tables[i].span.offset != span.offset))
		i++;
	if (i == OP_NAME_TABLES_MAX)
		return op_error_corrupt("it has too many symbol tables");
	if (i == symbols->n_tables)
		symbols->tables[symbols->n_tables++] =
			(struct op_name_table){ .fd = fd, .span = span };
	symbol->names = i;
	return NULL;
}

bool op_symbols_start_of(const struct op_symbols *symbols, uint64_t vaddr, uint32_t *start)
{
	uint64_t offset;

	if (!op_loads_offset(symbols->loads, symbols->n_loads, vaddr, &offset) ||
	    offset - symbols->base > UINT32_MAX)
		return false;
	*start = (uint32_t)(offset - symbols->base);
	return true;
}

struct op_error *op_symbols_add(struct op_symbols *symbols, struct op_table_symbol symbol,
				uint64_t vaddr, uint64_t size)
{
	if (!size || !op_symbols_start_of(symbols, vaddr, &symbol.start))
		return NULL;
	if (symbols->all.n >= symbols->limit)
		return op_error_new(EFBIG, NULL, "it has more than %zu functions", symbols->limit);
	symbol.size = (uint32_t)op_min(size, (uint64_t)OP_SYMBOL_SIZE_MAX);
	return op_vec_push(&symbols->all, symbol);
}

static void insertion_sort(struct op_table_symbol *v, size_t n)
{
	for (size_t i = 1; i < n; i++) {
		struct op_table_symbol moving = v[i];
		size_t to = i;

		for (; to && v[to - 1].start > moving.start; to--)
			v[to] = v[to - 1];
		v[to] = moving;
	}
}

/*
 * Sorts by the lowest @bits of the starts, whose higher ones are equal. It works in place, since
 * qsort() would double the memory of the largest tables. A short range gets a short digit.
 */
static void radix_sort(struct op_table_symbol *v, uint32_t n, int bits)
{
	if (n <= SMALL_SORT || !bits) {
		insertion_sort(v, n);
		return;
	}

	int shift = bits - op_min(op_min(bits, 30 - __builtin_clz(n)), (int)DIGIT_BITS_MAX);
	uint32_t next[1 << DIGIT_BITS_MAX], end[1 << DIGIT_BITS_MAX], at = 0;
	uint32_t mask = (1U << (bits - shift)) - 1;

	memset(end, 0, (mask + 1) * sizeof(*end));
	for (uint32_t i = 0; i < n; i++)
		end[v[i].start >> shift & mask]++;
	for (uint32_t digit = 0; digit <= mask; digit++) {
		next[digit] = at;
		at += end[digit];
		end[digit] = at;
	}
	for (uint32_t digit = 0; digit <= mask; digit++) {
		while (next[digit] < end[digit]) {
			uint32_t from = next[digit];
			struct op_table_symbol moving = v[from];
			uint32_t to = next[moving.start >> shift & mask]++;

			v[from] = v[to];
			v[to] = moving;
		}
	}
	at = 0;
	for (uint32_t digit = 0; digit <= mask; at = end[digit++])
		radix_sort(v + at, end[digit] - at, shift);
}

void op_symbols_sort(struct op_symbols *symbols)
{
	uint32_t used = 1;

	op_vec_each(symbol, &symbols->all)
		used |= symbol->start;
	radix_sort(symbols->all.v, (uint32_t)symbols->all.n, 32 - __builtin_clz(used));
}

void op_symbols_load_names(struct op_symbols *symbols)
{
	for (struct op_name_table *t = symbols->tables; t < symbols->tables + symbols->n_tables;
	     t++) {
		if (t->loaded || t->span.size > OP_SYMTAB_STRINGS_MAX)
			continue;
		t->loaded = calloc(1, t->span.size + 1);
		if (t->loaded && !op_read_at(t->fd, t->span.offset, t->loaded, t->span.size))
			free(op_take(t->loaded));
	}
}

static void read_name(const struct op_name_table *table, uint64_t at, struct op_buffer *name)
{
	op_buffer_cut(name, 0);
	if (table->loaded && at < table->span.size) {
		op_put_bytes(name, table->loaded + at, strnlen(table->loaded + at, OP_NAME_MAX));
		return;
	}
	while (at < table->span.size && name->size < OP_NAME_MAX) {
		char piece[512];
		size_t size = op_min(sizeof(piece), table->span.size - at);

		if (!op_read_at(table->fd, table->span.offset + at, piece, size)) {
			op_buffer_cut(name, 0);
			return;
		}
		op_put_bytes(name, piece, strnlen(piece, size));
		if (strnlen(piece, size) < size)
			return;
		at += size;
	}
}

/* The number of symbols that start at or before @start. */
static size_t count_up_to(const struct op_symbols *symbols, uint64_t start)
{
	return op_partition_point(i, symbols->all.n, symbols->all.v[i].start <= start);
}

/* The length without a symbol version. A Go name may hold an @ of its own, after a slash. */
static size_t unversioned_length(const char *name)
{
	const char *at = strpbrk(name, "@/");

	return at && *at == '@' && at != name ? (size_t)(at - name) : strlen(name);
}

/* The penalty is lowest for the alias that a programmer would call: malloc, not __libc_malloc. */
static uint64_t alias_penalty(const struct op_table_symbol *symbol, const char *name)
{
	size_t length = unversioned_length(name);
	uint64_t old_version = name[length] == '@' && name[length + 1] != '@';
	uint64_t underscores = op_min(strspn(name, "_"), 7UL);

	return underscores << 40 | old_version << 36 | (uint64_t)symbol->rank << 32 | length;
}

/* The best name among the symbols before @end that have the start and kind of @like. */
static void choose_name(const struct op_symbols *symbols, size_t end,
			const struct op_table_symbol *like, struct op_buffer *name)
{
	op_auto_buffer struct op_buffer other = { 0 };
	uint64_t best = UINT64_MAX;

	op_buffer_cut(name, 0);
	for (size_t i = end; i-- && end - i <= ALIASES_MAX;) {
		const struct op_table_symbol *s = &symbols->all.v[i];

		if (s->start != like->start)
			break;
		if (s->kind != like->kind)
			continue;
		read_name(&symbols->tables[s->names], s->name, &other);
		if (!other.size)
			continue;

		uint64_t score = alias_penalty(s, other.data);

		if (score < best ||
		    (score == best && strcmp(other.data, op_buffer_text(name)) < 0)) {
			best = score;
			op_buffer_cut(name, 0);
			op_put_text(name, other.data);
		}
	}
}

static bool finish_name(const struct op_table_symbol *symbol, struct op_buffer *name)
{
	if (!name->size)
		return false;
	op_buffer_cut(name, unversioned_length(name->data));
	if (symbol->kind >= OP_SYMBOL_STUB)
		op_put_text(name, "@plt");
	return !name->failed;
}

static bool name_stub(const struct op_symbols *symbols, const struct op_table_symbol *symbol,
		      struct op_buffer *name)
{
	if (symbol->kind == OP_SYMBOL_IFUNC_STUB) {
		struct op_table_symbol resolver = { .start = symbol->name,
						    .kind = OP_SYMBOL_SIZED };

		choose_name(symbols, count_up_to(symbols, resolver.start), &resolver, name);
	} else {
		read_name(&symbols->tables[symbol->names], symbol->name, name);
	}
	return finish_name(symbol, name);
}

/* The bounds of the function around @at, as far as they are known. All count from the base. */
struct bounds {
	uint64_t at;
	uint64_t start, end;
};

/*
 * Returns the innermost sized symbol that covers the address, or NULL. Either way it shrinks the
 * bounds to exclude the neighbours. The first @n symbols start at or before the address.
 */
static const struct op_table_symbol *find_sized(const struct op_symbols *symbols, size_t n,
						struct bounds *a)
{
	const struct op_table_symbol *v = symbols->all.v, *found = NULL;

	for (size_t i = n; i < symbols->all.n && i - n < NESTING_MAX; i++) {
		if (v[i].kind != OP_SYMBOL_LABEL) {
			a->end = v[i].start;
			break;
		}
	}
	for (size_t i = n; i-- && n - i <= NESTING_MAX;) {
		uint64_t end = (uint64_t)v[i].start + v[i].size;

		if (found && v[i].start != found->start)
			break;
		if (v[i].kind == OP_SYMBOL_LABEL)
			continue;
		if (end > a->at && (!found || v[i].size > found->size))
			found = &v[i];
	}
	for (size_t i = n; i-- && n - i <= NESTING_MAX && (!found || v[i].start > found->start);)
		if (v[i].kind != OP_SYMBOL_LABEL)
			a->start = op_max(a->start, (uint64_t)v[i].start + v[i].size);
	if (found) {
		a->start = op_max(a->start, (uint64_t)found->start);
		a->end = op_min(a->end, (uint64_t)found->start + found->size);
	}
	return found;
}

/* Shrinks the bounds to the link-time range from @start to @end. @vaddr corresponds to a->at. */
static void clamp_bounds(struct bounds *a, uint64_t vaddr, uint64_t start, uint64_t end)
{
	a->start = a->at - op_min(a->at - a->start, vaddr - start);
	a->end = a->at + op_min(a->end - a->at, end - vaddr);
}

static bool find_go(const struct op_symbols *symbols, uint64_t vaddr, struct bounds *a,
		    struct op_buffer *name)
{
	struct op_go_function function;

	if (!op_pclntab_find(symbols->go, vaddr, &function))
		return false;
	clamp_bounds(a, vaddr, function.start, function.start + function.size);
	op_buffer_cut(name, 0);
	op_put_text(name, function.name);
	return true;
}

/*
 * With no sized symbol, FDEs say where functions begin and end, and a label names only
 * the function that it is in. @label receives that label, or NULL.
 */
static bool find_unsized(const struct op_symbols *symbols, size_t n, uint64_t vaddr,
			 struct bounds *a, const struct op_table_symbol **label)
{
	const struct op_table_symbol *last = n ? &symbols->all.v[n - 1] : NULL;
	uint64_t start, end;
	bool covered = op_fdes_bounds(symbols->fdes, vaddr, &start, &end);

	clamp_bounds(a, vaddr, start, end);
	if (n < symbols->all.n)
		a->end = op_min(a->end, (uint64_t)symbols->all.v[n].start);
	*label = NULL;
	if (!last || last->kind != OP_SYMBOL_LABEL || last->start < a->start)
		return covered;

	uint64_t label_end = (uint64_t)last->start + last->size;

	if (label_end <= a->at) {
		a->start = label_end;
		return covered;
	}
	*label = last;
	a->start = last->start;
	a->end = op_min(a->end, label_end);
	return true;
}

bool op_symbols_next(const struct op_symbols *symbols, uint64_t *offset)
{
	uint64_t at = *offset - op_min(*offset, symbols->base), next = UINT64_MAX;
	size_t n = at ? count_up_to(symbols, at - 1) : 0;
	uint64_t vaddr, start, end;
	uint32_t first_go;

	if (n < symbols->all.n)
		next = symbols->all.v[n].start;
	/* Go's functions have no gaps between them, so one may start anywhere in their range. */
	if (op_pclntab_bounds(symbols->go, &start, &end)) {
		if (op_loads_vaddr(symbols->loads, symbols->n_loads, symbols->base + at, &vaddr) &&
		    vaddr >= start && vaddr < end)
			next = at;
		else if (op_symbols_start_of(symbols, start, &first_go) && at < first_go)
			next = op_min(next, (uint64_t)first_go);
	}
	*offset = symbols->base + next;
	return next != UINT64_MAX;
}

bool op_symbols_find(const struct op_symbols *symbols, uint64_t offset, struct op_buffer *name,
		     struct op_function *out)
{
	struct bounds a = { .at = offset - symbols->base, .end = UINT64_MAX - symbols->base };
	uint64_t vaddr;

	if (!op_loads_vaddr(symbols->loads, symbols->n_loads, offset, &vaddr))
		return false;

	size_t n = count_up_to(symbols, a.at);
	const struct op_table_symbol *found = find_sized(symbols, n, &a);
	bool is_go = !found && find_go(symbols, vaddr, &a, name);
	bool named = is_go && name->size && !name->failed;

	if (!found && !is_go && !find_unsized(symbols, n, vaddr, &a, &found))
		return false;
	if (found && found->kind >= OP_SYMBOL_STUB) {
		named = name_stub(symbols, found, name);
	} else if (found) {
		choose_name(symbols, count_up_to(symbols, found->start), found, name);
		named = finish_name(found, name);
	}
	*out = (struct op_function){ .start = symbols->base + a.start,
				     .size = a.end - a.start,
				     .name = named ? name->data : NULL };
	return true;
}
