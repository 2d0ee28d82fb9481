// Package documents reads a stream of YAML or JSON documents with the same result as apimachinery's
// YAMLOrJSONDecoder, which kubectl and gardener-resource-manager use. Unlike that decoder it keeps each document's
// bytes and line, can be measured before it is parsed, and has errors that quote no value.
package documents

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"unicode"
	"unicode/utf8"
)

// Document is one unparsed document of a stream.
type Document struct {
	Bytes []byte
	// Line is where it starts in the stream, from 1.
	Line int

	json bool
	// marked is set if the line before is a start marker, which the parser must see.
	marked bool
	// err is set if splitting has already found the document broken: by invalid JSON, or by text after its separator.
	err *Error
	// aliased is what its aliases stand for, once a Meter has measured them.
	aliased extent
}

// sniffLength is how far the resource manager looks for the brace that makes a stream JSON.
const sniffLength = 1024

// Split yields the documents of a stream, without those that hold only blanks and comments.
func Split(stream []byte) iter.Seq[Document] {
	return func(yield func(Document) bool) {
		s := splitter{rest: stream, line: 1, yield: yield}
		if startsAsJSON(stream) && !s.splitJSON() {
			return
		}
		s.splitYAML()
	}
}

func startsAsJSON(stream []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeftFunc(stream[:min(len(stream), sniffLength)], unicode.IsSpace), []byte("{"))
}

type splitter struct {
	rest  []byte
	line  int
	yield func(Document) bool
}

func (s *splitter) take(n int) Document {
	doc := Document{Bytes: s.rest[:n:n], Line: s.line}
	s.rest, s.line = s.rest[n:], s.line+bytes.Count(doc.Bytes, []byte("\n"))
	return doc
}

// splitJSON yields the stream's JSON values, and reports whether the rest is to be read as YAML. apimachinery's decoder
// falls back to YAML only until it has read two values.
func (s *splitter) splitJSON() bool {
	decoder, size := json.NewDecoder(bytes.NewReader(s.rest)), len(s.rest)
	for count := 0; ; count++ {
		err := decoder.Decode(&struct{}{})
		if errors.Is(err, io.EOF) {
			return false
		}
		if err != nil && count <= 1 {
			return s.skipToYAML()
		}
		s.take(len(s.rest) - len(bytes.TrimLeft(s.rest, " \t\r\n")))
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !wrongType {
			s.stall()
			return false
		}
		doc := s.take(int(decoder.InputOffset()) - (size - len(s.rest)))
		doc.json = true
		if !s.yield(doc) {
			return false
		}
	}
}

// skipToYAML drops the blanks up to the end of the line, and reports whether reading can go on. apimachinery's decoder
// reads four bytes at a time here, and fails forever if fewer are left.
func (s *splitter) skipToYAML() bool {
	for {
		r, size := utf8.DecodeRune(s.rest)
		if len(s.rest) < utf8.UTFMax || r == utf8.RuneError {
			s.stall()
			return false
		}
		if !unicode.IsSpace(r) {
			return true
		}
		if s.take(size); r == '\n' {
			return true
		}
	}
}

func (s *splitter) stall() {
	doc := s.take(len(s.rest))
	doc.err = &Error{Line: doc.Line, Problem: "not valid JSON", Stalls: true}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(doc.Bytes, &struct{}{})); ok {
		doc.err.Line += bytes.Count(doc.Bytes[:max(syntax.Offset-1, 0)], []byte("\n"))
	}
	s.yield(doc)
}

// splitYAML passes over blank documents by their offsets alone, since a stream may hold millions.
func (s *splitter) splitYAML() {
	for next := 0; next < len(s.rest); {
		// The decoder leaves a separator with nothing before it in the document. YAML reads that as a start marker,
		// except in the form "---#", which is text.
		start, searchFrom, marked := next, next, false
		if text := s.rest[start:]; bytes.HasPrefix(text, []byte("---")) {
			if first := text[:lineLength(text)]; bytes.HasPrefix(first, []byte("---#")) {
				searchFrom += len(first)
			} else if marked = isCleanSeparator(first); marked {
				start, searchFrom = start+len(first), start+len(first)
			}
		}
		end := searchFrom + indexSeparator(s.rest[searchFrom:])
		next = end + lineLength(s.rest[end:])
		isClean := isCleanSeparator(s.rest[end:next])
		if isClean && isBlank(s.rest[start:end]) {
			continue
		}

		whole := s.rest[start:next:next]
		s.take(start)
		doc, separator := s.take(end-start), s.take(next-end)
		doc.marked, next = marked, 0
		if !isClean {
			doc.Bytes = whole
			doc.err = &Error{Line: separator.Line, Problem: "only a comment may follow the separator ---"}
		}
		if !s.yield(doc) {
			return
		}
	}
}

func isCleanSeparator(line []byte) bool {
	trailer := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("---")))
	return len(trailer) == 0 || trailer[0] == '#'
}

func indexSeparator(text []byte) int {
	if bytes.HasPrefix(text, []byte("---")) {
		return 0
	}
	if i := bytes.Index(text, []byte("\n---")); i >= 0 {
		return i + 1
	}
	return len(text)
}

func lineLength(text []byte) int {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		return i + 1
	}
	return len(text)
}

// isBlank reports whether the text holds only spaces and comments. It returns false for tabs and unusual characters, so
// that the parser decides whether they are an error.
func isBlank(text []byte) bool {
	inComment := false
	for _, c := range text {
		switch {
		case c == '\n' || c == '\r':
			inComment = false
		case c == '#':
			inComment = true
		case c != ' ' && (!inComment || c < ' ' || c > '~'):
			return false
		}
	}
	return true
}
