package documents

import (
	"bytes"
	"unicode/utf8"
)

// blockScanner follows the block style in which programs write YAML, at a small part of the parser's cost. Whatever it
// accepts, Parse accepts with the same structure. It gives up on all that it is not sure of, such as anchors, tags, flow
// collections with content, and comments after a value.
type blockScanner struct {
	stream []byte
	// The current line is stream[start:end]. text is what is left of it from the column indent on, without the spaces
	// at its end. Past the last line, indent is -1.
	start, end, indent int
	text               []byte
	// odd is set once a line had a character that YAML forbids, or takes for a line break.
	odd bool

	// found holds the lines below each key at the wanted path.
	found []span
}

type span struct {
	start, end int
}

// EachItem stands for all items of a list in a path.
const EachItem = "-"

// Without returns a document that parses to the same object, but with null for the maps and lists at a path, which must
// end in a key. ok is false if it has none there, or if only parsing can tell whether the whole document is sound.
func (d Document) Without(path ...string) (_ Document, ok bool) {
	if d.json || d.err != nil {
		return d, false
	}
	s := blockScanner{stream: d.Bytes}
	if s.nextNode(); s.indent != 0 || !s.mapping(path) || s.odd || len(s.found) == 0 {
		return d, false
	}
	size := len(d.Bytes)
	for _, cut := range s.found {
		size -= cut.end - cut.start
	}
	rest, from := make([]byte, 0, size), 0
	for _, cut := range s.found {
		rest, from = append(rest, d.Bytes[from:cut.start]...), cut.end
	}
	d.Bytes = append(rest, d.Bytes[from:]...)
	return d, true
}

func (s *blockScanner) nextLine() {
	s.start = s.end
	if s.start == len(s.stream) {
		s.indent, s.text = -1, nil
		return
	}
	s.end += lineLength(s.stream[s.start:])
	line := s.stream[s.start:s.end]
	first, last := 0, len(line)
	// Half of a schema is indentation.
	for first+8 <= last && string(line[first:first+8]) == "        " {
		first += 8
	}
	for first < last && line[first] == ' ' {
		first++
	}
	for last > first && (line[last-1] == '\n' || line[last-1] == ' ') {
		last--
	}
	s.indent, s.text = first, line[first:last]
	s.odd = s.odd || !isOrdinary(s.text)
}

func (s *blockScanner) atBlank() bool { return s.indent >= 0 && len(s.text) == 0 }

func (s *blockScanner) atComment() bool { return len(s.text) > 0 && s.text[0] == '#' }

func (s *blockScanner) atItem() bool { return bytes.HasPrefix(s.text, []byte("- ")) }

func (s *blockScanner) skipToNode() {
	for s.atBlank() || s.atComment() {
		s.nextLine()
	}
}

func (s *blockScanner) nextNode() {
	s.nextLine()
	s.skipToNode()
}

// deepest keeps far from the depth at which the parsers of YAML and JSON give up.
const deepest = 1000

// mapping reads the one that starts here. Like the other methods that read a node, it stops at the next node. path is
// what is left of the wanted one, and is empty elsewhere.
func (s *blockScanner) mapping(path []string) bool {
	indent := s.indent
	for s.indent == indent {
		key, value, ok := cutKey(s.text)
		if !ok || indent > deepest {
			return false
		}
		onPath := len(path) > 0 && string(key) == path[0]
		switch s.text = value; {
		case len(value) > 0:
			ok = s.scalar(indent)
		case !onPath:
			ok = s.below(indent, nil)
		default:
			start := s.end
			if ok = s.below(indent, path[1:]); len(path) == 1 {
				s.found = append(s.found, span{start, s.start})
			}
		}
		if !ok {
			return false
		}
	}
	return s.indent < indent
}

// below reads the value of a key that has nothing after it on its line.
func (s *blockScanner) below(indent int, path []string) bool {
	switch s.nextNode(); {
	case s.indent >= indent && s.atItem():
		return s.sequence(path)
	case s.indent > indent:
		return s.mapping(path)
	default:
		return true
	}
}

func (s *blockScanner) sequence(path []string) bool {
	if len(path) > 0 && path[0] == EachItem {
		path = path[1:]
	} else {
		path = nil
	}
	indent := s.indent
	for s.indent == indent && s.atItem() {
		s.indent, s.text = indent+2, s.text[2:]
		var ok bool
		if _, _, isKey := cutKey(s.text); isKey {
			ok = s.mapping(path)
		} else {
			ok = s.scalar(indent)
		}
		if !ok {
			return false
		}
	}
	return s.indent <= indent
}

// cutKey takes only keys that are sure to have a JSON form, which null and some numbers lack.
func cutKey(text []byte) (key, value []byte, ok bool) {
	const longest = 512 // The parser looks 1024 characters ahead for the colon.
	colon := bytes.IndexByte(text, ':')
	if colon < 1 || colon > longest || colon+1 < len(text) && text[colon+1] != ' ' {
		return nil, nil, false
	}
	key = text[:colon]
	word := key
	if colon > 2 && key[0] == '"' && key[colon-1] == '"' {
		word = key[1 : colon-1]
	} else if first := key[0] | 0x20; (first < 'a' || first > 'z') && key[0] != '$' && key[0] != '_' || colon == 4 && bytes.EqualFold(key, []byte("null")) {
		return nil, nil, false
	}
	for _, c := range word {
		if !isAnchorByte(c) && c != '.' && c != '/' && c != '$' {
			return nil, nil, false
		}
	}
	return key, bytes.TrimLeft(text[colon+1:], " "), true
}

// isOrdinary reports whether YAML allows all characters of a line, and takes none for a line break or a byte order mark.
func isOrdinary(text []byte) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' <= '~'-' ' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if size == 1 || r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			return false
		}
		i += size - 1
	}
	return true
}
