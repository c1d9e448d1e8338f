// SPDX-License-Identifier: GPL-2.0-or-later
// Goroutines whose stacks grow and move beneath a probed function, and a panic through one.
package main

import (
	"fmt"
	"sync"
	"time"
)

//go:noinline
func grow(depth int) int {
	var pad [256]int
	pad[depth] = depth
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + pad[depth]
}

//go:noinline
func wait(fail bool) {
	time.Sleep(100 * time.Millisecond)
	if fail {
		panic("as asked")
	}
}

func main() {
	var group sync.WaitGroup
	sums := make([]int, 4)
	for i := range sums {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			defer func() { _ = recover() }()
			sums[i] = grow(49)
			wait(i == 0)
		}(i)
	}
	group.Wait()
	fmt.Println(sums)
}
