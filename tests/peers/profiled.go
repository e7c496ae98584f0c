// Writes each kind of profile that Go's runtime has into the current folder.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte
var sink int

func square(n int) int { return n * n % 1009 }

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += square(i + sink)
	}
}

func descend(depth int) {
	spin(20000)
	if depth > 0 {
		descend(depth - 1)
	}
}

func allocate(size int, keep bool) {
	for i := 0; i < 2000; i++ {
		if block := make([]byte, size); keep || i == 0 {
			kept = append(kept, block)
		}
	}
}

func contend(lock *sync.Mutex, done *sync.WaitGroup) {
	for i := 0; i < 5; i++ {
		lock.Lock()
		time.Sleep(time.Millisecond)
		lock.Unlock()
	}
	done.Done()
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pprof")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 16384
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), pprof.Labels("stage", "descent"), func(context.Context) {
		for i := 0; i < 300; i++ {
			descend(5)
		}
	})
	allocate(4096, true)
	allocate(20000, false)
	pprof.StopCPUProfile()

	var lock sync.Mutex
	var done sync.WaitGroup
	for i := 0; i < 4; i++ {
		done.Add(1)
		go contend(&lock, &done)
		go func() { select {} }()
	}
	done.Wait()
	runtime.GC()
	for _, name := range []string{"heap", "allocs", "block", "mutex", "goroutine"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}
}
