package resourcemanager

import (
	"fmt"
	"regexp"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
)

// WrongType follows the name of a TypeError's field in a message.
const WrongType = "has a value of the wrong type or form"

// CheckTypes returns a TypeError that the manifest causes whatever the live object is. It models an update of an empty
// object, because an update ignores most of the manifest's metadata and so fails less often than a creation.
func CheckTypes(spec *resourcesv1alpha1.ManagedResourceSpec, manifest *unstructured.Unstructured) *TypeError {
	bare := &unstructured.Unstructured{}
	bare.SetName(manifest.GetName())
	_, err := Apply{Spec: spec, Manifest: manifest, Live: bare}.Request()
	return err
}

// Refused is an object that ResourcesApplied reports as invalid or impossible to convert.
type Refused struct {
	Kind, Namespace, Name string
	// Problem names the field if the message does, and holds no value.
	Problem string
}

var (
	// applyError splits the message into API group, kind, namespace, name and cause.
	applyError = regexp.MustCompile(`(?s)^error during apply of object "(?:([^"/]+)/)?[^"/]+/([^"/]+)/([^"/]*)/([^"/]+)": (.*)`)
	// invalidField matches the API server's refusal up to the type of its first cause, which precedes the value.
	invalidField = regexp.MustCompile(`^\S+ "[^"]*" is invalid: \[?([\w./\[\]-]+): (Invalid value|Required value|Unsupported value|Duplicate value|Forbidden|Not found|Too long|Too many)`)
	lastingCause = regexp.MustCompile(`^(\S+ in version "[^"]*" cannot be handled as|\S+ "[^"]*" is invalid|unrecognized type|cannot (convert|restore)|quantities must match|error injecting labels)`)
	immutable    = regexp.MustCompile(`immutable|may not change once set|cannot change roleRef|may not be changed in an update|updates to .* are forbidden|pod updates may not`)
)

// SaysImmutable reports whether the API server's text is about a field that cannot be changed.
func SaysImmutable(text string) bool { return immutable.MatchString(text) }

// LacksForGood reports whether the target of a ManagedResource whose apply fails will never serve a built-in kind. If
// only recent releases of Kubernetes lack it, that takes the resource manager's word that this target does.
func LacksForGood(mr *resourcesv1alpha1.ManagedResource, gvk schema.GroupVersionKind) bool {
	if !kinds.IsServed(gvk) {
		return kinds.IsBuiltInGroup(gvk.Group)
	}
	noMatch := &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	return kinds.RemovedIn(gvk) > 0 &&
		strings.Contains(health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied).Message, noMatch.Error())
}

// ParseRefusal reads the message of a failed apply. It returns false for any error that a retry may cure, such as a
// port that is already allocated.
func ParseRefusal(message string) (Refused, bool) {
	match := applyError.FindStringSubmatch(message)
	if match == nil {
		return Refused{}, false
	}
	group, cause := match[1], match[5]
	if !lastingCause.MatchString(cause) || strings.Contains(cause, "already allocated") {
		return Refused{}, false
	}
	refused := Refused{Kind: match[2], Namespace: match[3], Name: match[4], Problem: "a field " + WrongType}
	if kinds.IsClusterScoped(schema.GroupKind{Group: group, Kind: refused.Kind}) {
		refused.Namespace = "" // The message has "default" for those.
	}
	switch field := invalidField.FindStringSubmatch(cause); {
	case field == nil:
	case SaysImmutable(cause) && !strings.Contains(cause, "is invalid: ["):
		refused.Problem = field[1] + " cannot be changed"
	default:
		refused.Problem = fmt.Sprintf("the API server refuses %s (%s)", field[1], strings.ToLower(field[2]))
	}
	return refused, true
}
