package managedresource

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/managedresources"
)

// The resource manager's garbage collector deletes a ConfigMap or Secret with the label, unless a workload or pod in
// its namespace has an annotation PREFIXconfigmap-HASH or PREFIXsecret-HASH whose value is its name.
const (
	collectableLabel = "resources.gardener.cloud/garbage-collectable-reference"
	holdPrefix       = "reference.resources.gardener.cloud/"
)

func isCollectable(obj desired.Object) bool {
	kind := obj.Ref().GroupKind()
	return (kind == kinds.ConfigMap || kind == kinds.Secret) && obj.GetLabels()[collectableLabel] == "true"
}

// heldBy returns what a workload, which need not exist, or its pods keep from being collected.
func heldBy(w desired.Object) map[managedresources.Ref]bool {
	if !w.Exists() {
		return nil
	}
	held := map[managedresources.Ref]bool{}
	for _, annotations := range []map[string]string{w.GetAnnotations(), podspec.Annotations(w.Unstructured)} {
		for annotation, name := range annotations {
			rest, holds := strings.CutPrefix(annotation, holdPrefix)
			if kind, hash, _ := strings.Cut(rest, "-"); holds && !strings.Contains(hash, "-") {
				kind := map[string]string{"configmap": kinds.ConfigMap.Kind, "secret": kinds.Secret.Kind}[kind]
				held[managedresources.Ref{GroupVersionKind: corev1.SchemeGroupVersion.WithKind(kind), Namespace: w.GetNamespace(), Name: name}] = true
			}
		}
	}
	return held
}

// isHeld reports whether any workload of the object's namespace holds it.
func isHeld(ctx context.Context, state *desired.State, ref managedresources.Ref) (bool, error) {
	workloads, err := state.Workloads(ctx, ref.Namespace)
	for _, w := range workloads {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if heldBy(w.Object)[ref] {
			return true, nil
		}
	}
	return false, err
}
