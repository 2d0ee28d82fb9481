package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Reader returns the target as a reader of unstructured objects, for checks.
func (t *Target) Reader() client.Reader { return reader{t} }

type reader struct{ target *Target }

// read returns the JSON that the API server answers to a GET.
func (r reader) read(ctx context.Context, gvk schema.GroupVersionKind, namespace string, narrow func(*rest.Request) *rest.Request) ([]byte, error) {
	request, err := r.target.request(ctx, http.MethodGet, gvk, namespace)
	if err != nil {
		return nil, steady(err)
	}
	if request == nil {
		return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	}
	result := narrow(request).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, steady(err)
	}
	return result.Raw()
}

// Get drops metadata.managedFields, which can be half of an object's size, and which an update need not send.
func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	obj, ok := into.(*unstructured.Unstructured)
	if !ok {
		return fmt.Errorf("cannot read into %T", into)
	}
	encoded, err := r.read(ctx, obj.GroupVersionKind(), key.Namespace, func(request *rest.Request) *rest.Request { return request.Name(key.Name) })
	if err != nil {
		return err
	}
	obj.Object = nil
	err = utiljson.Unmarshal(encoded, &obj.Object)
	obj.SetManagedFields(nil)
	return err
}

func (r reader) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	list, ok := into.(*unstructured.UnstructuredList)
	if !ok {
		return fmt.Errorf("cannot read into %T", into)
	}
	gvk, options := list.GroupVersionKind(), (&client.ListOptions{}).ApplyOptions(opts)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	encoded, err := r.read(ctx, gvk, options.Namespace, func(request *rest.Request) *rest.Request {
		return request.SpecificallyVersionedParams(options.AsListOptions(), metav1.ParameterCodec, metav1.SchemeGroupVersion)
	})
	if err == nil && gvk.GroupKind() == kinds.Pod {
		encoded, err = trimPods(encoded)
	}
	if err != nil {
		return err
	}
	return list.UnmarshalJSON(encoded)
}

// steady drops the request's URL from the error of a shoot that is silent. Which request fails first depends on what is
// cached, so the URL would change a condition's message while nothing else has changed.
func steady(err error) error {
	if errors.Is(err, errNoAnswer) {
		return errNoAnswer
	}
	return err
}
