package files

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var directive = regexp.MustCompile(`(?m)^%YAML .*$`)

// PlainText turns a file, as editors and shells save it, into UTF-8 with line feeds. Lines keep their numbers.
func PlainText(raw []byte) ([]byte, error) {
	text := raw
	if wide := wideEncoding(raw); wide != nil {
		var err error
		if text, err = wide.NewDecoder().Bytes(raw); err != nil {
			return nil, fmt.Errorf("line 1: %w", err)
		}
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	// Files that were joined with cat have a byte order mark each.
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n\ufeff"), []byte("\n"))
	text = bytes.TrimSuffix(text, []byte("\x1a")) // The end-of-file mark of DOS's copy.

	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: the text is neither UTF-8 nor UTF-16; save the file as UTF-8", number)
		}
		if i := bytes.IndexFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }); i >= 0 {
			return nil, fmt.Errorf("line %d: control character %q is not allowed", number, line[i])
		}
	}
	return directive.ReplaceAll(text, nil), nil
}

// wideEncoding tells UTF-16 and UTF-32 by the byte order mark, or else by the zero half of the first character.
func wideEncoding(raw []byte) encoding.Encoding {
	has := func(prefix string) bool { return bytes.HasPrefix(raw, []byte(prefix)) }
	switch {
	case len(raw) < 2:
		return nil
	case has("\xff\xfe\x00\x00"), has("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case has("\xff\xfe"), has("\xfe\xff"), raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return nil
	}
}
