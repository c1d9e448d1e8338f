# SPDX-License-Identifier: GPL-2.0-or-later
# Faults of QEMU that the guest must be spared, since they would look like the driver's.
# One kernel is enough.
load helpers

@test "the kernel's allocator has no instruction that leaves stray flags for an interrupt to save" {
	"$OPROF_BUILD/programs/swap_flags"
}
