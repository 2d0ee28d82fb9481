package configuration

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/healthgate/healthgate/internal/text"
)

const (
	// longestFields bounds Change.Fields, and longestKey each name within it.
	longestFields = 200
	longestKey    = 63
	// mostPaths is more than fit into Change.Fields.
	mostPaths = longestFields / 2
)

// path leads to a field. It is nil for the pod's spec.
type path struct {
	parent *path
	key    string
	// named is set if the key is the name of a list's item.
	named bool
}

// is reports whether the path has exactly these keys. "*" stands for any.
func (p *path) is(keys ...string) bool {
	if p == nil || len(keys) == 0 {
		return p == nil && len(keys) == 0
	}
	last := len(keys) - 1
	return (keys[last] == "*" || keys[last] == p.key) && p.parent.is(keys[:last]...)
}

// isInContainer reports whether the path is that field of a container.
func (p *path) isInContainer(field string) bool {
	return p.is("containers", "*", field) || p.is("initContainers", "*", field)
}

var (
	fieldName = regexp.MustCompile(`^[A-Za-z]\w*$`)
	plainKey  = regexp.MustCompile(`^[\w./-]+$`)
)

// format quotes a key that could be taken for part of the path or of a sentence. It leaves out the keys that would
// make the path longer than limit, and then returns false.
func (p *path) format(names Names, limit int) (formatted string, whole bool) {
	if p == nil {
		return "", true
	}
	parent, whole := p.parent.format(names, limit)
	if !whole {
		return parent, false
	}
	// The first cut only bounds the work. It lies far enough behind the second to leave no part of a name.
	key := text.Truncate(names.inKey(text.Truncate(p.key, 1<<12)), longestKey)
	switch {
	case !plainKey.MatchString(key):
		key = "[" + strconv.Quote(key) + "]"
	case p.named || !fieldName.MatchString(key):
		key = "[" + key + "]"
	case parent != "":
		key = "." + key
	}
	if len(parent)+len(key) > limit {
		return parent, false
	}
	return parent + key, true
}

func listFields(paths []*path, names Names) string {
	const more = "..."
	var fields []string
	room := longestFields - len(more)
	for _, p := range paths {
		field, whole := p.format(names, room)
		if !whole {
			if len(fields) == 0 {
				return field + more
			}
			return strings.Join(append(fields, more), ",")
		}
		fields, room = append(fields, field), room-len(field)-len(",")
	}
	return strings.Join(fields, ",")
}
