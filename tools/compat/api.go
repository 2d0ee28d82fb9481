package main

import (
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// public returns the packages that another module can import.
func (t tree) public() []*packages.Package {
	return slices.DeleteFunc(slices.Clone(t.packages), func(pkg *packages.Package) bool {
		return pkg.Name == "main" || slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal")
	})
}

// compareAPI names every incompatible change to the exported Go API. That includes the values of constants, and so
// the rule IDs, annotations and condition types.
func compareAPI(released, current tree) error {
	before, after := released.public(), current.public()
	if len(before) == 0 {
		return errors.New("Go API: found no package in the release")
	}
	var errs []error
	for _, old := range before {
		i := slices.IndexFunc(after, func(pkg *packages.Package) bool { return pkg.PkgPath == old.PkgPath })
		if i < 0 {
			errs = append(errs, fmt.Errorf("Go API: %s: removed", old.PkgPath))
			continue
		}
		for _, change := range apidiff.Changes(old.Types, after[i].Types).Changes {
			if !change.Compatible && !isInternalChange(old, change) {
				errs = append(errs, fmt.Errorf("Go API: %s: %s", old.PkgPath, change.Message))
			}
		}
	}
	return errors.Join(errs...)
}

// isInternalChange reports whether only this module can notice a change of type: it is to a function that takes an
// internal type, or an internal type has moved to another internal package.
func isInternalChange(old *packages.Package, change apidiff.Change) bool {
	name, fromTo, changed := strings.Cut(change.Message, ": changed from ")
	if !changed {
		return false
	}
	internalPackage := regexp.MustCompile(regexp.QuoteMeta(old.Module.Path) + `(/\w+)*/internal(/\w+)*\.`)
	if function, ok := lookUp(old.Types, name).(*types.Func); ok && internalPackage.MatchString(function.Signature().Params().String()) {
		return true
	}
	from, to, _ := strings.Cut(internalPackage.ReplaceAllString(fromTo, "internal."), " to ")
	return from == to && internalPackage.MatchString(fromTo)
}

// lookUp finds an object by apidiff's name for it: "F", "T.M" or "(*T).M".
func lookUp(pkg *types.Package, name string) types.Object {
	owner, member, isMember := strings.Cut(name, ".")
	object := pkg.Scope().Lookup(strings.Trim(owner, "(*)"))
	if isMember && object != nil {
		object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, member)
	}
	return object
}

// typeKeys returns the JSON keys of the exported structs, which apidiff ignores. Annotations hold some of them.
func typeKeys(t tree) (keys []string, _ error) {
	for _, pkg := range t.public() {
		for _, name := range pkg.Types.Scope().Names() {
			object, isType := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !isType || !object.Exported() {
				continue
			}
			fields, isStruct := object.Type().Underlying().(*types.Struct)
			for i := 0; isStruct && i < fields.NumFields(); i++ {
				if key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); key != "" && key != "-" {
					keys = append(keys, fmt.Sprintf("%s.%s.%s as %q", pkg.Name, name, fields.Field(i).Name(), key))
				}
			}
		}
	}
	return keys, nil
}
