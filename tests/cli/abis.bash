# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of stacks ask of the compiler on this machine.
# shellcheck disable=SC2034

if [ "$HOSTTYPE" = aarch64 ]; then
	ABIS=(-mbranch-protection={standard,none})
	LANDING_PADS=-mbranch-protection=standard
	GUARDED_PLT=-Wl,-z,force-bti,-z,pac-plt
	NO_RED_ZONE=''
else
	ABIS=(-m64 -m32)
	LANDING_PADS=-fcf-protection
	GUARDED_PLT=-Wl,-z,ibtplt
	NO_RED_ZONE=-mno-red-zone
fi
