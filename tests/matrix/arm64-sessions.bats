# SPDX-License-Identifier: GPL-2.0-or-later
# The builds for x86 and for arm64 give the same reports of each other's sessions. One guest does all
# of arm64's part. Both sides see the directory $SHARED at one path, since reports name their files.
# shellcheck disable=SC2154 # bats sets stderr

load ../cli/helpers

VIEWS=(
	'' '-l -g -w' '-d -t 1' '-c -t 1' '--children' '--tree' '--invert --inline' '--stats' '--processes'
	'--threads' '--timeline' '--wall -l' '--probes' '-X' '--format=folded' '--format=json'
	'--format=pprof' '--format=callgrind'
)

# read_all TO: runs in $SHARED, and leaves each command's output and status in a file under TO.
read_all() {
	local session view

	mkdir "$1"
	for session in x86 arm64 released/*; do
		[[ $session = released/* ]] && from=session:./$session || from=archive:$session
		for view in "${VIEWS[@]}"; do
			# shellcheck disable=SC2086
			{ opreport $view "$from" 2>/dev/null && echo ok || echo failed; } >"$1/${session##*/}.$view"
		done
	done
	# Only the host that recorded a session knows the names of its users.
	sed -Ei 's/ root  / 0     /' "$1"/*.--processes
	opreport -l '{' archive:frozen '}' '{' archive:arm64 '}' >"$1/compared" 2>/dev/null
	opgprof -o "$1/x86.gmon" archive:x86 "$PWD/split" 2>/dev/null
	opgprof -o "$1/arm64.gmon" archive:arm64 "$PWD/tour" 2>/dev/null
	opannotate -s archive:x86 -i half >"$1/x86.source" 2>/dev/null
	annotate arm64 "$1"
}

# annotate ARCHIVE TO [EMULATOR...]
annotate() {
	"${@:3}" opannotate -a "archive:$1" >"$2/$1.assembly" 2>/dev/null
	"${@:3}" opannotate --hot=20 "archive:$1" >"$2/$1.hot" 2>/dev/null
	"${@:3}" opreport --format=html "archive:$1" >"$2/$1.html" 2>/dev/null
}

in_guest() {
	set -e
	export TZ=UTC LC_ALL=C.UTF-8
	(cd /tmp && operf -g --frequency=250 "$OLDPWD/tour" vdso && oparchive -o arm64) &>log
	cp -r /tmp/arm64 .
	read_all by-arm64
	opannotate -a -i half archive:x86 "$PWD/split" 2>refusal || echo $? >>refusal
}

# The arm64 build under an emulator for single programs, from which it can run this machine's objdump.
emulated() {
	qemu-aarch64 -L "$ARM64_ROOT" "$OPROF_BUILD-arm64/$1" "${@:2}"
}

setup_file() {
	local cache=${OPROF_CACHE:-$HOME/.cache/oprof}

	export SHARED ARM64_ROOT=$cache/arm64-small TZ=UTC
	SHARED=$(mktemp -d /var/tmp/oprof-sessions.XXXXXX)
	cd "$SHARED" || return
	cp -r "$TOP/tests/cli/released" .
	cp -r "$TOP/tests/cli/arch/arm64/archive" frozen
	compile split
	compile split -m32 -o $'split\xff32'
	compile stacks/shapes
	operf -g --off-cpu sh -c './split 100; ./split?32 100; ./shapes read_clock; sleep 0.1' &>/dev/null
	oparchive -o x86 2>/dev/null
	# The first boot makes the cross compiler.
	"$TOP/scripts/vm" --arch arm64 --root small -- true
	CC=$cache/arm64-tools/bin/aarch64-linux-gnu-gcc compile ../cli/arch/arm64/tour \
		-mbranch-protection=standard -fdebug-prefix-map="$cache"=/absent
	"$TOP/scripts/vm" --arch arm64 --root small --timeout 1800 --write "$SHARED" -- \
		bash -c "$(declare -p VIEWS; declare -f read_all annotate in_guest); in_guest"
	read_all by-x86
}

teardown_file() {
	rm -r "$SHARED"
}

setup() {
	cd "$SHARED" || return
}

@test "both builds give the same reports of old, fresh and each other's sessions" {
	assert_at_least "$(grep -alx ok by-x86/{x86,arm64}.* | wc -l)" 28
	assert_at_least "$(grep -alx ok by-x86/1.* | wc -l)" 48
	diff -ru by-x86 by-arm64
}

@test "arm64's program, library, kernel, vDSO and generated code are annotated on x86" {
	for function in add_up getppid el0_svc __kernel_clock_gettime count_down; do
		assert_matches "$(opannotate -a -i $function archive:arm64 2>/dev/null)" $'^ +[0-9]+ +[0-9.]+ :.*:\t[a-z]'
	done
	assert_matches "$(opannotate -a -i el0_svc archive:arm64 2>/dev/null)" $'\tbl\t[0-9a-f]+ <do_el0_svc>'
}

@test "x86 code is annotated on arm64 through an objdump for it, and refused by name without one" {
	assert_matches "$(<refusal)" \
		'split is code for x86-64, and there is no x86_64-linux-gnu-objdump .*; install binutils-x86-64-linux-gnu$'
	assert_equal "$(tail -n 1 refusal)" 1
	mkdir native foreign
	annotate x86 native
	annotate x86 foreign emulated
	grep -q 'file format elf32-i386' native/x86.assembly
	grep -q 'loop back to' native/x86.hot
	diff -ru native foreign
}

@test "a module's stubs are not taken for its last function" {
	# 6.1 reads the host's files through the module fuse, whose last function runs only at unloading.
	run -0 "$TOP/scripts/vm" --arch arm64 --kernel 6.1 --root small -- bash -c 'cd /tmp &&
		operf --frequency=500 ls -lR /usr/lib >/dev/null && opannotate -a lib-image:fuse'
	assert_matches "$output" '<fuse_simple_request>:'
	assert_lacks "$output" '<fuse_ctl_cleanup'
	assert_lacks "$output" '<$'
}
