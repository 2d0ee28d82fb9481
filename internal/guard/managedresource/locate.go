package managedresource

import (
	"context"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/managedresources"
)

// Locate reads the payload anew, and returns for each finding the Secret, key and line that it is about. A finding about
// nothing in the payload gets the zero value.
func Locate(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, findings []gate.Finding) []managedresources.Source {
	payload, sources := newPlan(ctx, env, nil, mr).After.Payload, make([]managedresources.Source, len(findings))
	for i, f := range findings {
		sources[i] = sourceOf(payload, f)
		sources[i].Bytes = nil // They would keep the payload in memory.
	}
	return sources
}

func sourceOf(payload *managedresources.Payload, f gate.Finding) (source managedresources.Source) {
	switch f.Rule {
	case secretMissing.ID:
		return source // Its object is a Secret beside the ManagedResource, which may have a namesake in the payload.
	case payloadUndecodable.ID:
		// Several defects may share a key, and only the message tells them apart.
		for _, defect := range payload.Defects {
			if strings.HasPrefix(f.Message, defect.Source.String()+":") {
				return defect.Source
			}
		}
		return source
	}
	for _, obj := range payload.Objects {
		// Of several copies the last counts, unless the message names only an earlier one.
		if key(obj.Ref()) == f.Object && (source.Secret == "" || !strings.Contains(f.Message, "("+source.String()+")")) {
			source = obj.Source
		}
	}
	source.Line = documents.Document{Bytes: source.Bytes, Line: source.Line}.LineOf(f.Field)
	return source
}
