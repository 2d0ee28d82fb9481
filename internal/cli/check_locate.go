package cli

import (
	"cmp"
	"context"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// locate finds the line of the user's files that each finding is about.
func (r *checked) locate(ctx context.Context, env *guard.Env, in *checkInput) {
	sources := make([]managedresources.Source, len(r.Findings))
	if mr, ok := r.obj.(*resourcesv1alpha1.ManagedResource); ok && len(r.Findings) > 0 {
		sources = managedresource.Locate(ctx, env, mr, r.Findings)
	}
	secret := func(name string) files.Object {
		found, _ := in.update.Find(kinds.Secret, client.ObjectKey{Namespace: r.obj.GetNamespace(), Name: name})
		return found
	}
	// If only its Secrets are in the files, the first of them stands for the ManagedResource.
	var fallback files.Position
	for _, key := range secretsOf(r.obj) {
		if fallback.File == "" && r.file.Unstructured == nil {
			fallback = secret(key.Name).At("")
		}
	}
	for i, f := range r.Findings {
		at := secret(sources[i].Secret).AtData(sources[i].Key, sources[i].Line)
		if name, isOfSecret := strings.CutPrefix(f.Object, "Secret/"+r.obj.GetNamespace()+"/"); isOfSecret && f.Rule == serverDryRun {
			at = secret(name).At(f.Field)
		}
		r.positions = append(r.positions, cmp.Or(at, r.at(r.ownField(f)), fallback))
	}
}

// at returns the position of a field of the checked object in the update's files.
func (r *checked) at(field string) files.Position { return cmp.Or(r.removedAt, r.file.At(field)) }

// ownField returns the field of the checked object itself that leads to what a finding is about.
func (r *checked) ownField(f gate.Finding) string {
	isAboutItself := f.Object == r.kind.GVK.Kind+"/"+guard.NameOf(r.obj)
	if r.kind == managedresource.Kind && !isAboutItself && f.Field != "spec.class" {
		return "spec.secretRefs"
	}
	return f.Field
}
