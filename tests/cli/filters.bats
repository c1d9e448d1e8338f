#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Filters find functions by the names in their source, and say when they match nothing.
# shellcheck disable=SC2154 # bats sets output and stderr

load helpers
load reports

setup() {
	common_setup
	make_session <<-'EOF'
		app /bin/p
		time 1767225600
		1 /bin/p!main;/bin/p!_Z5leakyv
		2 /bin/p!main;/bin/p!_Z5leakyi
		4 /bin/p!main;/bin/p!_Z6leaky2v
		8 /bin/p!main;/bin/p!_ZN2ns3maxIiEET_S1_
		16 /bin/p!main;/bin/p!_ZNK3Foo4nameB5cxx11Ev
		32 /bin/p!main;/bin/p!_ZN12_GLOBAL__N_16hiddenEv
		64 /bin/p!main;/bin/p!_ZN3FooclEi
		128 /bin/p!main;/bin/p!main.(*T).run
		256 /bin/p!main;/bin/p!_Z4sortPFviE
	EOF
}

# selected ARGUMENT...: the sum of the samples, whose bits tell the functions.
selected() {
	report -l "$@" | awk '{ sum += $1 } END { print sum }'
}

@test "-i, -e, --focus and --ignore find a C++ function without its parameters" {
	assert_equal "$(selected -i leaky)" 3
	assert_equal "$(selected -i 'leaky()')" 1
	assert_equal "$(selected -i _Z5leakyi)" 2
	assert_equal "$(selected -e leaky)" 508
	assert_equal "$(selected --focus='^leaky$')" 3
	assert_equal "$(selected --ignore='^leaky$')" 508
	assert_equal "$(selected -i ns::max)" 8
	assert_equal "$(selected -i 'ns::max<int>')" 8
	assert_equal "$(selected -i Foo::name,hidden,sort)" 304
	assert_equal "$(selected -i 'Foo::operator()')" 64
	assert_equal "$(selected -i 'main.(*T).run')" 128
	assert_equal "$(selected -D smart -i leaky)" 3
	assert_equal "$(selected -D none -i leaky)" 3
	assert_equal "$(selected -D none --focus='^leaky$')" 3
	assert_equal "$(<warnings)" ''
}

@test "a filter that leaves nothing says so, and suggests a name" {
	local view

	for view in -l -c --tree --children --format={folded,json,html,xml,callgrind}; do
		report "$view" -i laeky >/dev/null
		assert_contains "$(<warnings)" "did you mean 'leaky'?"
	done
	report -i max
	assert_contains "$(<warnings)" "did you mean 'ns::max'?"
	report -i 'ns::max(int)'
	assert_contains "$(<warnings)" "did you mean 'ns::max'?"
	report --tree -i main
	assert_contains "$(<warnings)" 'no samples are left'
	refuses 'no samples are left' opreport -l --focus=nosuch
}

@test "a name, a pattern or a value that matches nothing gets a warning" {
	assert_equal "$(selected -i leaky,nosuch)" 3
	assert_contains "$(<warnings)" "--include-symbols: no sampled function is called 'nosuch'"
	assert_equal "$(selected -e nosuch)" 511
	assert_contains "$(<warnings)" "--exclude-symbols: no sampled function is called 'nosuch'"
	assert_equal "$(selected --ignore=nosuch)" 511
	assert_contains "$(<warnings)" '--ignore=nosuch matches no frame'
	assert_equal "$(selected image:p,nosuch image-exclude:libnone.so)" 511
	assert_contains "$(<warnings)" "'image:nosuch' matches no sample"
	assert_contains "$(<warnings)" "'image-exclude:libnone.so' matches no sample"
	assert_lacks "$(<warnings)" "'image:p'"
}

@test "a misspelt tag is refused, with the tag that was meant" {
	refuses "did you mean 'since:-5m'?" opreport sinse:-5m
	refuses "did you mean 'since:-5m'?" opreport /bin/p since=-5m
	refuses "did you mean 'session:old'?" opreport sesion:old
	refuses "did you mean 'tgid:7'?" opreport pid:7
	refuses "match 'lib:with:colons'" opreport lib:with:colons
}

@test "--interval is obeyed, refused, or rounded with a warning" {
	run -0 --separate-stderr opreport --timeline --interval=100d
	assert_contains "$output" 'Stretches of 8640000 s'
	assert_equal "$stderr" ''
	refuses 'more than 3650d' opreport --timeline --interval=300000d
	run -0 --separate-stderr opreport --timeline --interval=1500ms
	assert_contains "$stderr" '--interval is taken as 1 s'
}
