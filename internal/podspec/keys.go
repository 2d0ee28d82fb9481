package podspec

import (
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Keys is what a ConfigMap or Secret offers to pods, without the values.
type Keys struct {
	// Names are sorted.
	Names []string
	// Immutable is set if nobody can add a key.
	Immutable bool
	// FilledIn is set if the object asks a controller to add keys.
	FilledIn bool
}

// fillMarker matches a label or annotation by which an object asks to be filled in, as those of Gardener's token
// requestors, OpenShift's and cert-manager's injectors, and the common tools that copy or generate secrets do.
var fillMarker = regexp.MustCompile(`(?i)token-requestor|inject|replicat|reflect|generat|sealedsecret|external-?secret|cert-manager\.io/|cert\.gardener\.cloud/`)

// KeysOf reads a manifest or a live object. It returns false for any other kind than ConfigMap and Secret.
func KeysOf(obj *unstructured.Unstructured) (keys Keys, ok bool) {
	if kind := obj.GroupVersionKind().GroupKind(); kind != kinds.ConfigMap && kind != kinds.Secret {
		return Keys{}, false
	}
	for _, field := range []string{"data", "binaryData", "stringData"} {
		entries, _ := obj.Object[field].(map[string]any)
		keys.Names = slices.AppendSeq(keys.Names, maps.Keys(entries))
	}
	slices.Sort(keys.Names)
	if keys.Immutable = obj.Object["immutable"] == true; keys.Immutable {
		return keys, true
	}
	markers := slices.Concat(slices.Collect(maps.Keys(obj.GetLabels())), slices.Collect(maps.Keys(obj.GetAnnotations())),
		[]string{obj.GetLabels()["resources.gardener.cloud/purpose"], obj.GetLabels()["security.gardener.cloud/purpose"]})
	keys.FilledIn = obj.Object["type"] == string(corev1.SecretTypeServiceAccountToken) || slices.ContainsFunc(markers, fillMarker.MatchString)
	return keys, true
}

// Lacks reports whether a pod that requires the key would wait for it in vain, as far as the object tells.
func (k Keys) Lacks(key string) bool {
	_, found := slices.BinarySearch(k.Names, key)
	return !found && !k.FilledIn
}

// IsPlaceholder reports whether the object has no content, and could be given some.
func (k Keys) IsPlaceholder() bool { return len(k.Names) == 0 && !k.Immutable }
