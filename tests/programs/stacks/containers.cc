// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts, formats, matches and allocates without end, mostly inside the system's libraries.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <regex.h>

static int compare(const void *a, const void *b)
{
	return std::strcoll(static_cast<const char *>(a), static_cast<const char *>(b));
}

int main()
{
	for (;;) {
		std::map<long, double> values;
		char lines[200][32];
		regex_t pattern;

		for (auto &line : lines)
			std::snprintf(line, sizeof(line), "%g", std::sin(std::rand() ^ time(nullptr)));
		std::qsort(lines, 200, sizeof(*lines), compare);
		regcomp(&pattern, "^-?0[.]([0-4]+|9.*)$", REG_EXTENDED);
		for (auto &line : lines)
			if (regexec(&pattern, line, 0, nullptr, 0))
				values[std::rand()] = std::strtod(line, nullptr);
		regfree(&pattern);
	}
}
