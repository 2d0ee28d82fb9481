package spelling

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// catalogue holds the kinds that healthgate has a Go type or an assessment for.
type catalogue struct {
	// versions has the best one of each kind, or "" if none is known.
	versions map[schema.GroupKind]string
	kindsOf  map[string][]string
	groups   []string
}

var known = sync.OnceValue(func() catalogue {
	c := catalogue{versions: map[schema.GroupKind]string{}, kindsOf: map[string][]string{}}
	for _, kind := range health.BuiltInKinds() {
		c.versions[kind] = ""
	}
	// A scheme also holds the options of requests, which are no objects.
	typed := slices.DeleteFunc(slices.Collect(maps.Keys(lookup.Scheme.AllKnownTypes())), func(gvk schema.GroupVersionKind) bool {
		return strings.HasSuffix(gvk.Kind, "Options")
	})
	for _, gvk := range append(typed, kinds.CustomResourceDefinition.WithVersion("v1")) {
		if best := c.versions[gvk.GroupKind()]; best == "" || version.CompareKubeAwareVersionStrings(gvk.Version, best) > 0 {
			c.versions[gvk.GroupKind()] = gvk.Version
		}
	}
	for kind := range c.versions {
		c.kindsOf[kind.Group] = append(c.kindsOf[kind.Group], kind.Kind)
	}
	for _, names := range c.kindsOf {
		slices.Sort(names)
	}
	c.groups = slices.Sorted(maps.Keys(c.kindsOf))
	return c
})

// IsKnown reports whether healthgate has a Go type or an assessment for the kind.
func IsKnown(kind schema.GroupKind) bool {
	_, ok := known().versions[kind]
	return ok
}

// KindSlip is a misspelt kind or apiVersion.
type KindSlip struct {
	Written, Meant schema.GroupVersionKind
}

// Field is the one to correct first: kind or apiVersion.
func (s KindSlip) Field() string {
	if s.Written.Kind != s.Meant.Kind {
		return "kind"
	}
	return "apiVersion"
}

func (s KindSlip) String() string {
	kind, apiVersion := text.Shorten(s.Written.Kind), text.Shorten(s.Written.GroupVersion().String())
	switch {
	case s.Written.GroupVersion() != s.Meant.GroupVersion() && s.Field() == "kind":
		return fmt.Sprintf("there is no kind %q in %q; did you mean %q in %q?", kind, apiVersion, s.Meant.Kind, s.Meant.GroupVersion())
	case s.Field() == "apiVersion":
		return fmt.Sprintf("there is no %s in %q; did you mean %q?", kind, apiVersion, s.Meant.GroupVersion())
	case strings.EqualFold(kind, s.Meant.Kind):
		return fmt.Sprintf("the kind %q must be spelled %q", kind, s.Meant.Kind)
	default:
		return fmt.Sprintf("there is no kind %q in %q; did you mean %q?", kind, apiVersion, s.Meant.Kind)
	}
}

var wellFormedVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// Kind finds a slip of a known kind. It finds none in a kind of somebody else's group, whatever its name, nor in a
// version that a newer cluster may serve.
func Kind(gvk schema.GroupVersionKind) (_ KindSlip, found bool) {
	if lookup.Scheme.Recognizes(gvk) || kinds.RemovedIn(gvk) > 0 {
		return KindSlip{}, false
	}
	c := known()
	kind := cmp.Or(c.inOwnGroup(gvk.GroupKind()), c.inSimilarGroup(gvk.GroupKind()), c.inOtherGroup(gvk.GroupKind()))
	meant := kind.WithVersion(gvk.Version)
	if !lookup.Scheme.Recognizes(meant) && (kind.Group != gvk.Group || !wellFormedVersion.MatchString(gvk.Version)) {
		meant.Version = cmp.Or(c.versions[kind], gvk.Version)
	}
	return KindSlip{gvk, meant}, !kind.Empty() && meant != gvk
}

func (c catalogue) inOwnGroup(kind schema.GroupKind) schema.GroupKind {
	find := Likely
	// No CRD can add a kind to a group without a dot, and Kubernetes seldom does.
	if !strings.Contains(kind.Group, ".") && c.inOtherGroup(kind).Empty() {
		find = Closest
	}
	if name := find(kind.Kind, c.kindsOf[kind.Group]); name != "" {
		return schema.GroupKind{Group: kind.Group, Kind: name}
	}
	return schema.GroupKind{}
}

func (c catalogue) inSimilarGroup(kind schema.GroupKind) schema.GroupKind {
	// An experimental API has the name of its stable group with this mark, so the two are no slips of each other.
	const experimental = ".x-k8s."
	group := Likely(kind.Group, c.groups)
	if group == "" || strings.Contains(group, experimental) != strings.Contains(kind.Group, experimental) {
		return schema.GroupKind{}
	}
	return c.inOwnGroup(schema.GroupKind{Group: group, Kind: kind.Kind})
}

// inOtherGroup finds a kind that was put into one of Kubernetes' groups, or a guarded kind in a wrong one of Gardener's.
func (c catalogue) inOtherGroup(kind schema.GroupKind) (home schema.GroupKind) {
	for _, guarded := range []schema.GroupVersionKind{kinds.ManagedResource, kinds.Shoot} {
		if strings.EqualFold(kind.Kind, guarded.Kind) && strings.HasSuffix("."+kind.Group, ".gardener.cloud") {
			return guarded.GroupKind()
		}
	}
	if !kinds.IsBuiltInGroup(kind.Group) {
		return home
	}
	for _, group := range c.groups {
		i := slices.IndexFunc(c.kindsOf[group], func(name string) bool { return strings.EqualFold(name, kind.Kind) })
		// The kinds of the group "extensions" have all moved.
		if i >= 0 && group != "extensions" && (home.Empty() || kinds.IsBuiltInGroup(group) && !kinds.IsBuiltInGroup(home.Group)) {
			home = schema.GroupKind{Group: group, Kind: c.kindsOf[group][i]}
		}
	}
	return home
}
