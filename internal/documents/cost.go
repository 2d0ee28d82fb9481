package documents

import "bytes"

// What parsing holds at its peak. The text passes through a tree of nodes, two trees of Go maps, and JSON.
const (
	byteCost = 6
	// escapedCost is for a byte that JSON writes as six.
	escapedCost = 21
	itemCost    = 400
	mapCost     = 700
)

// parseCosts takes each mark that can start a map or an item for one, since only parsing tells it from text.
var parseCosts = func() (costs [256]int64) {
	for c := range costs {
		switch c {
		case ':', '{', '?':
			costs[c] = mapCost
		case ',', '-', '[':
			costs[c] = itemCost
		case '<', '>', '&', '\\':
			costs[c] = escapedCost
		default:
			costs[c] = byteCost
		}
	}
	return costs
}()

// ParseCost estimates from above the bytes of memory that Parse needs, its result included. It counts aliases once a
// Meter has measured them.
func (d Document) ParseCost() int64 {
	if d.err != nil {
		return 0
	}
	cost := d.aliased.bytes*escapedCost + d.aliased.nodes*itemCost
	for _, c := range d.Bytes {
		cost += parseCosts[c]
	}
	// A tag can turn text into binary data, all of which may need escaping.
	if bytes.Contains(d.Bytes, []byte("!!")) || bytes.Contains(d.Bytes, []byte("!<")) {
		cost += int64(len(d.Bytes)) * (escapedCost - byteCost)
	}
	return cost
}

// SplitCost estimates from above the bytes of memory that Split needs. The JSON decoder copies each value into a buffer
// that doubles as it grows.
func SplitCost(stream []byte) int64 {
	if startsAsJSON(stream) {
		return 3 * int64(len(stream))
	}
	return 0
}

// Size tells how large a parsed value is.
type Size struct {
	// Bytes is about the memory that it takes.
	Bytes int64
	// Parts counts its maps and nulls, each of which may stand for a whole struct in a Go type.
	Parts int64
}

// SizeOf measures a value that was decoded from JSON.
func SizeOf(value any) Size {
	var size Size
	size.add(value)
	return size
}

func (s *Size) add(value any) {
	// These follow Go's layout: a map has room for eight entries from its first, and then doubles.
	const word, mapHeader, smallMap, mapEntry = 8, 48, 288, 80
	text := func(content string) int64 { return int64(len(content)+len(content)/8) + word }
	switch value := value.(type) {
	case map[string]any:
		s.Parts++
		if s.Bytes += mapHeader; len(value) > 8 {
			s.Bytes += mapEntry * int64(len(value))
		} else if len(value) > 0 {
			s.Bytes += smallMap
		}
		for key, child := range value {
			s.Bytes += text(key)
			s.add(child)
		}
	case []any:
		s.Bytes += 3*word + 2*word*int64(cap(value))
		for _, item := range value {
			s.add(item)
		}
	case string:
		s.Bytes += 2*word + text(value)
	case nil:
		s.Parts++
	default:
		s.Bytes += word
	}
}
