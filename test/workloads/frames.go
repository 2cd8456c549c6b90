// Spins, sleeps and waits in known Go frames for the number of milliseconds given.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sink int

//go:noinline
func spin() {
	for i := 0; i < 2000000; i++ {
		sink += i
	}
}

//go:noinline
func nap() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 8000000}, nil)
}

//go:noinline
func readClock() {
	for i := 0; i < 40000; i++ {
		sink += time.Now().Nanosecond()
	}
}

func inner() {
	spin()
}

func outer() {
	inner()
}

//go:noinline
func work() {
	outer()
	readClock()
	nap()
}

func main() {
	runtime.LockOSThread()
	ms, _ := strconv.Atoi(os.Args[1])
	fmt.Fprintln(os.Stderr, "ready")
	for start := time.Now(); time.Since(start) < time.Duration(ms)*time.Millisecond; {
		work()
	}
}
