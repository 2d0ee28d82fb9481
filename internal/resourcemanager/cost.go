package resourcemanager

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/documents"
)

// Cost estimates from above the bytes of memory that a request takes besides its manifest.
type Cost struct {
	// Making is held until Request returns, and Kept for as long as its result is.
	Making, Kept int64
}

// heavy is the cost of making a request above which requests are made one at a time.
const heavy = 2 << 20

var makingHeavyRequest sync.Mutex

// TakeTurn must come before work on an object that takes as much memory as making its request. The caller ends its turn
// with the function that is returned.
func TakeTurn(obj *unstructured.Unstructured) (done func()) {
	if CostOf(obj).Making <= heavy {
		return func() {}
	}
	makingHeavyRequest.Lock()
	return makingHeavyRequest.Unlock
}

// CostOf returns the cost of the request for a manifest.
func CostOf(manifest *unstructured.Unstructured) Cost {
	// An empty map can become a container or a schema, which are among the largest structs.
	const largestStruct = 640
	size := documents.SizeOf(manifest.Object)
	typed := size.Bytes + size.Parts*largestStruct
	if _, converted := keepers[manifest.GroupVersionKind()]; converted {
		return Cost{Making: 3 * typed, Kept: typed}
	}
	// All other requests share the manifest's content, but for what gets labels.
	labelled := documents.SizeOf(manifest.Object["metadata"]).Bytes
	if spec, ok := manifest.Object["spec"].(map[string]any); ok {
		claims := documents.SizeOf(spec["volumeClaimTemplates"])
		labelled += documents.SizeOf(spec["template"]).Bytes + claims.Bytes + claims.Parts*largestStruct
	}
	return Cost{Making: 3 * typed, Kept: labelled + 2*largestStruct}
}

// AtOnce returns the most that is held while that many goroutines make requests, none of which costs more than this.
func (c Cost) AtOnce(goroutines int) int64 {
	return c.Making + int64(goroutines-1)*min(c.Making, heavy)
}
