package spelling

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/text"
)

// UnknownField is one that its object's Go type lacks. It may be a slip, or come from a newer API.
type UnknownField struct {
	Path, Name string
	// Siblings are the known fields that the object could have in its place, and does not have.
	Siblings []string
	// Home is the path of a field of this name one level up or down, or empty.
	Home string
}

// Explain describes the field. meant is a sibling, or empty.
func (f UnknownField) Explain(meant string) string {
	switch unknown := fmt.Sprintf("unknown field %q", text.Shorten(f.Path)); {
	case meant != "":
		return fmt.Sprintf("%s; did you mean %q?", unknown, meant)
	case f.Home != "":
		return fmt.Sprintf("%s; did you mean %q? Check its indentation", unknown, text.Shorten(f.Home))
	default:
		return unknown
	}
}

// UnknownFields returns up to 100 of them, and none for a kind without a Go type.
func UnknownFields(obj *unstructured.Unstructured) []UnknownField {
	var w walk
	if typ, ok := lookup.Scheme.AllKnownTypes()[obj.GroupVersionKind()]; ok {
		w.value(obj.Object, place{typ: typ})
	}
	return w.found
}

// place is a position in an object, with the Go type that is expected there.
type place struct {
	path *field.Path
	typ  reflect.Type
	// parent is the struct that has this as a field or as an item of a field. It is nil at the top.
	parent *place
}

type walk struct{ found []UnknownField }

func (w *walk) value(value any, at place) {
	at.typ = pointee(at.typ)
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && at.typ.Kind() == reflect.Slice; i++ {
			w.value(value[i], place{at.path.Index(i), at.typ.Elem(), at.parent})
		}
	case map[string]any:
		fields := fieldsOf(at.typ)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch typ, isKnown := fields[key]; {
			case at.typ.Kind() == reflect.Map:
				w.value(value[key], place{at.path.Child(key), at.typ.Elem(), nil})
			case isKnown:
				w.value(value[key], place{at.path.Child(key), typ, &at})
			case fields != nil && len(w.found) < 100:
				w.found = append(w.found, unknownField(key, value, at))
			}
		}
	}
}

func unknownField(name string, object map[string]any, at place) UnknownField {
	unknown, fields := UnknownField{Path: at.path.Child(name).String(), Name: name}, fieldsOf(at.typ)
	if at.parent != nil && fieldsOf(at.parent.typ)[name] != nil {
		unknown.Home = at.parent.path.Child(name).String()
	}
	for _, sibling := range slices.Sorted(maps.Keys(fields)) {
		if _, present := object[sibling]; !present {
			unknown.Siblings = append(unknown.Siblings, sibling)
		}
		if unknown.Home == "" && fieldsOf(pointee(fields[sibling]))[name] != nil {
			unknown.Home = at.path.Child(sibling, name).String()
		}
	}
	return unknown
}

func pointee(typ reflect.Type) reflect.Type {
	if typ.Kind() == reflect.Pointer {
		return typ.Elem()
	}
	return typ
}

// fieldsByType holds the results of fieldsOf, so it grows no larger than the scheme.
var fieldsByType sync.Map

// fieldsOf returns a struct's fields by their JSON names. It returns nil for any other type, and for one that decodes
// itself, such as a RawExtension.
func fieldsOf(typ reflect.Type) map[string]reflect.Type {
	if cached, ok := fieldsByType.Load(typ); ok {
		return cached.(map[string]reflect.Type)
	}
	var fields map[string]reflect.Type
	if typ.Kind() == reflect.Struct && !reflect.PointerTo(typ).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		fields = map[string]reflect.Type{}
		for f := range typ.Fields() {
			switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
			case name == "" && f.Anonymous:
				maps.Copy(fields, fieldsOf(pointee(f.Type)))
			case name != "" && name != "-":
				fields[name] = f.Type
			}
		}
	}
	fieldsByType.Store(typ, fields)
	return fields
}
