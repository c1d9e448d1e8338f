# SPDX-License-Identifier: GPL-2.0-or-later
# This makes many distinct binaries out of one that was linked with the build ID $MODEL_ID.

# shellcheck disable=SC2034
MODEL_ID=-Wl,--build-id=0x0123456789abcdef

# make_copies PROGRAM N: fills ./bin with copies that differ in their build IDs.
make_copies() {
	mkdir bin
	python3 - "$@" <<-'END'
		import os, sys
		program = open(sys.argv[1], "rb").read()
		for n in range(int(sys.argv[2])):
		    with open(os.open(f"bin/{n}", os.O_WRONLY | os.O_CREAT, 0o755), "wb") as copy:
		        copy.write(program.replace(bytes.fromhex("0123456789abcdef"), n.to_bytes(8, "big")))
	END
}
