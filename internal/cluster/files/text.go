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
	// Nop leaves invalid UTF-8 for checkText to report. The UTF-8 decoder would silently replace it.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	// YAML allows all three line endings, and a byte order mark before each document, as in files joined with cat.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	if err := checkText(text); err != nil {
		return nil, err
	}
	return directive.ReplaceAll(text, nil), nil
}

// checkText names the line of the first bytes that are not text. The YAML parser refuses them too, but gives no line.
func checkText(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch i := bytes.IndexFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }); {
		case !utf8.Valid(line):
			return fmt.Errorf("line %d: the text is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8", number)
		case i >= 0 && line[i] == 0:
			return fmt.Errorf("line %d: control character NUL is not allowed; if the file is UTF-16 without a byte order mark, or UTF-32, save it as UTF-8", number)
		case i >= 0:
			return fmt.Errorf("line %d: control character %q is not allowed; remove it", number, line[i])
		}
	}
	return nil
}
