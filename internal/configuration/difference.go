package configuration

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// difference is what has changed in and below one field. It holds no value, so it is small whatever the payload's size.
type difference struct {
	digest []byte
	// paths are the first of the fields that differ.
	paths []*path
}

func (d difference) isEmpty() bool { return d.digest == nil }

// combine does not depend on the order of the parts, which may be that of a cluster's own names.
func combine(parts []difference) (all difference) {
	var digests [][]byte
	for _, part := range parts {
		if !part.isEmpty() {
			digests = append(digests, part.digest)
			all.paths = append(all.paths, part.paths[:min(len(part.paths), mostPaths-len(all.paths))]...)
		}
	}
	if len(digests) > 0 {
		slices.SortFunc(digests, bytes.Compare)
		sum := sha256.Sum256(slices.Concat(digests...))
		all.digest = sum[:]
	}
	return all
}

// differ walks two values that were decoded from JSON. A field counts by its new value alone, so that clusters which
// come from different values agree. A missing field, null, and an empty map or list are all the same.
type differ struct {
	names    func() Names
	suffixes func() suffixes
}

// value returns the difference in the field at that path.
func (d differ) value(at *path, old, updated any) difference {
	if at.isInContainer("image") || at.is("metadata", "annotations", "*") && isGeneratedAnnotation(at.key) {
		return difference{}
	}
	found := d.content(at, old, updated)
	if found.isEmpty() {
		return found
	}
	if at.named && old == nil {
		found.paths = []*path{at} // All of a new container or volume is new.
	}
	sum := sha256.Sum256(append(found.digest, d.names().inKey(at.key)...))
	return difference{digest: sum[:], paths: found.paths}
}

func (d differ) content(at *path, old, updated any) difference {
	shape := updated
	if updated == nil {
		if shape = old; at.named {
			return d.leaf(at, "removed")
		}
	}
	switch shape.(type) {
	case map[string]any:
		return d.maps(at, as[map[string]any](old), as[map[string]any](updated))
	case []any:
		return d.lists(at, as[[]any](old), as[[]any](updated))
	}
	if reflect.DeepEqual(old, updated) {
		return difference{}
	}
	text, isText := updated.(string)
	if !isText {
		return d.leaf(at, fmt.Sprintf("%T %[1]v", updated))
	}
	oldText, wasText := old.(string)
	oldText, text = d.suffixes().strip(oldText), d.suffixes().strip(text)
	switch {
	case wasText && oldText == text:
		return difference{}
	case at.is(configMapKind, "*", "data", "*") && hasLines(oldText, text):
		return d.leaf(at, "lines", lines.edits(strings.Split(oldText, "\n"), strings.Split(text, "\n"))...)
	default:
		return d.leaf(at, "text", text)
	}
}

// as returns the zero value for one of another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// leaf is a difference in one field, which the kind of change and the values describe.
func (d differ) leaf(at *path, kind string, values ...string) difference {
	h, names := sha256.New(), d.names()
	h.Write([]byte(kind))
	for _, value := range values {
		h.Write([]byte{0xfe}) // Valid UTF-8 never has this byte.
		names.writeValue(h, value)
	}
	return difference{digest: h.Sum(nil), paths: []*path{at}}
}

func (d differ) maps(at *path, old, updated map[string]any) difference {
	return d.children(at, old, updated, false)
}

func (d differ) children(at *path, old, updated map[string]any, named bool) difference {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(updated))
	slices.Sort(keys)
	var parts []difference
	for _, key := range slices.Compact(keys) {
		if part := d.value(&path{parent: at, key: key, named: named}, old[key], updated[key]); !part.isEmpty() {
			parts = append(parts, part)
		}
	}
	return combine(parts)
}

func (d differ) lists(at *path, old, updated []any) difference {
	if !slices.ContainsFunc(old, isUnnamed) && !slices.ContainsFunc(updated, isUnnamed) {
		return d.children(at, d.byName(old), d.byName(updated), true)
	}
	if reflect.DeepEqual(old, updated) {
		return difference{}
	}
	before, after, kind := d.texts(old), d.texts(updated), items
	if at.isInContainer("args") || at.isInContainer("command") {
		before, after, kind = joinFlags(before), joinFlags(after), arguments
	}
	if slices.Equal(before, after) {
		return difference{}
	}
	return d.leaf(at, "list", kind.edits(before, after)...)
}

func nameOf(item any) string  { return as[string](as[map[string]any](item)["name"]) }
func isUnnamed(item any) bool { return nameOf(item) == "" }

func (d differ) byName(list []any) map[string]any {
	named, keys := make(map[string]any, len(list)), numbering{}
	for _, item := range list {
		name := nameOf(item)
		if suffixInText.MatchString(name) { // Finding the suffixes is not worth it for other names.
			name = d.suffixes().strip(name)
		}
		named[keys.next(name)] = item
	}
	return named
}

func (d differ) texts(list []any) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		text, isText := item.(string)
		if !isText {
			encoded, _ := json.Marshal(item) // It has been decoded from JSON.
			text = "\xfd" + string(encoded)  // The number 1 is not the text "1".
		}
		texts[i] = d.suffixes().strip(text)
	}
	return texts
}

// numbering tells apart the items of one name, such as two mounts of one volume.
type numbering map[string]int

func (n numbering) next(name string) string {
	if n[name]++; n[name] > 1 {
		return fmt.Sprint(name, "/", n[name])
	}
	return name
}
