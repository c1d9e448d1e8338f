# SPDX-License-Identifier: GPL-2.0-or-later
# In a guest, this profiles the units of a running systemd.

load ../cli/helpers

@test "systemd's units are found by their names, timed, selected and followed through restarts" {
	compile split
	"$TOP/scripts/vm" --no-build --kernel 6.12 --timeout 900 -- bash "$TOP/tests/long/units.bash"
}
