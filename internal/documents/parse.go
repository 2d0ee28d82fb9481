package documents

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// Error says why a document does not parse. It quotes nothing from the document.
type Error struct {
	// Line counts from the start of the stream.
	Line    int
	Problem string
	// Stalls is set if apimachinery's decoder would return this error forever, and never reach the end of the stream.
	Stalls bool
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Parse returns the document's object, or nil if the document is null. Numbers are float64, as in the resource
// manager. Measure input from strangers with a Meter first.
func (d Document) Parse() (*unstructured.Unstructured, *Error) {
	if d.err != nil {
		return nil, d.err
	}
	encoded := d.Bytes
	if !d.json {
		var err error
		if encoded, err = yaml.YAMLToJSON(d.yaml()); err != nil {
			return nil, d.explain(err)
		}
	}
	obj := &unstructured.Unstructured{}
	if err := json.Unmarshal(encoded, &obj.Object); err != nil {
		if bytes.HasPrefix(encoded, []byte("{")) {
			return nil, &Error{Line: d.Line, Problem: "a number is out of range"}
		}
		return nil, &Error{Line: d.Line, Problem: "a list or plain text stands where an object should"}
	}
	if obj.Object == nil {
		return nil, nil
	}
	return obj, nil
}

// Identity is the same for documents that parse to the same object.
type Identity struct {
	sum          [sha256.Size]byte
	json, marked bool
}

// Identity returns a key for the parsed object. sound is false if the document is known to be broken.
func (d Document) Identity() (_ Identity, sound bool) {
	return Identity{sha256.Sum256(d.Bytes), d.json, d.marked}, d.err == nil
}

// yaml returns the text that apimachinery's decoder would hand to the parser. The decoder ends every line with a line
// feed, which affects the value of block scalars.
func (d Document) yaml() []byte {
	text := d.Bytes
	if d.marked {
		text = append([]byte("---\n"), text...)
	}
	if bytes.Contains(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text[:len(text):len(text)], '\n')
	}
	return text
}

var (
	// syntaxError matches the messages of go-yaml's reader, scanner and parser, which are all fixed texts.
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|could not find|found|mapping (?:keys|values) are|block sequence|control characters|exceeded max|incomplete UTF|invalid (?:leading|trailing|length|Unicode)) ?.*)$`)
	// parserProblem matches those for which go-yaml counts lines from 0.
	parserProblem = regexp.MustCompile(`^(did not find expected (key|node content|'-'|','|<)|found undefined tag)`)
)

func (d Document) explain(err error) *Error {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		problem := "a key, tag or number has no JSON form"
		if text := err.Error(); strings.Contains(text, "anchor") || strings.Contains(text, "aliasing") {
			problem = "an alias is undefined, circular or used too often (text that starts with * needs quotes)"
		}
		return &Error{Line: d.Line, Problem: problem}
	}
	line, _ := strconv.Atoi(match[1]) // No line means the first.
	if !parserProblem.MatchString(match[2]) {
		line--
	}
	if d.marked {
		line--
	}
	last := bytes.Count(bytes.TrimRight(d.Bytes, "\r\n"), []byte("\n"))
	return &Error{Line: d.Line + max(0, min(line, last)), Problem: match[2]}
}
