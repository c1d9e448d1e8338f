// SPDX-License-Identifier: GPL-2.0-or-later
/* optop's interactive screen, drawn with ncurses. */
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "utils/optop/top.h"

enum {
	HEAD_LINES = 3,
	LINES_MAX = 1000,
	KEY_ESCAPE = 27,
	ESCAPE_WAIT_MS = 50,
	RESIZE_CHECK_MS = 200
};

struct screen {
	struct op_top *top;
	enum op_top_view view;
	size_t cursor, first; /* the selected line, and the first line on the screen */
	bool paused, editing_filter, quit;
};

/* Draws @text on row @y and cuts it at the right edge, allowing for wide characters. */
static void put_row(int y, attr_t attributes, const char *text)
{
	mbstate_t state = { 0 };
	int x = 0;

	move(y, 0);
	attrset((int)attributes);
	while (*text) {
		wchar_t c;
		size_t size = mbrtowc(&c, text, strlen(text), &state);

		if (size > MB_LEN_MAX || wcwidth(c) < 0) {
			state = (mbstate_t){ 0 };
			size = size > MB_LEN_MAX ? 1 : size;
			c = L'?';
		}
		if (x + wcwidth(c) > COLS)
			break;
		x += wcwidth(c);
		addnwstr(&c, 1);
		text += size;
	}
	while (x++ < COLS && attributes & A_REVERSE)
		addch(' ');
}

static void put_head(const struct screen *s)
{
	static const char *const names[] = { "Applications", "Images", "Functions", "Callers of " };
	const struct op_top *top = s->top;
	op_auto_buffer struct op_buffer b = { 0 };

	op_put_format(&b, "optop: %s%s", op_buffer_text(&top->status),
		      s->paused ? "  [paused]" : "");
	put_row(0, A_BOLD, op_buffer_text(&b));
	op_buffer_cut(&b, 0);
	op_put_text(&b, names[s->view]);
	if (s->view == OP_TOP_CALLERS)
		op_put_printable(&b, top->callee, NULL);
	if (s->editing_filter || *top->filter)
		op_put_between(&b, "  filter: ", top->filter, s->editing_filter ? "_" : "");
	put_row(1, A_NORMAL, op_buffer_text(&b));
	put_row(2, A_REVERSE, top->titles);
}

static void draw(struct screen *s)
{
	const struct op_top *top = s->top;
	size_t room = (size_t)op_max(LINES - HEAD_LINES - 1, 1);

	s->cursor = op_min(s->cursor, top->lines.n ? top->lines.n - 1 : 0);
	s->first = op_min(s->cursor, op_max(s->first + room, s->cursor + 1) - room);
	erase();
	put_head(s);
	for (size_t i = s->first; i < top->lines.n && i < s->first + room; i++)
		put_row(HEAD_LINES + (int)(i - s->first),
			i == s->cursor ? A_BOLD | A_REVERSE : A_NORMAL, top->lines.v[i].text);
	if (LINES > HEAD_LINES + 1)
		put_row(LINES - 1, A_DIM,
			"a apps  i images  f functions  Enter callers  / filter  p pause  q quit");
	refresh();
}

static void edit_filter(struct screen *s, int key)
{
	char *filter = s->top->filter;
	size_t length = strlen(filter);

	s->editing_filter = key != '\n' && key != KEY_ESCAPE;
	if (key == KEY_ESCAPE)
		length = 0;
	else if (key == KEY_BACKSPACE || key == '\b' || key == '\177')
		length -= length > 0;
	else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(s->top->filter))
		filter[length++] = (char)key;
	filter[length] = '\0';
}

static op_must_check struct op_error *show_callers(struct screen *s)
{
	struct op_top *top = s->top;

	if (s->cursor >= top->lines.n || !top->lines.v[s->cursor].name)
		return NULL;
	free(top->callee);
	free(top->callee_key);
	top->callee = strdup(top->lines.v[s->cursor].name);
	top->callee_key = strdup(top->lines.v[s->cursor].key);
	*top->filter = '\0';
	s->view = OP_TOP_CALLERS;
	s->cursor = 0;
	return top->callee && top->callee_key ? NULL : op_error_nomem();
}

static op_must_check struct op_error *handle_key(struct screen *s, int key)
{
	static const char views[] = "aif";
	size_t page = (size_t)op_max(LINES - HEAD_LINES - 1, 1);

	if (s->editing_filter) {
		edit_filter(s, key);
		return NULL;
	}
	switch (key) {
	case 'a':
	case 'i':
	case 'f':
		s->view = (enum op_top_view)(strchr(views, key) - views);
		s->cursor = 0;
		break;
	case '\n':
	case 'c':
	case KEY_RIGHT:
		return show_callers(s);
	case KEY_ESCAPE:
	case KEY_LEFT:
		*s->top->filter = '\0';
		s->view = op_min(s->view, (enum op_top_view)OP_TOP_FUNCTIONS);
		break;
	case KEY_UP:
	case KEY_PPAGE:
		s->cursor -= op_min(s->cursor, key == KEY_UP ? 1 : page);
		break;
	case KEY_DOWN:
	case KEY_NPAGE:
		s->cursor += key == KEY_DOWN ? 1 : page;
		break;
	case 'p':
	case ' ':
		s->paused = !s->paused;
		break;
	default:
		s->editing_filter = key == '/';
		s->quit = key == 'q';
	}
	return NULL;
}

/* Polls the terminal's size, because SIGWINCH goes to the command and curses may miss it. */
static bool check_resize(void)
{
	struct winsize size;

	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) &&
	       is_term_resized(size.ws_row, size.ws_col) &&
	       resizeterm(size.ws_row, size.ws_col) == OK;
}

static op_must_check struct op_error *run(struct screen *s)
{
	struct op_top *top = s->top;
	struct pollfd keys = { .fd = STDIN_FILENO, .events = POLLIN };

	for (uint64_t due = 0; !s->quit && !op_top_is_over(top);) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
		bool changed = check_resize();

		if (now >= due && !s->paused) {
			OP_TRY(op_top_refresh(top));
			s->quit = due && top->updates && !--top->updates;
			due = op_clock_ns(CLOCK_MONOTONIC) + top->delay_ms * OP_NS_PER_MS;
			changed = true;
		}
		OP_TRY(changed ? op_top_list(top, s->view, LINES_MAX) : NULL);
		for (int key; !s->quit && (key = getch()) != ERR; changed = true)
			OP_TRY(handle_key(s, key) ?: op_top_list(top, s->view, LINES_MAX));
		if (changed)
			draw(s);
		if (poll(&keys, 1, 0) > 0 && keys.revents != POLLIN)
			break;
		now = op_clock_ns(CLOCK_MONOTONIC) + RESIZE_CHECK_MS * OP_NS_PER_MS;
		if (!s->quit)
			OP_TRY(op_target_wait(&top->target, &keys, 1,
					      s->paused ? now : op_min(now, due)));
	}
	return NULL;
}

struct op_error *op_top_screen(struct op_top *top)
{
	setlocale(LC_CTYPE, "");

	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal)
		return op_error_new(ENOTTY, "set TERM, or give --batch",
				    "this terminal is unknown");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);

	struct op_error *err = run(&(struct screen){ .top = top, .view = OP_TOP_FUNCTIONS });

	endwin();
	delscreen(terminal);
	return err;
}
