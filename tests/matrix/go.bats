# SPDX-License-Identifier: GPL-2.0-or-later
# Releases of Go whose tables differ from those of Debian's.

load conda
load ../cli/stacks
load ../cli/go

check_release() {
	local prefix external='-linkmode=external -extldflags=-fuse-ld=lld'

	prefix=$(conda_env "go$1" "go-nocgo=$1")
	export GO=$prefix/bin/go GOTOOLCHAIN=local CGO_ENABLED=0
	check_inlined_go
	check_inlined_go -ldflags='-s -w'
	check_inlined_go -ldflags='-s -w' -buildmode=pie
	GOARCH=386 check_inlined_go -ldflags='-s -w'
	CGO_ENABLED=1 check_inlined_go -ldflags="-s -w $external" -buildmode=pie
	check_table_against_dwarf
	check_go_behind_a_shell -ldflags='-s -w'
}

@test "Go 1.22 has stacks, names, lines and inlined calls, however it is linked" {
	check_release 1.22
}

@test "Go 1.26 has them too, though its table lacks the start of the text" {
	check_release 1.26
}
