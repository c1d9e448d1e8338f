// SPDX-License-Identifier: GPL-2.0-or-later

// detours MILLISECONDS: spends about that long in each of two ways through the runtime's assembly.
package main

// #include <time.h>
import "C"

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
)

// The way to the C library's sigaction() moves the stack pointer after its prologue.
//
//go:noinline
func ignore() {
	signal.Ignore(syscall.SIGUSR1)
}

// To stop the world, the runtime goes to its system stack, and realigns that to read the clock.
//
//go:noinline
func stopWorld() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
}

func main() {
	length, _ := strconv.Atoi(os.Args[1])
	for _, work := range []func(){ignore, stopWorld} {
		for end := C.clock() + C.long(length)*1000; C.clock() < end; {
			for i := 0; i < 100; i++ {
				work()
			}
		}
	}
}
