package files

import (
	"strings"
	"testing"
)

func TestAtDataFindsTheLineInsideABlock(t *testing.T) {
	const head = "# comment\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	for name, c := range map[string]struct {
		text string
		want int
	}{
		"a literal block":          {head + "stringData:\n  a: x\n  a.yaml: |\n    one\n\n    three\n", 11},
		"with indicators":          {head + "stringData:\n  a.yaml: |2- # comment\n\n    two\n     three\n", 10},
		"its header on a new line": {head + "stringData:\n  a.yaml:\n    |\n    one\n    two\n    three\n", 11},
		"an alias":                 {head + "stringData:\n  b: &b |\n    one\n    two\n    three\n  a.yaml: *b\n", 10},
		"an anchor a line earlier": {head + "stringData:\n  a.yaml: &b\n    |\n    one\n    two\n    three\n", 7},
		"CRLF":                     {strings.ReplaceAll(head+"stringData:\n  a.yaml: |\n    one\n    two\n    three\n", "\n", "\r\n"), 10},
		"a folded block":           {head + "stringData:\n  a.yaml: >\n    one\n\n    two\n\n    three\n", 7},
		"a quoted text":            {head + "stringData:\n  b: x\n  a.yaml: \"one\\ntwo\\nthree\"\n", 8},
		"base64":                   {head + "data:\n  a: eA==\n  a.yaml: eA==\n", 8},
		"stringData over data":     {head + "data:\n  a.yaml: eA==\nstringData:\n  a.yaml: x\n", 9},
		"past the end":             {head + "stringData:\n  a.yaml: |\n    one\n  b: x\n  c: x\n", 7},
		"an item of a List":        {"kind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  metadata: {name: s}\n  stringData:\n    a.yaml: |\n      one\n      two\n      three\n", 10},
		"JSON":                     {"{\"apiVersion\": \"v1\", \"kind\": \"Secret\",\n\t\"metadata\": {\"name\": \"s\"},\n\t\"stringData\": {\n\t\t\"a.yaml\": \"1\\n2\\n3\"}}", 4},
	} {
		objects, err := readText(c.text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := objects[0].AtData("a.yaml", 3); got != (Position{Stdin, c.want}) {
			t.Errorf("%s: got %s, want line %d", name, got, c.want)
		}
	}
}

func TestAPositionKeepsAFileNameOnOneLine(t *testing.T) {
	if got := (Position{"a\n\x1b[2J.yaml", 3}).String(); got != `"a\n\x1b[2J.yaml": line 3` {
		t.Error(got)
	}
}
