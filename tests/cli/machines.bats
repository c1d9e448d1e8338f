#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Files and sessions of arm64, read on any machine. tests/matrix/arm64-sessions.bats compares what
# the builds for x86 and for arm64 make of each other's sessions.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports

OBJDUMP=aarch64-linux-gnu-objdump
# Recorded on arm64 by cycles. It lacks the C library and the kernel's code. It may never change.
FROZEN=$TOP/tests/cli/arch/arm64/archive
TOUR=/opt/tour/tour

# arm64 ARGUMENT...: builds without a C library.
arm64() {
	clang --target=aarch64-linux-gnu -O1 -fPIC -nostdlib -Wno-unused-command-line-argument "$@"
}

symbolize() {
	"$OPROF_BUILD/tests/tools/symbolize" "$@"
}

names_in() {
	symbolize "$1" --list | cut -d ' ' -f 3 | sort | xargs
}

# callees FILE FUNCTION: the function that starts at the target of each of its calls, in order.
callees() {
	$OBJDUMP -d --no-show-raw-insn --disassemble="$2" "$1" | awk '$2 == "bl" { print $3 }' >targets
	symbolize "$1" <targets >found
	paste targets found | awk '{ print $1 == $2 ? $4 : "inside " $4 }' | xargs
}

# instructions ARGUMENT...: the counts and instructions that opannotate shows, with single blanks.
instructions() {
	opannotate -a "archive:$FROZEN" "$@" | sed -En 's/^ *([0-9]*)[ 0-9.]*: *[0-9a-f]+:\t/\1 /p' |
		sed -E 's/[ \t]+/ /g; s/^ //'
}

@test "a session from arm64 is reported whole" {
	assert_report -l -t 5 "archive:$FROZEN" <<-'END'
		129 30.4245 vmlinux el0_svc
		85 20.0472 libc.so.6 getppid
		59 13.9151 tour add_up
		44 10.3774 tour call_out
		35 8.2547 libc.so.6 libc.so.6+0x46780
		26 6.1321 [jit] count_down
	END
	assert_equal "$(for name in samples stacks_complete lost partial; do
		stat_of $name "archive:$FROZEN"
	done | xargs)" '424 424 0 0'
	assert_matches "$(report --format=folded "archive:$FROZEN")" ';main;count_down[^;]* 26$'
	assert_equal "$(report --format=json "archive:$FROZEN" | jq -c '[.functions[].machine] | unique')" '["arm64"]'
	assert_report -lg -i add_up "archive:$FROZEN" <<<'59 100.000 tour.c:28 add_up'
	opgprof "archive:$FROZEN" $TOUR
	assert_equal "$(gprof -bp "$FROZEN$TOUR" | awk '$NF == "call_out" { print $3 + 0 }')" 44
}

@test "it is annotated, with loops and whole addresses" {
	assert_equal "$(instructions --hot -i add_up)" "$(
		cat <<-'END'
			sub x1, x0, #0x1
			cbz x0, d48 <add_up+0x28>
			adrp x2, 20000
			59 ldr x0, [x2, #144] // 20090 <total>
			add x0, x0, x1
			sub x1, x1, #0x1
			str x0, [x2, #144] // 20090 <total>
			cmn x1, #0x1
			b.ne d30 <add_up+0x10> // b.any <-- loop back to d30
			ret
		END
	)"
	assert_contains "$(instructions -i call_out)" $'bl 8e0 <strtol@plt>\n37 sxtw x0, w0'
	assert_matches "$(instructions --hot -i count_down | xargs)" \
		'^26 subs x0, x0, #0x1 b.ne [0-9a-f]+ <count_down> // b.any <-- loop back to [0-9a-f]+ ret$'
	for function in add_up count_down; do
		assert_equal "$(instructions -i $function --objdump-params=-w | cut -d ' ' -f 1)" \
			"$(instructions -i $function | cut -d ' ' -f 1)"
	done
	assert_matches "$(opannotate -s -i add_up "archive:$FROZEN" -b /src -d "$FROZEN/.." 2>&1)" \
		'^ +59 .*/\* hot \*/'
	opreport --format=html "archive:$FROZEN" | grep -F '// 20090 <total>",59]' >/dev/null
	refuses 'vmlinux was sampled on another machine' opannotate -a -i el0_svc "archive:$FROZEN"
}

# bats test_tags=x86
@test "without an objdump for arm64 its instructions are refused by name, and a multiarch one serves" {
	mkdir bin
	ln -s "$(type -P objdump)" bin
	alone=(env PATH="$PWD/bin")
	refuses "$TOUR is code for arm64, and there is no $OBJDUMP to disassemble it; install binutils-aarch64-linux-gnu" \
		"${alone[@]}" "$(type -P opannotate)" -a -i add_up "archive:$FROZEN"
	"${alone[@]}" "$(type -P opreport)" --format=html "archive:$FROZEN" >page
	grep -q 'install binutils-aarch64-linux-gnu' page
	ln -sf "$(type -P $OBJDUMP)" bin/objdump
	assert_contains "$("${alone[@]}" "$(type -P opannotate)" -a -i add_up "archive:$FROZEN")" '<total>'
}

# bats test_tags=x86
@test "a file at the sampled path is not used if it is for another architecture" {
	mkdir -p "root${TOUR%/*}"
	compile split -o root$TOUR
	for mode in -a -s; do
		refuses "$TOUR is for another architecture" \
			opannotate $mode -i add_up --root=root --session-dir="$FROZEN/var/lib/oprofile"
	done
}

@test "arm64's PLT stubs have their names in every linker's layouts" {
	cat >calls.c <<-'END'
		void first(void), second(void), taken(void);
		extern __thread int own;
		static void chosen(void) {}
		static void *pick(void) { return chosen; }
		__attribute__((visibility("hidden"), ifunc("pick"))) void indirect(void);
		void *address(void) { return taken; }
		int *local(void) { return &own; }
		int calls(void) { first(), taken(), indirect(), second(); return 1; }
	END
	arm64 -mbranch-protection=standard -c -o protected.o calls.c
	arm64 -c -o plain.o calls.c
	for linker in bfd gold lld mold; do
		for layout in plain.o 'plain.o -z now' protected.o 'protected.o -z pac-plt' \
			'protected.o -e calls -no-pie --unresolved-symbols=ignore-all'; do
			[[ $layout == *no-pie* ]] && kind= || kind=-shared
			[[ $linker$layout != @(gold|mold)*pac-plt && ($kind || $linker = bfd) ]] || continue
			[[ $linker = @(bfd|gold) ]] && ld=aarch64-linux-gnu-ld.$linker || ld=ld.$linker
			# In a program, BFD's stubs start with a landing pad.
			[ "$kind" ] || { arm64 -shared -o libother.so -xc - <<-'END' && kind=libother.so; }
				void first(void) {} void second(void) {} void taken(void) {} __thread int own;
			END
			# shellcheck disable=SC2086
			$ld $layout $kind -o linked 2>/dev/null
			assert_matches "$linker $layout: $(callees linked calls)" \
				': first@plt taken@plt (indirect|pick)@plt second@plt$'
			# The header and the trampoline for thread-local variables are no stubs.
			assert_equal "$linker $layout: $(names_in linked | grep -o @plt | wc -l)" "$linker $layout: 4"
		done
	done
}

@test "a static program's IFUNC stubs have names, and so have veneers" {
	cat >far.c <<-'END'
		static void chosen(void) {}
		static void *resolver(void) { return chosen; }
		__attribute__((ifunc("resolver"))) void copy(void);
		__attribute__((section(".far"), noinline)) void far(void) { __asm__ volatile(""); }
		int _start(void) { copy(), far(); return 1; }
	END
	for linker in bfd lld; do
		arm64 -static -fuse-ld=$linker -o near far.c
		assert_equal "$(callees near _start)" 'copy@plt far'
		arm64 -static -fuse-ld=$linker -Wl,-Ttext=0x400000,--section-start=.far=0x20000000 -o far far.c
		assert_matches "$(callees far _start)" ' __(far_veneer|AArch64.*Thunk_far)$'
	done
}

@test "mapping symbols are no functions, and a Thumb function starts at an even address" {
	cat >pool.s <<-'END'
		.globl label
		label:	nop
			.word 7
			nop
	END
	for linker in bfd lld; do
		arm64 -shared -fuse-ld=$linker -o pool pool.s
		assert_matches "$(symbolize pool --list)" '^[0-9a-f]+ c label$'
	done
	clang --target=armv7a-linux-gnueabihf -mthumb -O1 -fPIC -nostdlib -shared -fuse-ld=lld -o thumb \
		-xc - <<<'extern int n; int other(int); int work(void) { return other(n) + 1; }'
	assert_equal "$(names_in thumb)" 'other@plt work'
	assert_equal $((0x$(symbolize thumb --list | awk '$3 == "work" { print $1 }') + 1)) \
		$((0x$(readelf -W --dyn-syms thumb | awk '$8 == "work" { print $2 }')))
}

@test "an FDE bounds a function that signs with the B key, or tags its stack" {
	arm64 -mbranch-protection=pac-ret+b-key+leaf -fasynchronous-unwind-tables -shared -s \
		-Wl,-Ttext=0x10000 -o zRB -xc - <<<'__attribute__((used)) static void hidden(void) {}'
	sed s/zRB/zRG/ zRB >zRG
	for augmentation in zRB zRG; do
		assert_contains "$(readelf -wf $augmentation)" "\"$augmentation\""
		assert_equal "$(symbolize $augmentation <<<10004)" '10000 c ?'
	done
}

@test "an arm64 module's DWARF is relocated" {
	cat >module.c <<-'END'
		int first(int n) { return n + 1; }
		static int inner(int n) { return n * n; }
		__attribute__((section(".text.unlikely"))) int second(int n) { return inner(n); }
	END
	arm64 -g -c -o module.ko module.c
	assert_equal "$(symbolize module.ko <<<$'0\n8')" \
		$'0 8 first | first module.c:1\n8 8 second | inner module.c:2 | second module.c:3'
}

@test "offsets in an arm64 kernel count from .text, which follows its boot header" {
	cat >kernel.c <<-'END'
		__attribute__((section(".head.text"))) void _start(void) { __asm__(".fill 16, 4"); }
		void first(void) {}
	END
	# make_session puts a function without a name at the offset 0x1a2b0.
	cat >script <<-'END'
		SECTIONS {
			. = 0xffff800080000000;
			.head.text : { *(.head.text) }
			.text : { . += 0x1a2b0; *(.text) }
		}
	END
	arm64 -g -static -Wl,-T,script,--build-id=0x0101010101010101 -o vmlinux kernel.c
	make_session <<<$'machine 183\n1 vmlinux#01!'
	assert_contains "$(report -lg --vmlinux=vmlinux)" ' kernel.c:2 '
}
