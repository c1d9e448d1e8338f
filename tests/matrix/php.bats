# SPDX-License-Identifier: GPL-2.0-or-later
# PHP's own frames, in versions that Debian 12 lacks.
# shellcheck disable=SC2034 # The checks read RUN.

load conda
load ../cli/php

setup() {
	need_bpf
	common_setup
	RUN=("$(conda_env php85 php=8.5)/bin/php")
}

@test "PHP 8.5 splits a function's time between its callers" {
	check_php_split --source=bpf
}

@test "PHP 8.5 agrees with debug_backtrace()" {
	check_stops stops.php
}

@test "PHP 8.5 does both under the tracing JIT" {
	use_jit tracing
	HOT=0 check_php_split --source=bpf
	check_stops stops.php
}

@test "PHP 8.5 agrees under the function JIT" {
	use_jit function
	check_stops stops.php
}

@test "PHP 8.5 has whole stacks in a later PCRE2's JIT" {
	check_php_patterns
}

@test "PHP 8.5 keeps the names of short requests apart" {
	for opcache in 0 1; do
		rm -f socket
		check_php_requests "${RUN[0]}-cgi" -b "$PWD/socket" -d opcache.enable=$opcache
	done
}

@test "PHP 8.1" {
	RUN=("$(conda_env php81 php=8.1)/bin/php")
	check_php_split --source=bpf
	check_stops stops.php
}

@test "PHP 7.4 keeps its native stacks, with one warning" {
	# shellcheck disable=SC2016 # It is PHP's variable.
	operf "$(conda_env php74 php=7.4)/bin/php" -r 'for ($i = 0; $i < 1e8; $i++);' 2>err
	assert_equal "$(grep -c 'only native frames.*20190902' err)" 1
	assert_at_least "$(share_of ';_start;.*;execute_ex')" 50
	assert_equal "$(stat_of runtime_stacks)" 0
}
