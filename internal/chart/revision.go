package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/managedresources"
)

// Request asks for a chart as a ManagedResource.
type Request struct {
	Input
	Key     types.NamespacedName
	Options managedresources.Options
	Stored  *Stored
	// CreateNamespace adds .Release.Namespace to the payload. It then stays there in later revisions.
	CreateNamespace bool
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
	request.CreateNamespace = request.CreateNamespace || request.Stored.namespaces[request.Namespace]
	input := request.inputDigest()
	r, err := newRenderer(request.Input)
	if err != nil {
		return Revision{}, err
	}
	b := builder{request, r}
	if same := b.unchanged(ctx, input); same != nil {
		return Revision{Bundle: same}, nil
	}

	number := b.Stored.nextRevision()
	next, err := b.build(ctx, number)
	if err != nil {
		return Revision{}, err
	}
	if b.Stored.unread != nil {
		next.Notes = append(next.Notes, fmt.Sprintf("the stored payload cannot be read (%v), so what its hooks have left is deleted", b.Stored.unread))
	}
	encoded, err := json.Marshal(record{Revision: number, Namespace: request.Namespace, Input: input, Payload: payloadDigest(next.Bundle)})
	next.ManagedResource.Annotations[v1alpha1.AnnotationChart] = string(encoded)
	return next, err
}

func (r Request) inputDigest() string {
	files := map[string]string{}
	for _, file := range r.Chart.Raw {
		files[file.Name] = digest(file.Data)
	}
	return digest([]string{digest(files), digest(r.Values), r.Namespace, strings.TrimPrefix(r.Target.KubeVersion, "v")})
}

func payloadDigest(bundle *managedresources.Bundle) string {
	return digest(bundle.ManagedResource.Spec.SecretRefs)
}

type builder struct {
	Request
	renderer *renderer
}

func (b builder) build(ctx context.Context, revision int) (Revision, error) {
	p := &payload{revision: revision, stored: b.Stored, namespace: b.Namespace, createNamespace: b.CreateNamespace}
	if err := b.renderer.renderInto(ctx, p); err != nil {
		return Revision{}, err
	}
	bundle, err := managedresources.Build(b.Key, p.manifests, b.Options)
	const mostNotes = 10
	if more := len(p.notes) - mostNotes; more > 0 {
		p.notes = append(p.notes[:mostNotes], fmt.Sprintf("and %d more", more))
	}
	return Revision{bundle, p.notes}, err
}

// unchanged returns the stored payload if the chart still stands for it, and otherwise nil. Errors are left to the next
// revision, which may not have them.
func (b builder) unchanged(ctx context.Context, input string) *managedresources.Bundle {
	if b.Stored.mr == nil {
		return nil
	}
	refs, last := b.Stored.mr.Spec.SecretRefs, b.Stored.record
	again, err := b.build(ctx, last.Revision)
	if err != nil {
		return nil
	}
	if slices.Equal(again.ManagedResource.Spec.SecretRefs, refs) {
		return again.Bundle
	}
	_, hasNamespace := b.Stored.namespaces[b.Namespace]
	if last.Input != input || last.Payload != digest(refs) || b.Stored.unread != nil || b.CreateNamespace && !hasNamespace {
		return nil
	}
	// The same input gives another payload. Either the target has changed, or the chart makes up keys or passwords.
	if third, err := b.build(ctx, last.Revision); err != nil || payloadDigest(third.Bundle) == payloadDigest(again.Bundle) {
		return nil
	}
	manifests, err := b.Stored.manifests()
	if err != nil {
		return nil
	}
	stored, _ := managedresources.Build(b.Key, manifests, b.Options)
	return stored
}
