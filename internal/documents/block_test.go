package documents

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

var cutPath = []string{"versions", EachItem, "schema"}

const blockDocument = `# note
kind: Widget
versions:
- name: v1
  schema:
    literal: |-
      first: line

      	# second
    folded: >
      text
    indented: |2+
        text

    plain: one, two
      - three

      four
    # note
    "n": 'it''s: long
      # text'
    escaped: "a\"\n\u00e9 \
      b"
    $ref: ä
    list:
      - -1.5
      - a: {}
        b:
        - []
      - |
        text
    empty:
  served: true
- schema:
  - item
  name: v2
schema:
  stays: true
`

// differenceWithout says how the result of Without differs from that of parsing the whole document.
func differenceWithout(whole, rest Document) string {
	want, err := whole.Parse()
	if err != nil {
		return "the whole document does not parse: " + err.Error()
	}
	got, err := rest.Parse()
	if err != nil {
		return "the rest does not parse: " + err.Error()
	}
	gotVersions, _ := got.Object["versions"].([]any)
	wantVersions, _ := want.Object["versions"].([]any)
	for i := range min(len(gotVersions), len(wantVersions)) {
		cut, _ := gotVersions[i].(map[string]any)
		if schema, has := cut["schema"]; has && schema == nil {
			if version, _ := wantVersions[i].(map[string]any); isCollection(version["schema"]) {
				version["schema"] = nil
			}
		}
	}
	if reflect.DeepEqual(want.Object, got.Object) {
		return "" // That is many times as fast as cmp.
	}
	return cmp.Diff(want.Object, got.Object)
}

func isCollection(value any) bool {
	_, isMap := value.(map[string]any)
	_, isList := value.([]any)
	return isMap || isList
}

func TestWithoutCutsOnlyAtThePath(t *testing.T) {
	rest, ok := Document{Bytes: []byte(blockDocument)}.Without(cutPath...)
	want := "# note\nkind: Widget\nversions:\n- name: v1\n  schema:\n  served: true\n- schema:\n  name: v2\nschema:\n  stays: true\n"
	if !ok || string(rest.Bytes) != want {
		t.Errorf("got %t and:\n%s", ok, rest.Bytes)
	}
}

func TestWithoutFollowsWhatTheEncoderWrites(t *testing.T) {
	long := strings.Repeat("some words ", 20)
	text, err := yaml.Marshal(map[string]any{"versions": []any{map[string]any{"schema": map[string]any{
		"y": long + "end", "colon": long + ": end", "lines": " a\n\nb\n", "escapes": long + "\t\x01\U0001f600 ", "enum": []any{"", "*", 1, nil, true},
	}}}})
	if err != nil {
		t.Fatal(err)
	}
	if rest, _ := (Document{Bytes: text}).Without(cutPath...); string(rest.Bytes) != "versions:\n- schema:\n" {
		t.Errorf("got:\n%s", rest.Bytes)
	}
}

func TestWithoutAgreesWithParsingOrGivesUp(t *testing.T) {
	pieces := []string{
		" ", " ", "  ", "\n", "\n", "\n  ", "\n    ", "\n      ", "\t", "\r", ":", ": ", "-", "- ", "? ", "#", " #", "'", `"`, `\`, `\ud800`, `\x4`, `\UFFFFFFFF`,
		"|", ">", "|1", "|0", "+", "{", "}", "[", "]", ",", "&a ", "*a", "!", "!!int ", "%", "@", "`", "<<: ", "...", "null", "~", ".inf", "-.INF", ".NaN", "1e999",
		"null: 1\n", "18446744073709551615: 1\n", "a: ", "schema:\n", "\x00", "\x7f", "\xff", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", strings.Repeat("k", 1030),
	}
	random, accepted, controls := rand.New(rand.NewPCG(3, 4)), 0, 0
	for range 30_000 {
		lines := strings.SplitAfter(blockDocument, "\n")
		for range 1 + random.IntN(3) {
			at, piece := random.IntN(len(lines)), pieces[random.IntN(len(pieces))]
			line := lines[at]
			column, indent := random.IntN(len(line)+1), len(line)-len(strings.TrimLeft(line, " "))
			switch random.IntN(6) {
			case 0:
				lines = slices.Insert(lines, random.IntN(len(lines)), line)
			case 1:
				lines[at] = ""
			case 2:
				lines[at] = line[:column] + line[min(column+1, len(line)):]
			case 3:
				lines[at] = line[:indent] + piece + line[indent:]
			case 4:
				key, _, _ := strings.Cut(line, ": ")
				lines[at] = fmt.Sprintf("%s: %s\n", strings.TrimSuffix(key, "\n"), piece)
			default:
				lines[at] = line[:column] + piece + line[column:]
			}
		}
		whole := Document{Bytes: []byte(strings.Join(lines, ""))}
		if rest, ok := whole.Without(cutPath...); ok {
			if accepted++; differenceWithout(whole, rest) != "" {
				t.Fatalf("%q:\n%s", whole.Bytes, differenceWithout(whole, rest))
			}
		} else if controls < 100 && differenceWithout(whole, cutByIndentation(lines)) != "" {
			controls++
		}
	}
	if accepted < 3000 || controls < 100 {
		t.Errorf("only %d documents were accepted, and cutting by indentation alone was wrong for only %d", accepted, controls)
	}
}

// cutByIndentation is the negative control: it looks at no line that it drops.
func cutByIndentation(lines []string) Document {
	var rest []byte
	cutting := false
	for _, line := range lines {
		if cutting = cutting && (strings.HasPrefix(line, "   ") || strings.HasPrefix(line, "  - ") || len(line) <= 1); !cutting {
			rest, cutting = append(rest, line...), line == "  schema:\n" || line == "- schema:\n"
		}
	}
	return Document{Bytes: rest}
}

func FuzzWithout(f *testing.F) {
	f.Add([]byte(blockDocument))
	f.Add([]byte("---\nversions:\n- schema:\n    a: b"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		for whole := range Split(stream) {
			rest, ok := whole.Without(cutPath...)
			if !ok {
				continue
			}
			// Two keys such as y and "true" become one in JSON, and chance decides which value stays.
			difference := differenceWithout(whole, rest)
			for try := 0; try < 100 && difference != ""; try++ {
				difference = differenceWithout(whole, rest)
			}
			if difference != "" {
				t.Errorf("%q:\n%s", whole.Bytes, difference)
			}
		}
	})
}
