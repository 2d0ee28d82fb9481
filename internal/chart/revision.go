package chart

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// Request asks for a chart as a ManagedResource.
type Request struct {
	Input
	Key     types.NamespacedName
	Options managedresources.Options
	Stored  *Stored
	// CreateNamespace adds .Release.Namespace to the payload, where it stays in later revisions. It does not if the target
	// has it from elsewhere, which NamespaceExists tells.
	CreateNamespace, NamespaceExists bool
	// GivenAPIs are those of Target.APIVersions that the user has named. Like values, others make for an upgrade.
	GivenAPIs []string
}

// Revision is a chart that is ready to be written.
type Revision struct {
	*managedresources.Bundle
	// Notes say where the outcome differs from Helm's.
	Notes []string
}

// Build returns the stored revision if the request changes nothing, and otherwise the next one. Only a new revision
// runs hooks.
func Build(ctx context.Context, request Request) (Revision, error) {
	input := request.inputDigest()
	r, err := newRenderer(request.Input)
	if err != nil {
		return Revision{}, err
	}
	b := builder{request, r}
	if same := b.unchanged(ctx, input); same.Bundle != nil {
		return same, nil
	}

	p, bundle, err := b.build(ctx, b.Stored.nextRevision())
	if err != nil {
		return Revision{}, err
	}
	notes := p.outdatedWebhooks(ctx, b.Target)
	if b.Stored.unread != nil {
		notes = append(notes, fmt.Sprintf("the stored payload cannot be read (%v), so the objects of its hooks are not carried over", b.Stored.unread))
	}
	encoded, err := json.Marshal(b.Stored.records.with(record{Revision: p.revision, Namespace: b.Namespace, Input: input, Payload: payloadDigest(bundle.ManagedResource)}))
	bundle.ManagedResource.Annotations[v1alpha1.AnnotationChart] = string(encoded)
	return newRevision(bundle, append(notes, p.notes...)), err
}

func newRevision(bundle *managedresources.Bundle, notes []string) Revision {
	const most = 10
	if more := len(notes) - most; more > 0 {
		notes = append(notes[:most], fmt.Sprintf("and %d more", more))
	}
	return Revision{bundle, notes}
}

func (r Request) inputDigest() string {
	files := map[string]string{}
	for _, file := range r.Chart.Raw {
		files[file.Name] = digest(file.Data)
	}
	apis := digest(slices.Sorted(slices.Values(r.GivenAPIs)))
	return digest([]string{digest(files), digest(r.Values), r.Namespace, strings.TrimPrefix(r.Target.KubeVersion, "v"), apis})
}

// shipsNamespace is also true for one that exists because of the stored payload, since the resource manager would
// otherwise delete it with all that is in it.
func (r Request) shipsNamespace() bool {
	namespace := newNamespace(r.Namespace)
	stored, isStored := r.Stored.objects[identify(namespace)]
	return stored == digest(namespace.Object) || r.CreateNamespace && (!r.NamespaceExists || isStored || r.Stored.unread != nil)
}

type builder struct {
	Request
	renderer *renderer
}

func (b builder) build(ctx context.Context, revision int) (*payload, *managedresources.Bundle, error) {
	p := &payload{revision: revision, stored: b.Stored, namespace: b.Namespace, createNamespace: b.shipsNamespace()}
	if err := b.renderer.renderInto(ctx, p); err != nil {
		return nil, nil, err
	}
	bundle, err := managedresources.Build(b.Key, p.manifests, b.Options)
	return p, bundle, err
}

// unchanged returns the stored payload if the chart still stands for it, and otherwise no bundle. Errors are left to the
// next revision, which may not have them.
func (b builder) unchanged(ctx context.Context, input string) Revision {
	if b.Stored.mr == nil {
		return Revision{}
	}
	again, bundle, err := b.build(ctx, cmp.Or(b.Stored.current.Revision, b.Stored.records.highest()))
	if err != nil {
		return Revision{}
	}
	if slices.Equal(bundle.ManagedResource.Spec.SecretRefs, b.Stored.mr.Spec.SecretRefs) {
		return newRevision(bundle, again.outdatedWebhooks(ctx, b.Target))
	}
	if b.Stored.current.Input != input || b.Stored.unread != nil {
		return Revision{}
	}
	madeUp := b.madeUp(ctx, again)
	if len(madeUp) == 0 {
		return Revision{}
	}
	manifests, err := b.Stored.manifests()
	if err != nil {
		return Revision{}
	}
	stored, _ := managedresources.Build(b.Key, manifests, b.Options)
	return newRevision(stored, append(again.outdatedWebhooks(ctx, b.Target),
		fmt.Sprintf("the chart renders %s differently each time. All else is the same, so the stored payload stays", text.List(madeUp))))
}

// madeUp names the objects that come out differently each time, as those with keys or passwords do. It returns none if
// the payload also differs from the stored one in another way, which means that the target has changed.
func (b builder) madeUp(ctx context.Context, p *payload) (names []string) {
	other, _, err := b.build(ctx, p.revision)
	if err != nil || len(p.present) != len(b.Stored.objects) {
		return nil
	}
	for id, content := range p.present {
		switch otherContent, hasFixedName := other.present[id]; {
		case content == b.Stored.objects[id]:
		case content == otherContent, hasFixedName && b.Stored.objects[id] == "":
			return nil
		default:
			names = append(names, id.String())
		}
	}
	slices.Sort(names)
	return names
}
