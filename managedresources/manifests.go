package managedresources

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/healthgate/healthgate/internal/documents"
)

// Manifests gathers the objects of a new payload. The zero value is empty. A call that fails adds nothing.
type Manifests struct {
	objects []*unstructured.Unstructured
}

// AddRaw adds a stream of YAML or JSON documents, and expands its lists. Errors give the name and the line.
func (m *Manifests) AddRaw(name string, text []byte) error {
	var (
		added    Manifests
		meter    documents.Meter
		expanded int64
	)
	for doc := range documents.Split(text) {
		size, err := meter.Expansion(&doc)
		if expanded += size; err != nil || expanded > MaxBytes {
			return fmt.Errorf("%s: line %d: %w, with its YAML aliases", name, doc.Line, ErrTooLarge)
		}
		obj, parseErr := doc.Parse()
		if parseErr != nil {
			return fmt.Errorf("%s: %w", name, parseErr)
		}
		if obj == nil {
			continue
		}
		if err := added.add(obj); err != nil {
			return fmt.Errorf("%s: line %d: %w", name, doc.Line, err)
		}
	}
	m.objects = append(m.objects, added.objects...)
	return nil
}

// Add adds typed or unstructured objects, and leaves them unchanged. The scheme tells the kind of those that do not
// say it themselves, and may otherwise be nil.
func (m *Manifests) Add(scheme *runtime.Scheme, objects ...runtime.Object) error {
	var added Manifests
	for i, typed := range objects {
		obj, err := toUnstructured(scheme, typed)
		if err == nil {
			err = added.add(obj)
		}
		if err != nil {
			return fmt.Errorf("object %d (%T): %w", i+1, typed, err)
		}
	}
	m.objects = append(m.objects, added.objects...)
	return nil
}

func toUnstructured(scheme *runtime.Scheme, typed runtime.Object) (*unstructured.Unstructured, error) {
	if typed == nil {
		return nil, errors.New("it is nil")
	}
	// JSON takes any Go value that a caller has put into an unstructured object, and yields a copy.
	obj := &unstructured.Unstructured{}
	encoded, err := json.Marshal(typed)
	if err = errors.Join(err, utiljson.Unmarshal(encoded, &obj.Object)); err != nil {
		return nil, err
	}
	if obj.Object == nil {
		return nil, errors.New("it is nil")
	}
	if obj.GetKind() == "" && scheme != nil {
		kinds, _, err := scheme.ObjectKinds(typed)
		if err != nil {
			return nil, err
		}
		obj.SetGroupVersionKind(kinds[0])
	}
	return obj, nil
}

func (m *Manifests) add(obj *unstructured.Unstructured) error {
	if strings.HasSuffix(obj.GetKind(), "List") && obj.IsList() && (obj.GetName() == "" || obj.GetKind() == "List") {
		return obj.EachListItem(func(item runtime.Object) error {
			unstructuredItem, _ := item.(*unstructured.Unstructured)
			return m.add(unstructuredItem)
		})
	}
	if problem := unusable(obj); problem != "" {
		return errors.New(problem)
	}
	m.objects = append(m.objects, obj)
	return nil
}
