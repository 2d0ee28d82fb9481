package documents

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// reading is what a decoder makes of a stream.
type reading struct {
	Objects        []map[string]any
	Errors, Stalls bool
}

func ours(stream []byte) (r reading) {
	for doc := range Split(stream) {
		if obj, err := doc.Parse(); err != nil {
			r.Errors, r.Stalls = true, r.Stalls || err.Stalls
		} else if obj != nil {
			r.Objects = append(r.Objects, obj.Object)
		}
	}
	return r
}

// reference reads as the resource manager does: on after an error, until the end of the stream.
func reference(stream []byte) (r reading) {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(stream), sniffLength)
	for range len(stream) + 2 {
		var obj map[string]any
		switch err := decoder.Decode(&obj); {
		case errors.Is(err, io.EOF):
			return r
		case err != nil:
			r.Errors = true
		case obj != nil:
			r.Objects = append(r.Objects, obj)
		}
	}
	r.Stalls = true
	return r
}

func TestStreamsAreReadAsApimachineryReadsThem(t *testing.T) {
	pieces := []string{
		"a: 1\n", "b: [x, 2.5]\n", "c: |\n  text\n", "d: |+\n  text", " e: 1\n", "f: &x {g: 1}\nh: *x\n", "i: *y\n", "- item\n", "text\n", "null\n",
		"---\n", "---\n", "---\n", "---", "--- # note\n", "---# note\n", "--- x\n", "----\n", "---\r\n", "...\n",
		`{"j": 1}`, `{"k": [1, 2]}` + "\n", `{"l":`, "{m: 1}\n", "[1]", "}", "null ",
		"\n", "\r\n", "\r", " ", "\t\n", "# note\n", "# \x01\n", "\ufeff", "n: \xff\n", "o: 1\r\n",
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var stream []byte
		for range r.IntN(7) {
			stream = append(stream, pieces[r.IntN(len(pieces))]...)
		}
		if diff := cmp.Diff(reference(stream), ours(stream)); diff != "" {
			t.Fatalf("%q:\n%s", stream, diff)
		}
	}
}

func TestErrorsNameTheLineAndQuoteNothing(t *testing.T) {
	for _, c := range []struct{ stream, want string }{
		{"a: 1\n---\nb: 1\n c: SECRET\n", "line 4: mapping values are not allowed in this context"},
		{"a:\n   b: SECRET\n  c: 1\n", "line 3: did not find expected key"},
		{"# note\n---\n\na: 1\n\tb: SECRET\n", "line 5: found a tab character that violates indentation"},
		{"a: b: SECRET\n", "line 1: mapping values are not allowed in this context"},
		{"a: 1\nb: \"SECRET\n", "line 2: found unexpected end of stream"},
		{"a: 1\r\n--- SECRET\r\n", "line 2: only a comment may follow the separator ---"},
		{"a: *SECRET\n", "line 1: an alias is undefined, circular or used too often (text that starts with * needs quotes)"},
		{"a: !!int SECRET\n", "line 1: a key, tag or number has no JSON form"},
		{"? [SECRET]\n: 1\n", "line 1: a key, tag or number has no JSON form"},
		{"a: 1\n---\nSECRET\n", "line 3: a list or plain text stands where an object should"},
		{"{}\n{}\n{\n\"a\": SECRET}\n", "line 4: not valid JSON"},
	} {
		var got []string
		for doc := range Split([]byte(c.stream)) {
			if _, err := doc.Parse(); err != nil {
				got = append(got, err.Error())
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%q: got %q, want %q", c.stream, got, c.want)
		}
	}
}

func TestOnlyRealAliasesExpand(t *testing.T) {
	for stream, want := range map[string]int64{
		"a: x && y\nb: '*'\n":               0,
		"a: |\n  b: &x 1\n  c: *x\n":        0,
		"a: &x 1234567\nb: [*x, *x]\n":      20,
		"a: &x 1\nb: &y [*x]\nc: [*y, *y]":  4 + 2*7,
		"a: &x [*x]\n":                      0,
		"\xff\xfea\x00:\x00 \x001\x00 \x00": 0,
	} {
		for doc := range Split([]byte(stream)) {
			if got, err := new(Meter).Expansion(&doc); got != want || err != nil {
				t.Errorf("%q: got %d, %v, want %d", stream, got, err, want)
			}
		}
	}
}
