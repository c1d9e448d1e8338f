// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/when.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "libop/base/text.h"
#include "libop/base/units.h"

#define SPELLINGS                                                                      \
	"write -15m, -2h30m, 03:00, today, yesterday, 'yesterday 03:00', 2026-03-04, " \
	"2026-03-04T03:00, '2026-03-04 03:00:15' or @SECONDS; a time may end in Z or +01:00"

/* Nanoseconds in 64 bits last until 2554. */
#define LAST_SECOND (UINT64_MAX / OP_NS_PER_S - 1)

struct calendar_time {
	struct tm tm;
	uint64_t fraction; /* nanoseconds */
	bool has_zone;
	int utc_offset; /* in seconds east of UTC */
};

/* Each take function matches at the start of the text; those given a char ** advance it. */
static bool take(const char **text, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(*text, word, length) != 0)
		return false;
	*text += length;
	return true;
}

static bool take_digits(const char **text, int least, int most, int limit, int *value)
{
	int n = 0;

	for (*value = 0; n < most && isdigit((unsigned char)**text); n++)
		*value = *value * 10 + *(*text)++ - '0';
	return n >= least && *value <= limit;
}

static uint64_t take_fraction(const char **text)
{
	uint64_t fraction = 0, scale = OP_NS_PER_S;

	if (take(text, ".") || take(text, ","))
		for (; isdigit((unsigned char)**text); ++*text)
			fraction += (uint64_t)(**text - '0') * (scale /= 10);
	return fraction;
}

/* Matches an optional time zone, which must be the rest of the text. */
static bool take_zone(const char *text, struct calendar_time *m)
{
	int hours, minutes = 0;

	if (!*text)
		return true;
	take(&text, " ");
	m->has_zone = true;
	if (take(&text, "Z") || take(&text, "UTC") || take(&text, "GMT"))
		return !*text;

	int sign = take(&text, "+") ? 1 : take(&text, "-") ? -1 : 0;

	if (!sign || !take_digits(&text, 2, 2, 23, &hours))
		return false;
	if ((take(&text, ":") || *text) && !take_digits(&text, 2, 2, 59, &minutes))
		return false;
	m->utc_offset = sign * (hours * 60 + minutes) * 60;
	return !*text;
}

static bool take_clock(const char *text, struct calendar_time *m)
{
	if (!take_digits(&text, 1, 2, 23, &m->tm.tm_hour) || !take(&text, ":") ||
	    !take_digits(&text, 2, 2, 59, &m->tm.tm_min))
		return false;
	if (take(&text, ":")) {
		if (!take_digits(&text, 2, 2, 59, &m->tm.tm_sec))
			return false;
		m->fraction = take_fraction(&text);
	}
	return take_zone(text, m);
}

/* Matches what may follow a day: nothing, a zone, or a time of day. */
static bool take_after_day(const char *text, struct calendar_time *m)
{
	if ((*text == ' ' || toupper((unsigned char)*text) == 'T') &&
	    isdigit((unsigned char)text[1]))
		return take_clock(text + 1, m);
	return take_zone(text, m);
}

static bool take_date(const char *text, struct calendar_time *m)
{
	struct tm *tm = &m->tm;

	if (!take_digits(&text, 4, 4, 2500, &tm->tm_year) || !take(&text, "-") ||
	    !take_digits(&text, 2, 2, 12, &tm->tm_mon) || !take(&text, "-") ||
	    !take_digits(&text, 2, 2, 31, &tm->tm_mday))
		return false;
	tm->tm_year -= 1900;
	tm->tm_mon--;

	struct tm normal = *tm;

	timegm(&normal);
	return normal.tm_mon == tm->tm_mon && tm->tm_mon >= 0 && take_after_day(text, m);
}

/* Reads a time before now: "-1h30m", "1h30m ago" or just "1h30m". */
static bool take_time_ago(const char *text, uint64_t *ms)
{
	take(&text, "-");

	size_t length = strlen(text) - (op_ends_with(text, " ago") ? strlen(" ago") : 0);
	op_auto_free char *duration = strndup(text, length);

	/* Among dates, a capital M could as well mean months. */
	return duration && !op_ends_with(duration, "M") && op_parse_duration(duration, 0, ms);
}

static void set_day(struct calendar_time *m, uint64_t now, int days_later)
{
	time_t second = (time_t)(now / OP_NS_PER_S) + m->utc_offset;
	struct tm day = { 0 };

	(m->has_zone ? gmtime_r : localtime_r)(&second, &day);
	day.tm_mday += days_later;
	timegm(&day);
	m->tm.tm_year = day.tm_year;
	m->tm.tm_mon = day.tm_mon;
	m->tm.tm_mday = day.tm_mday;
}

static uint64_t nanoseconds(time_t second, uint64_t fraction)
{
	return second > 0 ? (uint64_t)second * OP_NS_PER_S + fraction : 1;
}

/*
 * Converts @m to nanoseconds. Returns how many instants have that local time: normally 1, but 0 or
 * 2 at a change of daylight saving time.
 */
static int resolve(const struct calendar_time *m, uint64_t *out)
{
	struct tm tm = m->tm;
	time_t as_utc = timegm(&tm), found = 0;
	int count = 0;

	if (m->has_zone) {
		*out = nanoseconds(as_utc - m->utc_offset, m->fraction);
		return 1;
	}
	/* The UTC offset in force is either that of the day before or that of the day after. */
	for (time_t nearby = as_utc + 86400; nearby >= as_utc - 86400; nearby -= 2 * 86400) {
		localtime_r(&nearby, &tm);

		time_t second = as_utc - tm.tm_gmtoff;

		localtime_r(&second, &tm);
		count += second + tm.tm_gmtoff == as_utc && (!count || second != found);
		if (!count || second + tm.tm_gmtoff == as_utc)
			found = second;
	}
	*out = nanoseconds(found, m->fraction);
	return count;
}

static int resolve_time_of_day(struct calendar_time *m, uint64_t now, uint64_t after, uint64_t *out)
{
	set_day(m, now, 0);
	resolve(m, out);

	int days_later = *out > now ? -1 : 0;

	set_day(m, now, days_later);
	resolve(m, out);
	set_day(m, now, days_later + (*out <= after));
	return resolve(m, out);
}

static bool take_epoch(const char *text, uint64_t *out)
{
	char *end;

	if (!take(&text, "@") || !isdigit((unsigned char)*text))
		return false;

	uint64_t second = strtoull(text, &end, 10);

	text = end;
	*out = op_min(second, LAST_SECOND) * OP_NS_PER_S + take_fraction(&text) ?: 1;
	return !*text && second <= LAST_SECOND;
}

bool op_is_time_of_day(const char *text)
{
	return take_clock(text, &(struct calendar_time){ 0 });
}

struct op_error *op_parse_time(const char *text, uint64_t now, uint64_t after, uint64_t *out)
{
	struct calendar_time clock = { 0 }, day = { 0 };
	const char *rest = text;
	bool yesterday = take(&rest, "yesterday");
	uint64_t ms = 0;
	int n_instants;

	tzset();
	if (take_epoch(text, out))
		return NULL;
	if (!strcasecmp(text, "now") || take_time_ago(text, &ms)) {
		*out = ms / 1000 < now / OP_NS_PER_S ? now - ms * OP_NS_PER_MS : 1;
		return NULL;
	}
	if (take_clock(text, &clock)) {
		n_instants = resolve_time_of_day(&clock, now, after, out);
	} else if ((yesterday || take(&rest, "today")) && take_after_day(rest, &day)) {
		set_day(&day, now, -yesterday);
		n_instants = resolve(&day, out);
	} else if (take_date(text, &day)) {
		n_instants = resolve(&day, out);
	} else {
		return op_error_new(EINVAL, SPELLINGS, "'%s' is not a time, or is ambiguous", text);
	}
	/* A day whose midnight is skipped or repeated still has one beginning. */
	if (n_instants == 1 || !strchr(text, ':'))
		return NULL;
	return op_error_new(EINVAL, "add the zone, as in 2026-10-25T02:30+02:00",
			    "'%s' is ambiguous: the clocks changed, and it %s", text,
			    n_instants ? "came twice" : "was skipped");
}
