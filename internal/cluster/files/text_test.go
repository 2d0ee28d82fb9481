package files

import (
	"strings"
	"testing"
)

func TestPlainTextGivesUTF8WithLineFeeds(t *testing.T) {
	for name, c := range map[string]struct{ raw, want string }{
		"empty":                    {"", ""},
		"UTF-8":                    {"a:\t\u00e9\ufffd\n", "a:\t\u00e9\ufffd\n"},
		"UTF-8 with a mark":        {"\ufeffa\n", "a\n"},
		"UTF-16, little endian":    {"\xff\xfe\xe9\x00\r\x00\n\x00", "\u00e9\n"},
		"UTF-16, big endian":       {"\xfe\xff\x00\xe9\x00\n", "\u00e9\n"},
		"U+FFFD in UTF-16":         {"\xfe\xff\xff\xfd", "\ufffd"},
		"mixed line endings":       {"a\r\nb\rc\n", "a\nb\nc\n"},
		"files joined with cat":    {"\ufeffa\r\n\ufeff---\r\n", "a\n---\n"},
		"a mark inside a value":    {"a: x\ufeff", "a: x\ufeff"},
		"a directive leaves a gap": {"%YAML 1.2\r\n---\na: '%YAML 1.2'", "\n---\na: '%YAML 1.2'"},
	} {
		if got, err := PlainText([]byte(c.raw)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestPlainTextNamesTheLineThatIsNotText(t *testing.T) {
	const unmarked = "line 1: control character NUL is not allowed; if the file is UTF-16 without a byte order mark, or UTF-32, save it as UTF-8"
	for name, c := range map[string]struct{ raw, want string }{
		"Latin-1":               {"a\nb\xe9\n", "line 2: the text is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8"},
		"Latin-1 after a mark":  {"\ufeffa\r\nb\r\xe9", "line 3: the text is neither UTF-8"},
		"UTF-16 without a mark": {"a\x00\n\x00", unmarked},
		"UTF-32, little endian": {"\xff\xfe\x00\x00a\x00\x00\x00", unmarked},
		"UTF-32, big endian":    {"\x00\x00\xfe\xff\x00\x00\x00a", "line 1: the text is neither UTF-8"},
		"a terminal's colours":  {"a\n\x1b[31mb", `line 2: control character '\x1b' is not allowed`},
	} {
		if got, err := PlainText([]byte(c.raw)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want the error %q", name, got, err, c.want)
		}
	}
}
