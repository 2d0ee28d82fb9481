package managedresources

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/kinds"
)

// Manifests gathers the objects of a new payload. The zero value is empty. A call that fails adds nothing.
type Manifests struct {
	// docs hold the objects as YAML, which can be a fiftieth of their size in memory.
	docs []document
}

// maxObjectMemory bounds writing an object as YAML, which takes up to ten times as much. The largest of Gardener's
// CRDs, at 3 MB of YAML, takes a quarter of this.
const maxObjectMemory = 24 << 20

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
		if doc.Tokens() > documents.MaxTokens {
			return fmt.Errorf("%s: line %d: %w: %w", name, doc.Line, ErrTooLarge, documents.ErrTooManyTokens)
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
	m.docs = append(m.docs, added.docs...)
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
	m.docs = append(m.docs, added.docs...)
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
	kind, name := obj.GroupVersionKind().GroupKind(), obj.GetName()
	if !kinds.IsClusterScoped(kind) {
		name = cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault) + "/" + name
	}
	name = fmt.Sprintf("%s %q", kind, name)
	if documents.SizeOf(obj.Object).Bytes > maxObjectMemory {
		return fmt.Errorf("%w: %s takes more than %d MiB of memory", ErrTooLarge, name, maxObjectMemory>>20)
	}
	text, err := yaml.Marshal(obj.Object)
	if err != nil {
		return err
	}
	m.docs = append(m.docs, document{name, "---\n" + string(text)})
	return nil
}
