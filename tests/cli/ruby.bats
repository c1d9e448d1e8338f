# SPDX-License-Identifier: GPL-2.0-or-later
# Ruby's own frames, with the system's interpreter.
# shellcheck disable=SC2034 # The checks read RUN.

load helpers
load ruby

setup() {
	common_setup
	RUN=(ruby)
}

@test "a Ruby method's time is split between its callers, on the right lines" {
	need_bpf
	check_ruby_split --source=bpf
}

@test "Ruby's frames are read on the perf source" {
	NAMED=50 check_ruby_split --source=perf
}

@test "Ruby's frames are those of caller_locations" {
	need_bpf
	check_ruby_stops
}

@test "under YJIT they are too" {
	need_bpf
	RUN+=(--yjit --yjit-call-threshold=2 --yjit-exec-mem-size=8)
	check_ruby_stops
}

@test "Ruby code at a reused address never has the old name" {
	need_bpf
	check_ruby_churn
}

@test "nor has code that differs from its predecessor only in the text of its path" {
	need_bpf
	check_ruby_templates
}

@test "a C library's frames lie between a Ruby method and the block that it calls" {
	need_bpf
	operf --source=bpf ruby -e 'def deep = [1].each { i = 0; i += 1 while i < 20_000_000 }' -e deep
	assert_at_least "$(share_of ';<main>;Object#deep;Array#each;rb_ary_each;block in Object#deep')" 40
}
