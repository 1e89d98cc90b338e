package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// A large app's peak memory is what its plan holds, plus the room that the collector leaves for
// garbage. These are that room in percent of what is in use.
const (
	// firstGCPercent spares a short run the collections of its first 40 MB, nearly all of which are still in use.
	firstGCPercent = 1000
	usualGCPercent = 100
	// Planning keeps much of what it allocates, so little room costs it few more collections.
	planningGCPercent = 15
	showingGCPercent  = 50
)

// leastRoom is how much garbage may gather in any step before less than usualGCPercent applies.
const leastRoom = 44 << 20

// stepGCPercent is that of the step that the command is in, or 0 for the usual.
var stepGCPercent atomic.Int32

// paceCollector chooses when garbage is collected, unless GOGC does. GOMEMLIMIT holds either way.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	afterEachCollection(func() { debug.SetGCPercent(gcPercent(liveHeap(), int(stepGCPercent.Load()))) })
}

func gcPercent(liveBytes uint64, stepPercent int) int {
	if stepPercent == 0 || liveBytes <= leastRoom {
		return usualGCPercent
	}
	return max(stepPercent, int(100*leastRoom/liveBytes))
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func afterEachCollection(do func()) {
	// The array is too large for the allocator to pack it with others, which could keep it alive.
	runtime.AddCleanup(new([32]byte), func(do func()) {
		afterEachCollection(do)
		do()
	}, do)
}
