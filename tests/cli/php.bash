# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of PHP's frames. The array RUN has the interpreter and its options.
# shellcheck source=tests/cli/interpreters.bash
. "${BASH_SOURCE[0]%/*}/interpreters.bash"

# use_jit tracing|function
use_jit() {
	RUN+=(-d opcache.enable_cli=1 -d opcache.jit_buffer_size=16M -d "opcache.jit=$1"
		-d opcache.file_update_protection=0)
	"${RUN[@]}" -r 'exit(opcache_get_status()["jit"]["on"] ? 0 : 1);'
}

check_php_split() {
	check_split split.php 'App\\Split::one' 'App\\Split::three' 'App\\Split::work' "$@"
}

# These patterns have subroutines that keep their return address in a register or in the frame.
check_php_patterns() {
	# shellcheck disable=SC2016 # They are PHP's variables.
	"$HOLD_BACK" operf --frequency=4000 "${RUN[@]}" -r '
		function search($pattern) {
			preg_match_all($pattern, str_repeat("class Foo { bar(\"héllo\"); } // foo\n", 2000));
		}
		function spent() {
			return getrusage()["ru_utime.tv_sec"] + getrusage()["ru_utime.tv_usec"] / 1e6;
		}
		for ($end = spent() + 0.4; spent() < $end;)
			array_map("search", ["/\b\w+\b/u", "/(\w)\\1|\R|\h+/i", "/(foo|bar).*?\\1/is"]);'
	assert_at_least "$(share_of ';_start;.*;search;preg_match_all;.*[^]];\[jit\]$')" 40
	assert_between "$(share_of '\[truncated\].*\[jit\]')" 0 1
}

# check_php_requests SERVER_COMMAND...: the server listens on ./socket.
check_php_requests() {
	"$HOLD_BACK" operf --source=bpf --frequency=4999 python3 "$PROGRAMS/fastcgi.py" 300 "$@"
	assert_numbers_agree '\{main\};outer[0-9]+;array_map;(.*;)?\{closure\};Job[0-9]+::inner[0-9]+' 20
	for number in {10000..10007}; do
		assert_at_least "$(share_of "::inner$number \($number.php:3\)" -g)" 1
	done
}
