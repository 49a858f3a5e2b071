// Package allocated measures memory for tests of limits, which unlike time does not depend on the machine's load.
package allocated

import "runtime"

// MiB returns how much the process allocates while work runs, garbage included. No other test may run meanwhile.
func MiB(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return (after.TotalAlloc - before.TotalAlloc) >> 20
}
