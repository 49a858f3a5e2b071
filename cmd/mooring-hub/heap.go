package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the garbage that may gather between collections, until that is less than leastPercent of the live heap.
	headroom     = 64 << 20
	leastPercent = 25
	mostPercent  = 200
)

// paceCollector sets GOGC after each collection, unless the environment has. A large
// fleet's heap is nearly all long-lived, and Go's default would double it.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	kept := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(kept)
	size := max(kept[0].Value.Uint64()+kept[1].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(100*headroom/size, leastPercent), mostPercent)))
	runtime.AddCleanup(new(*int), func(again func()) { again() }, paceCollector)
}
