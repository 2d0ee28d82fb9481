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
	present   sets.Set[identity]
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

func (p *payload) isInstall() bool { return p.revision == firstRevision }

func (p *payload) fill(crds, templates files) error {
	p.present = sets.New[identity]()
	for file, obj := range crds.objects() {
		p.place(obj)
		if err := p.add(file, obj); err != nil {
			return err
		}
	}
	named := namedByHooks(templates)
	for file, obj := range templates.objects() {
		if !p.takes(obj) {
			continue
		}
		p.place(obj)
		if hookOf(obj).exists() && podspec.RunsOnce(kindOf(obj)) || DeletesItself(obj) {
			runOnce(obj, p.revision)
		} else {
			translatePolicies(obj)
		}
		if named.Has(obj.GetName()) && awaitsCA(obj) {
			p.leaveToHook(obj)
		}
		if err := p.add(file, obj); err != nil {
			return err
		}
	}
	return p.addLeftovers()
}

func (p *payload) add(file string, obj *unstructured.Unstructured) error {
	p.present.Insert(identify(obj))
	if err := p.manifests.Add(nil, obj); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func (p *payload) note(obj *unstructured.Unstructured, format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf("%s %q ", text.Word(obj.GetKind()), text.Shorten(obj.GetName()))+fmt.Sprintf(format, args...))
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
	switch kind := kindOf(obj); {
	case p.namespace == "", obj.GetNamespace() != "", kinds.IsClusterScoped(kind):
	case !p.stored.usesDefault && !p.stored.unplaced.Has(identify(obj)):
		obj.SetNamespace(p.namespace)
	case kinds.IsBuiltIn(kind) && p.namespace != metav1.NamespaceDefault:
		p.note(obj, "names no namespace and goes to %q, where the stored payload has such objects", metav1.NamespaceDefault)
	}
}

// leaveToHook has a webhook configuration created and never updated. A hook fills in its CA bundle once, and the
// resource manager's next sync would erase that for good.
func (p *payload) leaveToHook(configuration *unstructured.Unstructured) {
	annotate(configuration, resourcesv1alpha1.Ignore, "true")
	if before, found := p.stored.webhooks[identify(configuration)]; found && before != webhooksDigest(configuration) {
		p.note(configuration, "has changed, but is not updated, which would erase the CA bundle that a hook has filled in. "+
			"Delete it, and once it is back, delete that hook's Job so that it runs again")
	}
}

// addLeftovers adds what Helm would have in the cluster besides the rendered objects.
func (p *payload) addLeftovers() error {
	if p.createNamespace {
		if namespace := newNamespace(p.namespace); !p.present.Has(identify(namespace)) {
			if err := p.add("the namespace", namespace); err != nil {
				return err
			}
		}
	}
	if !p.stored.hasLastingHooks {
		return nil
	}
	for file, obj := range p.stored.files.objects() {
		if outlastsItsRevision(obj) && !p.present.Has(identify(obj)) {
			if err := p.add(file, obj); err != nil {
				return err
			}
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
