package documents

import (
	"bytes"
	"fmt"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// LineOf returns the line in the stream of a field such as spec.ports[0].name or data[a.yaml], or of as much of it as
// exists.
func (d Document) LineOf(field string) int {
	line, _ := d.find(field)
	return line
}

// LineIn returns the line in the stream on which the n-th line of a field's text stands. Only a literal block keeps its
// lines, so for text in any other style, and for n = 0, that is the field's own. found is false if there is no such field.
func (d Document) LineIn(field string, n int) (line int, found bool) {
	line, value := d.find(field)
	if value == nil || value.Style&yamlv3.LiteralStyle == 0 {
		return line, value != nil
	}
	// The parser places a block at its anchor or tag, which may stand on an earlier line. So the text is compared.
	wanted, at := lineAt([]byte(value.Value), n), value.Line+n
	if len(wanted) > 0 && bytes.Equal(wanted, lineAt(d.Bytes, at)) {
		return d.Line + at - 1, true
	}
	return line, true
}

// lineAt returns the n-th line without the blanks around it, or nil.
func lineAt(text []byte, n int) []byte {
	for line := range bytes.Lines(text) {
		if n--; n == 0 {
			return bytes.TrimSpace(line)
		}
	}
	return nil
}

// find is LineOf, and also returns the field's value if all of the field exists.
func (d Document) find(field string) (line int, _ *yamlv3.Node) {
	var root yamlv3.Node
	if yamlv3.Unmarshal(d.Bytes, &root) != nil || len(root.Content) == 0 {
		return d.Line, nil
	}
	node, line, rest := root.Content[0], root.Content[0].Line, "."+field
	for rest != "" {
		// Keys may hold dots, so the longest one that fits is taken. Of two equal keys the later counts.
		var next *yamlv3.Node
		longest := 0
		for i, child := range node.Content {
			steps, value := []string{fmt.Sprintf("[%d]", i)}, child
			if node.Kind == yamlv3.MappingNode {
				if i%2 == 1 {
					continue
				}
				steps, value = []string{"." + child.Value, "[" + child.Value + "]"}, node.Content[i+1]
			}
			for _, step := range steps {
				if after, ok := strings.CutPrefix(rest, step); ok && len(step) >= longest && (after == "" || after[0] == '.' || after[0] == '[') {
					next, line, longest = value, child.Line, len(step)
				}
			}
		}
		if next == nil {
			return d.Line + line - 1, nil
		}
		if node, rest = next, rest[longest:]; node.Alias != nil {
			node = node.Alias
		}
	}
	return d.Line + line - 1, node
}
