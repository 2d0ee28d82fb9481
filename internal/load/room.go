package load

import "runtime/metrics"

// leastRoom is how far the heap may always grow between two collections. A full seed makes 10 MiB of garbage a second,
// and with less room would spend more CPU on collecting it than on its work.
const leastRoom = 20 << 20

// limitWithRoom returns the lowest memory limit for Go that leaves that room.
func limitWithRoom() int64 {
	const classes = "/memory/classes/"
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: classes + "total:bytes"},
		{Name: classes + "heap/released:bytes"}, {Name: classes + "heap/free:bytes"}, {Name: classes + "heap/objects:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) } //nolint:gosec // No memory is that large.
	// Stacks, the runtime's own tables and the gaps between objects count towards the limit too.
	live, overhead := bytes(0), bytes(1)-bytes(2)-bytes(3)-bytes(4)
	// The runtime keeps 3% of the limit in reserve. Whole steps keep the answer from wavering.
	const step = 2 << 20
	return (overhead + live + leastRoom) * 103 / 100 / step * step
}
