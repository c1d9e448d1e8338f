#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Programs built with -gsplit-dwarf. tests/matrix/dwp.bats runs these on a newer libdw too.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stacks

record_split() {
	"${CXX:-g++}" -O2 -g -gsplit-dwarf "$@" -c "$TOP/tests/programs/stacks/inlined.cc"
	g++ -o inlined inlined.o
	record ./inlined
}

assert_inlined() {
	assert_at_least "$(share_of ';main;outer;middle(\(\))?;inner(\(\))?$' --inline "$@" 2>warnings)" 70
	assert_lacks "$(<warnings)" 'inlined calls'
}

# assert_warning PART [OPREPORT_ARGUMENT...]: lines remain, and one warning explains the rest.
assert_warning() {
	run --separate-stderr -0 opreport -lg --inline "${@:2}"
	assert_matches "$output" ' inlined\.(cc|h):[0-9]+ .* outer$'
	assert_equal "$(grep -c 'cannot show the inlined calls' <<<"$stderr")" 1
	assert_contains "$stderr" "$1"
}

# Whether the libdw in use is 0.191 or later. Its file is named for its release.
libdw_reads_dwp() {
	local file

	file=$(readlink -f "$(ldd "$(command -v opreport)" | awk '$1 == "libdw.so.1" { print $3 }')")
	[[ $file =~ libdw-0\.([0-9]+) ]] && [ "${BASH_REMATCH[1]}" -ge 191 ]
}

@test "inlined calls come from .dwo files, of either compiler and either version of DWARF" {
	for version in 4 5; do
		record_split -gdwarf-$version
		assert_inlined
	done
	CXX=clang++ record_split
	assert_inlined
}

@test "a .dwo that is missing or of another build gets one warning, where inlined calls are asked for" {
	record_split
	mv inlined.dwo kept
	assert_warning "$PWD/inlined.dwo is missing, or of another build; put back the .dwo files"
	assert_lacks "$(opreport -lg 2>&1)" dwo
	echo 'int decoy;' | gcc -g -gsplit-dwarf -c -o inlined.o -xc -
	assert_warning 'or of another build'
	mv kept inlined.dwo
	assert_inlined
}

@test "a .dwp is read and archived, or else the warning names the libdw that it needs" {
	CXX=clang++ record_split
	llvm-dwp -e inlined -o inlined.dwp
	rm inlined.dwo
	oparchive -o archive 2>/dev/null
	mv inlined.dwp kept
	if libdw_reads_dwp; then
		assert_inlined archive:archive
	else
		assert_warning "archive$PWD/inlined.dwp; put back the .dwo files, or report with libdw 0.191" \
			archive:archive
	fi
}

@test "a .dwp that is not beside the debug file gets a warning, whose cure works" {
	CXX=clang++ record_split
	llvm-dwp -e inlined -o inlined.dwp
	mv inlined.dwo kept
	objcopy --only-keep-debug inlined inlined.debug
	objcopy --strip-all --add-gnu-debuglink=inlined.debug inlined
	if libdw_reads_dwp; then
		assert_warning "libdw looks for $PWD/inlined.dwp at $PWD/inlined.debug.dwp; copy or link it"
		ln -s inlined.dwp inlined.debug.dwp
	else
		assert_warning "cannot read $PWD/inlined.dwp; put back the .dwo files"
		mv kept inlined.dwo
	fi
	assert_inlined
}
