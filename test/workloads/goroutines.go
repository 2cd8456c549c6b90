// Grows the stacks of several goroutines in the middle of the function that is counted, and panics through another.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var room [256]int
	room[depth%256] = depth
	if depth == 0 {
		runtime.GC()
		return 0
	}
	return descend(depth-1) + room[depth%256]
}

//go:noinline
func fail() { panic("on purpose") }

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			defer func() { recover() }()
			descend(199)
			fail()
		}()
	}
	group.Wait()
	fmt.Println("done")
}
