package documents

import (
	"fmt"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// LineOf returns the line in the stream of a field such as spec.ports[0].name, or of as much of it as exists.
func (d Document) LineOf(field string) int {
	var root yamlv3.Node
	if yamlv3.Unmarshal(d.Bytes, &root) != nil || len(root.Content) == 0 {
		return d.Line
	}
	node, line, rest := root.Content[0], root.Content[0].Line, "."+field
	for {
		// Keys may hold dots, so the longest one that fits is taken.
		var next *yamlv3.Node
		longest := ""
		for i, child := range node.Content {
			step, value := fmt.Sprintf("[%d]", i), child
			if node.Kind == yamlv3.MappingNode {
				if i%2 == 1 {
					continue
				}
				step, value = "."+child.Value, node.Content[i+1]
			}
			if strings.HasPrefix(rest, step) && len(step) > len(longest) {
				next, line, longest = value, child.Line, step
			}
		}
		if next == nil {
			return d.Line + line - 1
		}
		node, rest = next, rest[len(longest):]
	}
}
