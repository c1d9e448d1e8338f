// SPDX-License-Identifier: GPL-2.0-or-later

// mixed MILLISECONDS: spends about that long in each of Go, the runtime and C.
package main

/*
__attribute__((noinline)) void spin_in_c(void)
{
#ifdef __aarch64__
	// Go keeps its goroutine here, and any large C function uses the register for something else.
	__asm__ volatile("mov x28, 0" : : : "x28");
#endif
	for (int i = 0; i < 1000000; i++)
		__asm__ volatile("");
}
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
)

var sum int
var kept map[int][]byte

//go:noinline
func leaf(i int) int {
	return i * i
}

//go:noinline
func inGo() {
	for i := 0; i < 500000; i++ {
		sum += leaf(i)
	}
}

//go:noinline
func inRuntime() {
	kept = map[int][]byte{}
	for i := 0; i < 5000; i++ {
		kept[i] = make([]byte, 100)
	}
}

//go:noinline
func inC() {
	C.spin_in_c()
}

func cpuMilliseconds() int {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_THREAD, &usage)
	return int((usage.Utime.Nano() + usage.Stime.Nano()) / 1e6)
}

func main() {
	// The time is one thread's, so that the runtime's own threads do not use up a part's share.
	runtime.LockOSThread()
	length, _ := strconv.Atoi(os.Args[1])
	for _, work := range []func(){inGo, inRuntime, inC} {
		for end := cpuMilliseconds() + length; cpuMilliseconds() < end; {
			work()
		}
	}
}
