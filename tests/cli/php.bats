# SPDX-License-Identifier: GPL-2.0-or-later
# PHP's own frames, with the system's interpreter.
# shellcheck disable=SC2034 # The checks read RUN.

load helpers
load php

setup() {
	common_setup
	RUN=(php)
}

# check_fpm OPTION...
check_fpm() {
	printf '%s\n' '[global]' "error_log = $PWD/log" '[www]' \
		"listen = $PWD/socket" 'pm = static' 'pm.max_children = 2' 'pm.max_requests = 100' >fpm.conf
	check_php_requests "/usr/sbin/php-fpm$(php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')" \
		--nodaemonize --allow-to-run-as-root --fpm-config fpm.conf "$@"
}

@test "a PHP function's time is split between its callers, on the right lines" {
	need_bpf
	check_php_split --source=bpf
}

@test "PHP's frames are read on the perf source" {
	NAMED=50 check_php_split --source=perf
}

@test "PHP's frames are those of debug_backtrace()" {
	need_bpf
	check_stops stops.php
	assert_at_least "$(share_of ';usort;[^{]*zend_[a-z_]*sort;[^{]*\{closure\};')" 1
}

@test "under PHP's JIT they are too" {
	need_bpf
	use_jit function
	check_stops stops.php
}

@test "a function that PHP's JIT has compiled has its callers, and no line" {
	need_bpf
	use_jit tracing
	HOT=0 check_php_split --source=bpf
}

@test "the code of PCRE2's JIT has its callers, in its subroutines too" {
	need_bpf
	check_php_patterns
}

@test "php-fpm's requests keep their own names, although they reuse addresses" {
	need_bpf
	check_fpm -d opcache.enable=0
}

@test "php-fpm's workers are read with opcache" {
	need_bpf
	check_fpm -d opcache.enable=1
}
