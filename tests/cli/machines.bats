#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Files and sessions of arm64, read on any machine. tests/matrix/arm64-sessions.bats reads them, and
# those of x86, with both builds.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports

OBJDUMP=aarch64-linux-gnu-objdump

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
