package match

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

const (
	namedPrefix = `request.namespace + "/" + request.name in `
	// RoomForNames is how much text the names of one condition may take. CEL compiles at most 100,000 characters.
	RoomForNames = 90_000
)

// Named is true for a request about one of the objects. Their NameSize must add up to at most RoomForNames.
func Named(objects []types.NamespacedName) Condition {
	names := make([]string, len(objects))
	for i, obj := range objects {
		names[i] = obj.String()
	}
	list, _ := json.Marshal(names) // Strings always encode, and CEL reads a JSON list of them as the same list.
	return Condition{Name: "listed", Expression: namedPrefix + string(list)}
}

// NameSize is the room that a valid name takes in Named.
func NameSize(obj types.NamespacedName) int { return len(obj.Namespace) + len(obj.Name) + len(`"/",`) }

// NamesIn returns the objects of a condition that Named has made, and nothing for any other.
func NamesIn(condition Condition) (objects []types.NamespacedName) {
	var names []string
	if list, ok := strings.CutPrefix(condition.Expression, namedPrefix); !ok || json.Unmarshal([]byte(list), &names) != nil {
		return nil
	}
	for _, name := range names {
		namespace, name, _ := strings.Cut(name, "/")
		objects = append(objects, types.NamespacedName{Namespace: namespace, Name: name})
	}
	return objects
}
