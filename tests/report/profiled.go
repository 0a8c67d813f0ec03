// Profiles itself into cpu.pb.gz and heap.pb.gz.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
)

var kept [][]int

func mix(n int) int { return n * 7919 % 10007 }

func work() {
	numbers := make([]int, 100000)
	for i := range numbers {
		numbers[i] = mix(i)
	}
	sort.Slice(numbers, func(a, b int) bool { return numbers[a] < numbers[b] })
	kept = append(kept, numbers)
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	for range 60 {
		work()
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
