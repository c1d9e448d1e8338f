// SPDX-License-Identifier: GPL-2.0-or-later

// The hot loop is two inlined calls deep.
package main

import "syscall"

var sum int

func inner(i int) {
	sum += i % 7 * (sum % 5) // hot
}

func middle(i int) {
	inner(i)
}

//go:noinline
func outer() {
	for i := 0; i < 1000000; i++ {
		middle(i)
	}
}

func main() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 1e8; {
		outer()
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
