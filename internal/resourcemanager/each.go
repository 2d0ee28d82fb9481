package resourcemanager

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Each visits the ManagedResources of a namespace, and holds one page of them at a time. A cluster that does not serve
// the kind has none.
func Each(ctx context.Context, reader client.Reader, namespace string, visit func(*resourcesv1alpha1.ManagedResource)) error {
	const pageSize = 100
	for next, more := "", true; more; more = next != "" {
		var page resourcesv1alpha1.ManagedResourceList
		if err := reader.List(ctx, &page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); meta.IsNoMatchError(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("listing the ManagedResources in %q: %w", namespace, err)
		}
		for _, mr := range page.Items {
			visit(&mr)
		}
		next = page.Continue
	}
	return nil
}
