package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/managedresources"
)

// Object is an object from a file.
type Object struct {
	*unstructured.Unstructured
	// Origin is the file and the line at which its document starts.
	Origin string

	source *source
}

// Read returns the objects in files, in the YAML and JSON files below folders, and for "-" in stdin. Errors name the
// file and the line. It is for the state of a cluster, which may be one List of any size.
func Read(paths []string, stdin io.Reader) ([]Object, error) {
	objects, _, err := ReadState(paths, stdin)
	return objects, err
}

// ReadState is Read, with a note for each path that has no document, which is what a failed "kubectl get" leaves behind.
func ReadState(paths []string, stdin io.Reader) (objects []Object, notes []*Error, _ error) {
	for _, path := range paths {
		count, err := read(path, stdin, math.MaxInt, func(obj Object) error {
			objects = append(objects, obj)
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		if count == 0 {
			notes = append(notes, &Error{Position{File: path}, "the state is empty; did the command that wrote it fail?"})
		}
	}
	return objects, notes, nil
}

// Each is Read for a payload. It holds one parsed document at a time, and refuses one that is too large to parse.
func Each(paths []string, stdin io.Reader, take func(Object) error) error {
	for _, path := range paths {
		if _, err := read(path, stdin, documents.MaxTokens, take); err != nil {
			return err
		}
	}
	return nil
}

// read returns the number of documents.
func read(path string, stdin io.Reader, maxTokens int, take func(Object) error) (count int, _ error) {
	err := eachFile(path, stdin, func(file string, raw []byte) error {
		text, fault := plainText(file, raw)
		if fault != nil {
			return fault
		}
		for doc, fault := range parse(file, text, maxTokens) {
			if count++; fault != nil {
				return fault
			}
			for item, fault := range flatten(doc) {
				if fault == nil {
					item, fault = check(item)
				}
				if fault != nil {
					return fault
				}
				if err := take(item); err != nil {
					return fmt.Errorf("%s: %w", item.Origin, err)
				}
			}
		}
		return nil
	})
	return count, err
}

var errNoFiles = errors.New("the folder has no .yaml, .yml or .json file")

func eachFile(path string, stdin io.Reader, visit func(file string, raw []byte) error) error {
	files, err := filesIn(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		var raw []byte
		if file == Stdin {
			raw, err = io.ReadAll(stdin)
		} else {
			raw, err = os.ReadFile(file) //nolint:gosec // The user names the file.
		}
		if err != nil {
			return err
		}
		if err := visit(file, raw); err != nil {
			return err
		}
	}
	return nil
}

// IsFolder reports whether a path names one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return path != Stdin && err == nil && info.IsDir()
}

func filesIn(path string) ([]string, error) {
	if !IsFolder(path) {
		return []string{path}, nil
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
		return nil, fmt.Errorf("%s: %w", path, errNoFiles)
	}
	return files, err
}

var topLevelKind = regexp.MustCompile(`(?m)^kind:`)

// parse yields each document that is not null. One that does not parse has at most its source.
func parse(file string, text []byte, maxTokens int) iter.Seq2[Object, *Error] {
	return func(yield func(Object, *Error) bool) {
		var (
			meter    documents.Meter
			expanded int64
		)
		for doc := range documents.Split(text) {
			start := Position{file, doc.Line}
			added, err := meter.Expansion(&doc)
			if expanded += added; err != nil || expanded > managedresources.MaxBytes {
				yield(Object{}, &Error{start, "YAML aliases make the file too large"})
				return
			}
			if doc.Tokens() > maxTokens {
				if !yield(Object{}, &Error{start, documents.ErrTooManyTokens.Error()}) {
					return
				}
				continue
			}
			obj, fault := parseDocument(file, doc)
			if (obj != nil || fault != nil) && !yield(Object{obj, start.String(), &source{file: file, doc: doc}}, fault) {
				return
			}
		}
	}
}

func parseDocument(file string, doc documents.Document) (*unstructured.Unstructured, *Error) {
	obj, err := doc.Parse()
	if err != nil {
		return nil, &Error{Position{file, err.Line}, err.Problem}
	}
	// If the separator is missing, the second object's keys silently overwrite the first's.
	if at := topLevelKind.FindAllIndex(doc.Bytes, 2); len(at) == 2 {
		line := doc.Line + bytes.Count(doc.Bytes[:at[1][0]], []byte("\n"))
		return nil, &Error{Position{file, line}, "a second kind in one document; is a --- missing?"}
	}
	return obj, nil
}

// flatten yields the object, or the items of a list.
func flatten(obj Object) iter.Seq2[Object, *Error] {
	return func(yield func(Object, *Error) bool) { yieldItems(obj, yield) }
}

func yieldItems(obj Object, yield func(Object, *Error) bool) (more bool) {
	itemKind, namedList := strings.CutSuffix(obj.GetKind(), "List")
	if !namedList || itemKind != "" && !obj.IsList() {
		return yield(obj, nil)
	}
	if fault := misspeltKey(obj, "items"); fault != nil {
		return yield(Object{}, fault)
	}
	items, ok := obj.Object["items"].([]any)
	if !ok && obj.Object["items"] != nil {
		return yield(Object{}, obj.Errorf("items", "the List's items are not a list"))
	}
	for i, content := range items {
		path := fmt.Sprintf("items[%d]", i)
		item := Object{&unstructured.Unstructured{}, obj.Origin, &source{obj.source.file, obj.source.doc, obj.source.prefix + path + "."}}
		if item.Object, ok = content.(map[string]any); !ok {
			return yield(Object{}, obj.Errorf(path, "%s is not an object", path))
		}
		// The API server leaves these out in the items of a typed list.
		if itemKind != "" {
			item.SetKind(cmp.Or(item.GetKind(), itemKind))
			item.SetAPIVersion(cmp.Or(item.GetAPIVersion(), obj.GetAPIVersion()))
		}
		if !yieldItems(item, yield) {
			return false
		}
	}
	return true
}
