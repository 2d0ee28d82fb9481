package live

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

// Anyone in a shoot can put the resource manager's label on objects of any size, so a list of them has bounds.
const mostManaged, mostManagedBytes = 100, 1 << 20

var (
	errListTooLarge = errors.New("the list is too large")
	fromProtobuf    = protobuf.NewSerializer(clientgoscheme.Scheme, clientgoscheme.Scheme)
)

// ListManaged returns the objects of a built-in kind that a resource manager has applied to a namespace, as Go types.
// It reads only one page, so an object that it lacks may still exist.
func (r reader) ListManaged(ctx context.Context, gvk schema.GroupVersionKind, namespace string) ([]runtime.Object, error) {
	request, err := r.target.request(ctx, http.MethodGet, gvk, namespace)
	if request == nil {
		return nil, err
	}
	// The label's value depends on the resource manager's configuration.
	answer, err := request.Param("labelSelector", resourcesv1alpha1.ManagedBy).Param("limit", strconv.Itoa(mostManaged)).
		SetHeader("Accept", runtime.ContentTypeProtobuf).MaxRetries(0).Stream(context.WithValue(ctx, cutAfter{}, int64(mostManagedBytes+1)))
	if err != nil {
		return nil, err
	}
	body, err := readBody(answer, mostManagedBytes+1)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	encoded := body.Bytes()
	if len(encoded) > mostManagedBytes || decodedSize(runtime.ContentTypeProtobuf, encoded) > mostDecodedPage {
		return nil, errListTooLarge
	}
	list, _, err := fromProtobuf.Decode(encoded, nil, nil)
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(list)
	return items[:min(len(items), mostManaged)], err
}

// cutAfter is the key under which a request's context says how many bytes of the answer to read.
type cutAfter struct{}

// cutting obeys cutAfter. It cuts without an error, which the breaker would take for a shoot that does not answer.
type cutting struct{ next http.RoundTripper }

func (c cutting) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(req)
	if limit, ok := req.Context().Value(cutAfter{}).(int64); ok && err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, limit), response.Body}
	}
	return response, err
}
