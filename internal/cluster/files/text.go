package files

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// directive matches "%YAML 1.2", which would be split off as a document of its own and fail to parse.
var directive = regexp.MustCompile(`(?m)^%YAML .*$`)

// PlainText turns a file in UTF-8, or in UTF-16 with a byte order mark, into UTF-8 with line feeds. Lines keep their
// numbers.
func PlainText(raw []byte) ([]byte, error) {
	text, fault := plainText("", raw)
	if fault != nil {
		return nil, fmt.Errorf("line %d: %s", fault.At.Line, fault.Problem)
	}
	return text, nil
}

func plainText(file string, raw []byte) ([]byte, *Error) {
	// Nop leaves invalid UTF-8 for checkLine to report. The UTF-8 decoder would silently replace it.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, &Error{Position{file, 1}, err.Error()}
	}
	// YAML allows all three line endings, and a byte order mark before each document, as in files joined with cat.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))

	number := 0
	for line := range bytes.Lines(text) {
		number++
		if problem := checkLine(line); problem != "" {
			return nil, &Error{Position{file, number}, problem}
		}
	}
	return directive.ReplaceAll(text, nil), nil
}

// checkLine says why a line is not text. The YAML parser refuses most such bytes too, but gives no line.
func checkLine(line []byte) (problem string) {
	switch i := bytes.IndexFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }); {
	case !utf8.Valid(line):
		return "the text is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8"
	case i >= 0 && line[i] == 0:
		return "control character NUL is not allowed; if the file is UTF-16 without a byte order mark, or UTF-32, save it as UTF-8"
	case i >= 0:
		return fmt.Sprintf("control character %q is not allowed; remove it", line[i])
	default:
		return ""
	}
}
