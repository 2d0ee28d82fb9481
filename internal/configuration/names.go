package configuration

import (
	"cmp"
	"io"
	"slices"
	"strings"
)

// Name is a text that differs between clusters and means the same in each.
type Name struct {
	Text string
	// Role takes its place, as in "namespace".
	Role string
	// Chosen is set if a tenant may have picked an everyday word, such as "main". It is then left alone in field paths.
	Chosen bool
}

// Names are a cluster's own names. The zero value has none.
type Names []Name

// With returns both lists as one, the longest name first, so that a domain goes before the Shoot's name within it.
func (n Names) With(more Names) Names {
	all := slices.DeleteFunc(slices.Concat(n, more), func(name Name) bool { return name.Text == "" })
	slices.SortStableFunc(all, func(a, b Name) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	return all
}

// writeValue writes the text with roles for names. They are set off by a byte that valid UTF-8 never has, so no value
// can pass for one.
func (n Names) writeValue(w io.Writer, text string) { n.write(w, text, "\xff", "\xff") }

// inKey returns a part of a field path with roles for names.
func (n Names) inKey(key string) string {
	var replaced strings.Builder
	slices.DeleteFunc(slices.Clone(n), func(name Name) bool { return name.Chosen }).write(&replaced, key, "<", ">")
	return replaced.String()
}

// write replaces whole words only, and never looks at a replacement again. The writer must be one that cannot fail.
func (n Names) write(w io.Writer, text, opening, closing string) {
	written := 0
	for i := range len(text) {
		if i < written || isAlphanumeric(text, i-1) {
			continue
		}
		for _, name := range n {
			if strings.HasPrefix(text[i:], name.Text) && !isAlphanumeric(text, i+len(name.Text)) {
				_, _ = io.WriteString(w, text[written:i]+opening+name.Role+closing)
				written = i + len(name.Text)
				break
			}
		}
	}
	_, _ = io.WriteString(w, text[written:])
}

func isAlphanumeric(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
