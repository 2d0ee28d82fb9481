package cached

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
)

// field is a field of a named struct. One of an object's metadata counts as the object's own, since kinds differ in
// what they keep of it.
type field struct{ pkg, owner, name string }

func (f field) String() string { return f.owner + "." + f.name }

var objectMeta = reflect.TypeFor[metav1.ObjectMeta]()

// ofAnyKind is a field of the metadata of an object whose kind is not known. It counts as dropped if any kind drops it.
func ofAnyKind(name string) field { return field{objectMeta.PkgPath(), objectMeta.Name(), name} }

// droppedFields maps each field that the caches drop to the function that drops it. It finds them by stripping a full
// object of every kind in the scheme. Fields below a dropped one are left out, since they are reached only through it.
func droppedFields() map[field]string {
	dropped := map[field]string{}
	for gvk, typ := range lookup.Scheme.AllKnownTypes() {
		full, stripped := reflect.New(typ), reflect.New(typ)
		obj, isObject := stripped.Interface().(client.Object)
		by, cachedAs := "cached.strip", full.Type()
		for _, kind := range observedKinds {
			if kind.GVK == gvk {
				by, cachedAs = path.Base(runtime.FuncForPC(reflect.ValueOf(kind.Strip).Pointer()).Name()), reflect.TypeOf(kind.New())
			}
		}
		// The extension resources are cached as unstructured, and so have no fields to compare.
		if !isObject || cachedAs != full.Type() {
			continue
		}
		fill(full.Elem(), nil)
		fill(stripped.Elem(), nil)
		strip(obj)
		compare(full, stripped, func(owner reflect.Type, name string) {
			if owner == objectMeta {
				owner, dropped[ofAnyKind(name)] = typ, "guard.StripMetadata"
			}
			dropped[field{owner.PkgPath(), owner.Name(), name}] = by
		})
	}
	return dropped
}

// fill sets every exported field, and gives each list and map one entry. parents ends the descent into a recursive type.
func fill(v reflect.Value, parents []reflect.Type) {
	typ := v.Type()
	if !v.CanSet() || slices.Contains(parents, typ) {
		return
	}
	switch parents = append(parents, typ); {
	case typ == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), parents)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(typ.Elem()))
		fill(v.Elem(), parents)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(typ, 1, 1))
		fill(v.Index(0), parents)
	case v.Kind() == reflect.Map:
		key, value := reflect.New(typ.Key()).Elem(), reflect.New(typ.Elem()).Elem()
		fill(key, parents)
		fill(value, parents)
		v.Set(reflect.MakeMap(typ))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.String:
		v.SetString("healthgate.dev/kept") // So a map that is only filtered by guard.CachedKeys does not count as dropped.
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(typ))
	}
}

// compare reports the outermost fields that are set in full and empty in stripped.
func compare(full, stripped reflect.Value, report func(owner reflect.Type, name string)) {
	switch full.Kind() {
	case reflect.Pointer:
		if !full.IsNil() && !stripped.IsNil() {
			compare(full.Elem(), stripped.Elem(), report)
		}
	case reflect.Slice:
		for i := range min(full.Len(), stripped.Len()) {
			compare(full.Index(i), stripped.Index(i), report)
		}
	case reflect.Struct:
		for i := range full.NumField() {
			if was, is := full.Field(i), stripped.Field(i); !isEmpty(was) && isEmpty(is) {
				report(full.Type(), full.Type().Field(i).Name)
			} else {
				compare(was, is, report)
			}
		}
	}
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}
