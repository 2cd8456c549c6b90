// orders SECONDS: main calls serve, which calls checkout, which spins in price, inlined into it.
package main

import (
	"fmt"
	"os"
	"time"
)

var total int

func price() {
	for i := 0; i < 200000; i++ {
		total += i
	}
}

//go:noinline
func checkout() {
	price()
	total++
}

//go:noinline
func serve(duration time.Duration) {
	for start := time.Now(); time.Since(start) < duration; {
		checkout()
	}
}

func main() {
	duration, _ := time.ParseDuration(os.Args[1] + "s")
	fmt.Println("ready")
	serve(duration)
}
