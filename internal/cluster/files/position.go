package files

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/healthgate/healthgate/internal/documents"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Position is a line of a file. The zero value is nowhere, and the line 0 is the whole file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	name := p.File
	if name == Stdin {
		name = "standard input"
	} else if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		name = strconv.Quote(name)
	}
	if p.Line == 0 {
		return name
	}
	return fmt.Sprintf("%s: line %d", name, p.Line)
}

// Error is a problem with a file. It quotes no value but a kind, a version or a name.
type Error struct {
	At      Position
	Problem string
}

func (e *Error) Error() string {
	if e.At.File == "" {
		return e.Problem
	}
	return fmt.Sprintf("%s: %s", e.At, e.Problem)
}

// source is the text of an object.
type source struct {
	file string
	doc  documents.Document
	// prefix leads to the object if it is an item of a List, as in "items[0].".
	prefix string
}

// At returns the position of a field, or of as much of it as the file has. The empty field is the object itself. An
// object that comes from no file is nowhere.
func (o Object) At(field string) Position {
	if o.source == nil {
		return Position{}
	}
	return Position{o.source.file, o.source.doc.LineOf(o.source.prefix + field)}
}

// AtData returns the position of a line of the text under a Secret's key, or of the key if that line cannot be told.
func (o Object) AtData(key string, line int) Position {
	if o.source != nil {
		if at, found := o.source.doc.LineIn(o.source.prefix+"stringData["+key+"]", line); found {
			return Position{o.source.file, at}
		}
	}
	return o.At("data[" + key + "]")
}

// Errorf returns an error about a field.
func (o Object) Errorf(field, format string, args ...any) *Error {
	return &Error{o.At(field), fmt.Sprintf(format, args...)}
}
