// SPDX-License-Identifier: GPL-2.0-or-later
// Computes, reads the clock and calls the kernel for two seconds. Go can build it for any machine.
package main

import (
	"syscall"
	"time"
)

var sink int

//go:noinline
func compute() {
	for i := 0; i < 20000; i++ {
		sink += i
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		compute()
		for i := 0; i < 10; i++ {
			syscall.Getppid()
		}
	}
}
