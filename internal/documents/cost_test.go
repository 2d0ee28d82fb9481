package documents

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// heap returns the bytes that are live, and all that were ever allocated.
func heap() (live, allocated int64) {
	// It takes two collections to empty a sync.Pool.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

// The peak of parsing cannot be observed exactly. Its buffers grow in many steps, and its first tree is garbage before
// its last is made, so a quarter of all that it allocates stands in for that.
func TestTheEstimatesFollowWhatParsingTakes(t *testing.T) {
	const n = 4000
	var keys strings.Builder
	for i := range n {
		fmt.Fprintf(&keys, "key%d: value\n", i)
	}
	for name, text := range map[string]string{
		"small maps":    "a:\n" + strings.Repeat("- a: b\n", n),
		"nested maps":   "a:\n" + strings.Repeat("- a:\n   a:\n    a:\n     a: b\n", n/4),
		"sets":          "a: [" + strings.Repeat("{a},", n) + "]",
		"numbers":       "a: [" + strings.Repeat("1,", n) + "]",
		"nested lists":  "a: [" + strings.Repeat("[[[a]]],", n) + "]",
		"one large map": keys.String(),
		"text":          "a: " + strings.Repeat("x", 100*n),
		"escaped text":  "a: x" + strings.Repeat("<", 100*n),
		"binary data":   "a: !!binary " + strings.Repeat("/", 100*n),
		"aliases":       "a: &a [" + strings.Repeat("{a: b},", n/10) + "]\nb: [" + strings.Repeat("*a,", 10) + "]",
	} {
		for doc := range Split([]byte(text)) {
			if _, err := new(Meter).Expansion(&doc); err != nil {
				t.Fatal(err)
			}
			liveBefore, allocatedBefore := heap()
			obj, err := doc.Parse()
			if err != nil {
				t.Fatal(err)
			}
			live, allocated := heap()
			kept, size := live-liveBefore, SizeOf(obj.Object).Bytes
			if allocated -= allocatedBefore; allocated/4 > doc.ParseCost() || kept > size+size/2 || size > 2*kept {
				t.Errorf("%s: allocated %d bytes for an estimate of %d, and keeps %d for one of %d", name, allocated, doc.ParseCost(), kept, size)
			}
		}
	}
}
