package documents

import (
	"bytes"
	"errors"
	"hash/maphash"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/healthgate/healthgate/internal/load"
)

// Aliases can be measured only by parsing. These bounds keep that to a fraction of a second for all documents together.
const (
	MaxAliasedBytes  = 4 << 20
	MaxAliasedTokens = 250_000
)

// MaxTokens is the most keys and list items of a document that is safe to parse. Each costs some hundred bytes of memory.
const MaxTokens = 500_000

// ErrTooManyTokens means that a document is past MaxTokens.
var ErrTooManyTokens = errors.New("the document has too many keys and items to be parsed safely")

// ErrTooMuchAliasing means that the documents with aliases are too large to be measured.
var ErrTooMuchAliasing = errors.New("too many documents with aliases")

// Meter measures what YAML aliases add to a series of documents, without expanding them. The zero value is ready.
type Meter struct {
	// Lease pays for the parsing that this takes. It may be nil.
	Lease *load.Lease

	bytes, tokens int
}

// Expansion returns the number of bytes that the document's aliases stand for, capped at a terabyte.
func (m *Meter) Expansion(d *Document) (int64, error) {
	if d.json || d.err != nil || !mayUseAliases(d.Bytes) {
		return 0, nil // Parse reports a document's own error.
	}
	m.bytes, m.tokens = m.bytes+len(d.Bytes), m.tokens+d.Tokens()
	if m.bytes > MaxAliasedBytes || m.tokens > MaxAliasedTokens {
		return 0, ErrTooMuchAliasing
	}
	cost := d.ParseCost()
	if err := m.Lease.Use(cost); err != nil {
		return 0, err
	}
	defer m.Lease.Free(cost)
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(d.yaml(), &root); err != nil {
		// Mark the document as broken, so that Parse does not expand aliases of unknown size.
		d.err = d.explain(err)
		return 0, nil
	}
	_, d.aliased = anchorSizes{}.measure(&root)
	return d.aliased.bytes, nil
}

// Tokens estimates the number of keys and list items from above, by counting the punctuation that each needs.
func (d Document) Tokens() int {
	n := 0
	for _, mark := range []string{",", ":", "-", "?", "[", "{"} {
		n += bytes.Count(d.Bytes, []byte(mark))
	}
	return n
}

// extent is the size of a part of a document.
type extent struct {
	bytes, nodes int64
}

func (e extent) plus(other extent) extent {
	const ceiling = 1 << 40
	return extent{min(e.bytes+other.bytes, ceiling), min(e.nodes+other.nodes, ceiling)}
}

type anchorSizes map[*yamlv3.Node]extent

// measure returns a node's expanded size, and the part of it that comes from aliases. An anchor precedes its aliases,
// so one pass is enough.
func (sizes anchorSizes) measure(node *yamlv3.Node) (size, added extent) {
	const punctuation = 3
	if node.Kind == yamlv3.AliasNode {
		return sizes[node.Alias], sizes[node.Alias]
	}
	size = extent{int64(len(node.Value)) + punctuation, 1}
	for _, child := range node.Content {
		childSize, childAdded := sizes.measure(child)
		size, added = size.plus(childSize), added.plus(childAdded)
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size, added
}

// mayUseAliases reports whether some name follows both & and *. That spares nearly all real documents a second parse.
func mayUseAliases(text []byte) bool {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return true // go-yaml reads UTF-16, and this search does not.
	}
	if bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 {
		return false
	}
	// The names may be as long as the text, so only their hashes are kept.
	anchors, seed := map[uint64]bool{}, maphash.MakeSeed()
	next := func(mark byte, from int) int {
		if i := bytes.IndexByte(text[from:], mark); i >= 0 {
			return from + i
		}
		return len(text)
	}
	for anchor, alias := next('&', 0), next('*', 0); alias < len(text); {
		i := min(anchor, alias)
		mark, start := text[i], i+1
		if mark == '&' {
			anchor = next(mark, start)
		} else {
			alias = next(mark, start)
		}
		for i+1 < len(text) && isAnchorByte(text[i+1]) {
			i++
		}
		name := maphash.Bytes(seed, text[start:i+1])
		switch known := anchors[name]; {
		case mark == '*' && known, len(anchors) > MaxAliasedTokens:
			return true
		case mark == '&' && !known && i >= start:
			anchors[name] = true
		}
	}
	return false
}

func isAnchorByte(c byte) bool {
	return c == '-' || c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
