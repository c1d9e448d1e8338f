#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Names, lines and inlined calls of Go, OCaml, D and Ada. tests/matrix/go.bats has newer Go.

load helpers
load stacks
load go

@test "Go has lines and inlined calls, stripped too, whoever links it" {
	check_inlined_go
	check_inlined_go -ldflags='-s -w'
	check_inlined_go -ldflags='-s -w -linkmode=external'
}

@test "Go's table gives the same frames as its DWARF" {
	check_table_against_dwarf
}

@test "each layout of Go's table is read, also where the start of the text is not in it" {
	symbolize=$OPROF_BUILD/tests/tools/symbolize
	for seed in "$TOP"/tests/fuzz/corpus/elf_pclntab/go{118,120_32,120_merged,120_arm64,126,126_32,126_lld}; do
		entry=$(readelf -h "$seed" | awk '/Entry point/ { print $NF }')
		assert_equal "$(printf '%x\n' $((entry + 9)) | "$symbolize" "$seed")" \
			"${entry#0x} 10 main.main | main.inlined main.go:5 | main.main main.go:10"
	done
}

@test "a Go program that another program starts is followed out of C, unless that is refused" {
	check_go_behind_a_shell
	record --no-go-stacks ./mixed 100
	assert_all ';spin_in_c$' '^mixed;\[truncated\];'
}

@test "OCaml's functions have their modules' names, unless demangling is off" {
	cat >shapes.ml <<-'EOF'
		let[@inline never] ( +! ) a n = let s = ref a in for i = 1 to n do s := !s * i mod 7 done; !s
		let[@inline never] walk n = 1 + (1 +! n)
		let () = while Sys.time () < 0.1 do ignore (Sys.opaque_identity (walk 1000000)) done
	EOF
	ocamlopt -g -o shapes shapes.ml
	record ./shapes
	assert_at_least "$(share_of ';Shapes\.entry;Shapes\.walk_[0-9]+;Shapes\.\+!_[0-9]+$')" 70
	assert_matches "$(opreport -lg)" ' shapes\.ml:1 .* Shapes\.\+!_[0-9]+$'
	assert_contains "$(opreport -l --demangle=none)" camlShapes__
}

@test "D's names are demangled, and a C name that looks like Ada's is not" {
	compile stacks/named -DNAME=_D5shape4areaFidZd
	record ./named 50
	assert_at_least "$(share_of ';run;shape\.area\(int, double\)$')" 70
	compile stacks/named -DNAME=uv__run
	record ./named 50
	assert_at_least "$(share_of ';run;uv__run$')" 70
}

@test "Ada's names are demangled, from a debug file too" {
	echo 'package Shapes is procedure Spin; end Shapes;' >shapes.ads
	cat >shapes.adb <<-'EOF'
		package body Shapes is
		   Count : Integer := 0 with Volatile;
		   procedure Spin is
		   begin
		      while Count < 50_000_000 loop Count := Count + 1; end loop;
		   end Spin;
		end Shapes;
	EOF
	echo 'with Shapes; procedure Draw is begin Shapes.Spin; end Draw;' >draw.adb
	gnatmake -q -g -O1 draw.adb
	record ./draw
	assert_at_least "$(share_of ';main;draw;shapes\.spin$')" 50
	objcopy --only-keep-debug draw draw.debug
	objcopy --strip-all --add-gnu-debuglink=draw.debug draw
	record ./draw
	assert_at_least "$(share_of ';main;draw;shapes\.spin$')" 50
}
