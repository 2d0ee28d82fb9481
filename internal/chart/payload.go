package chart

import (
	"cmp"
	"fmt"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// payload gathers the objects of one revision.
type payload struct {
	revision int
	stored   *Stored
	// namespace is for the objects that name none. If it is empty, they stay as they are.
	namespace string
	// createNamespace adds that namespace, unless the chart has it.
	createNamespace bool
	// alsoUpgrades adds the hooks of an upgrade to those of an install.
	alsoUpgrades bool

	manifests managedresources.Manifests
	// present holds the digest of each object.
	present map[identity]string
	// frozen holds the webhooksDigest of each webhook configuration that is left to a hook.
	frozen map[identity]string
	// inDefault are the objects that place has left in "default".
	inDefault []string
	// notes say where the outcome differs from Helm's.
	notes []string
}

// identity is what the resource manager tells objects apart by.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identify(obj *unstructured.Unstructured) identity {
	id := identity{kind: kindOf(obj), name: obj.GetName()}
	if !kinds.IsClusterScoped(id.kind) {
		id.namespace = cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	}
	return id
}

func (id identity) String() string {
	return fmt.Sprintf("%s %q", text.Word(id.kind.Kind), text.Shorten(id.name))
}

func (p *payload) isInstall() bool { return p.revision == firstRevision }

// fill takes the rendered files. asInstall has the templates as an install would render them, and may be nil.
func (p *payload) fill(crds, templates, asInstall files) error {
	p.present, p.frozen = map[identity]string{}, map[identity]string{}
	for file, obj := range crds.objects() {
		p.place(obj)
		if err := p.add(file, obj); err != nil {
			return err
		}
	}
	named := namedByHooks(templates)
	// Hooks come last, since one gives way to another object of its name.
	for _, hooks := range []bool{false, true} {
		for file, obj := range templates.objects() {
			if hookOf(obj).exists() != hooks || !p.takes(obj) || !p.adapt(obj, named) {
				continue
			}
			if err := p.add(file, obj); err != nil {
				return err
			}
		}
	}
	if len(p.inDefault) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("objects that name no namespace go to %q, where the stored payload has such objects: %s",
			metav1.NamespaceDefault, text.List(p.inDefault)))
	}
	if namespace := newNamespace(p.namespace); p.createNamespace && !p.has(namespace) {
		if err := p.add("the namespace", namespace); err != nil {
			return err
		}
	}
	return p.carryOver(crds, templates, asInstall)
}

// adapt makes a rendered object fit for the resource manager, and reports whether it is still wanted.
func (p *payload) adapt(obj *unstructured.Unstructured, namedByHooks sets.Set[string]) bool {
	p.place(obj)
	switch isHook := hookOf(obj).exists(); {
	case isHook && podspec.RunsOnce(kindOf(obj)):
		runOnce(obj, p.revision)
	case isHook && p.has(obj):
		p.note(obj, "is rendered twice, so a copy that is a hook is left out")
		return false
	case DeletesItself(obj):
		runOnChange(obj)
		p.note(obj, "loses its ttlSecondsAfterFinished, and runs again only when its pod template changes")
	case namedByHooks.Has(obj.GetName()) && awaitsCA(obj):
		p.frozen[identify(obj)] = leaveToHook(obj)
	}
	return true
}

func (p *payload) has(obj *unstructured.Unstructured) bool { return p.present[identify(obj)] != "" }

func (p *payload) add(file string, obj *unstructured.Unstructured) error {
	translatePolicies(obj)
	p.present[identify(obj)] = digest(obj.Object)
	if err := p.manifests.Add(nil, obj); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func (p *payload) note(obj *unstructured.Unstructured, format string, args ...any) {
	p.notes = append(p.notes, identify(obj).String()+" "+fmt.Sprintf(format, args...))
}

// takes leaves out the hooks of other events, or a Job that cleans up on deletion would run as soon as it is applied.
func (p *payload) takes(obj *unstructured.Unstructured) bool {
	h, events, runs := hookOf(obj), upgradeEvents, podspec.RunsOnce(kindOf(obj))
	if p.isInstall() {
		events = installEvents
	}
	switch before := events[0]; {
	case !h.isKnown():
		p.note(obj, "is left out, as by Helm, which does not know the hook %s", text.Word(strings.Join(h.events, ",")))
	case runs && h.runsOn(before):
		p.note(obj, "is a %s hook, but the other objects are applied without waiting for it", before)
	case runs && h.runsOn(deleteEvents...):
		p.note(obj, "will not run on a deletion, since the resource manager has no hooks")
	}
	return !h.exists() || h.runsOn(events...) || p.alsoUpgrades && h.deploys()
}

// place puts an object without a namespace into the chart's, as helm install does. It moves nothing that is in
// "default" already, since the resource manager would delete it there.
func (p *payload) place(obj *unstructured.Unstructured) {
	if namespace := p.namespaceOf(obj); namespace != "" {
		obj.SetNamespace(namespace)
	} else if id := identify(obj); id.namespace != "" && p.namespace != "" && id.namespace != p.namespace && kinds.IsBuiltIn(id.kind) {
		p.inDefault = append(p.inDefault, id.String())
	}
}

func (p *payload) namespaceOf(obj *unstructured.Unstructured) string {
	if obj.GetNamespace() != "" || kinds.IsClusterScoped(kindOf(obj)) || p.stored.usesDefault || p.stored.unplaced.Has(identify(obj)) {
		return obj.GetNamespace()
	}
	return p.namespace
}

// carryOver adds the lasting hooks of earlier revisions, if the chart still renders them for any event. The others leave
// the payload, or one that cannot be applied would block every later revision.
func (p *payload) carryOver(renderings ...files) error {
	if !p.stored.hasLastingHooks {
		return nil
	}
	apiVersions := map[identity]string{}
	for _, rendered := range renderings {
		for _, obj := range rendered.objects() {
			obj.SetNamespace(p.namespaceOf(obj))
			apiVersions[identify(obj)] = obj.GetAPIVersion()
		}
	}
	for file, obj := range p.stored.files.objects() {
		switch {
		case !outlastsItsRevision(obj) || p.has(obj):
		case apiVersions[identify(obj)] == obj.GetAPIVersion():
			if err := p.add(file, obj); err != nil {
				return err
			}
		case resourcemanager.Keeps(obj):
			p.note(obj, "is a hook that the chart no longer renders. It leaves the payload, and stays in the cluster")
		default:
			p.note(obj, "is a hook that the chart no longer renders. It was shipped without %s, so it is deleted", resourcesv1alpha1.KeepObject)
		}
	}
	return nil
}

// newNamespace returns a Namespace that the resource manager never deletes, since others may put objects into it.
func newNamespace(name string) *unstructured.Unstructured {
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(kinds.Namespace.WithVersion("v1"))
	namespace.SetName(name)
	namespace.SetAnnotations(map[string]string{resourcesv1alpha1.KeepObject: "true"})
	return namespace
}
