package files

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// Object is an object from a file.
type Object struct {
	*unstructured.Unstructured
	// Origin is the file and the line at which its document starts.
	Origin string
}

// Read returns the objects in files, in the YAML and JSON files below folders, and for "-" in stdin. Errors name the
// file and the line. It is for the state of a cluster, which may be one List of any size.
func Read(paths []string, stdin io.Reader) (objects []Object, _ error) {
	err := read(paths, stdin, math.MaxInt, func(obj Object) error {
		objects = append(objects, obj)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Each is Read for a payload. It holds one parsed document at a time, and refuses one that is too large to parse.
func Each(paths []string, stdin io.Reader, take func(Object) error) error {
	return read(paths, stdin, documents.MaxTokens, take)
}

func read(paths []string, stdin io.Reader, maxTokens int, take func(Object) error) error {
	for _, path := range paths {
		files, err := filesIn(path)
		if err != nil {
			return err
		}
		for _, file := range files {
			var raw []byte
			if file == "-" {
				file = "standard input"
				raw, err = io.ReadAll(stdin)
			} else {
				raw, err = os.ReadFile(file) //nolint:gosec // The user names the file.
			}
			if err != nil {
				return err
			}
			if err := parse(file, raw, maxTokens, take); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	return nil
}

func filesIn(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Reading the file reports it.
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		return nil, fmt.Errorf("%s: the folder has no .yaml, .yml or .json file", path)
	}
	return files, err
}

var topLevelKind = regexp.MustCompile(`(?m)^kind:`)

func parse(file string, raw []byte, maxTokens int, take func(Object) error) error {
	text, err := PlainText(raw)
	if err != nil {
		return err
	}
	var (
		meter    documents.Meter
		expanded int64
	)
	for doc := range documents.Split(text) {
		added, err := meter.Expansion(&doc)
		if expanded += added; err != nil || expanded > managedresources.MaxBytes {
			return fmt.Errorf("line %d: YAML aliases make the file too large", doc.Line)
		}
		if doc.Tokens() > maxTokens {
			return fmt.Errorf("line %d: %w", doc.Line, documents.ErrTooManyTokens)
		}
		obj, parseErr := doc.Parse()
		if parseErr != nil {
			return parseErr
		}
		if obj == nil {
			continue
		}
		// If the separator is missing, the second object's keys silently overwrite the first's.
		if at := topLevelKind.FindAllIndex(doc.Bytes, 2); len(at) == 2 {
			return fmt.Errorf("line %d: a second kind in one document; is a --- missing?", doc.Line+bytes.Count(doc.Bytes[:at[1][0]], []byte("\n")))
		}
		items, flaw := flatten(obj)
		if flaw != nil {
			return fmt.Errorf("line %d: %s", doc.LineOf(flaw.field), flaw.problem)
		}
		for _, item := range items {
			if err := take(Object{item, fmt.Sprintf("%s: line %d", file, doc.Line)}); err != nil {
				return fmt.Errorf("line %d: %w", doc.Line, err)
			}
		}
	}
	return nil
}

// flaw is what is wrong with a document that parses, and where.
type flaw struct {
	field, problem string
}

// flatten expands lists, and checks each object.
func flatten(obj *unstructured.Unstructured) ([]*unstructured.Unstructured, *flaw) {
	itemKind, namedList := strings.CutSuffix(obj.GetKind(), "List")
	if !namedList || itemKind != "" && !obj.IsList() {
		checked, err := check(obj)
		return []*unstructured.Unstructured{checked}, err
	}
	items, ok := obj.Object["items"].([]any)
	if !ok && obj.Object["items"] != nil {
		return nil, &flaw{"items", "the List's items are not a list"}
	}
	var objects []*unstructured.Unstructured
	for i, content := range items {
		item, path := &unstructured.Unstructured{}, fmt.Sprintf("items[%d]", i)
		if item.Object, ok = content.(map[string]any); !ok {
			return nil, &flaw{path, path + " is not an object"}
		}
		// The API server leaves these out in the items of a typed list.
		if itemKind != "" {
			item.SetKind(cmp.Or(item.GetKind(), itemKind))
			item.SetAPIVersion(cmp.Or(item.GetAPIVersion(), obj.GetAPIVersion()))
		}
		nested, err := flatten(item)
		if err != nil {
			return nil, &flaw{path + "." + err.field, err.problem}
		}
		objects = append(objects, nested...)
	}
	return objects, nil
}

// check returns the object as a client would have it, with whole numbers as integers. Unknown fields are no error.
func check(obj *unstructured.Unstructured) (*unstructured.Unstructured, *flaw) {
	gvk := obj.GroupVersionKind()
	switch {
	case gvk.Version == "" || gvk.Kind == "":
		return nil, &flaw{"", "the object has no valid apiVersion and kind"}
	case obj.GetName() == "":
		return nil, &flaw{"metadata.name", fmt.Sprintf("the %s's metadata.name is missing or is not text", gvk.Kind)}
	}
	if err := checkKind(gvk); err != nil {
		return nil, err
	}
	decode := func(part *unstructured.Unstructured) error {
		if typed, err := lookup.Scheme.New(gvk); err == nil {
			return kinds.Unmarshal(part, typed)
		}
		return nil
	}
	if decode(obj) != nil {
		field, hint := kinds.Misfit(obj, decode), ""
		if _, isBool, _ := unstructured.NestedBool(obj.Object, strings.Split(field, ".")...); isBool {
			hint = " (off, on, yes and no need quotes in YAML)"
		}
		return nil, &flaw{field, fmt.Sprintf("%s %q: %s has a value of the wrong type or form%s", gvk.Kind, obj.GetName(), field, hint)}
	}
	checked := &unstructured.Unstructured{}
	if kinds.Unmarshal(obj, &checked.Object) != nil {
		return nil, &flaw{"", "the object has no JSON form"}
	}
	return checked, nil
}

// checkKind refuses a mistyped kind. Its object would pass for one of an unknown kind, and no rule would find it.
func checkKind(gvk schema.GroupVersionKind) *flaw {
	if lookup.Scheme.Recognizes(gvk) {
		return nil
	}
	// The API server asks the same of a CRD's kind.
	if len(validation.IsDNS1035Label(strings.ToLower(gvk.Kind))) > 0 {
		return &flaw{"kind", fmt.Sprintf("%q is not a valid kind; use ASCII letters and digits, and start with a letter", gvk.Kind)}
	}
	for known := range lookup.Scheme.KnownTypes(gvk.GroupVersion()) {
		if strings.EqualFold(known, gvk.Kind) {
			return &flaw{"kind", fmt.Sprintf("the kind %q must be spelled %q", gvk.Kind, known)}
		}
	}
	return nil
}
