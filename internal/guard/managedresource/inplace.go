package managedresource

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// forEditInPlace returns the rules with the two doubts that only an edit of a Secret raises. No stamp records such an
// edit, so the next one may be its revert. And a payload's Secrets are written one by one, so a writer who stops at a
// denial would never get to the one that makes the payload whole.
func forEditInPlace(rules []rule) []rule {
	doubting := slices.Clone(rules)
	for i, r := range rules {
		doubting[i].Check = func(ctx context.Context, u *update) []gate.Finding {
			findings := r.Check(ctx, u)
			if !slices.ContainsFunc(findings, func(f gate.Finding) bool { return !f.Unproven }) {
				return findings
			}
			mayRevert := r.Class.Holds() && mayRevertAnEdit(ctx, u)
			for j := range findings {
				if mayRevert {
					findings[j].Downgrade("edits in place are not on record, so this may be a rollback")
				}
				if r.Class == gate.Health && editsStaticManifests(u) {
					findings[j].Downgrade("gardenlet may add another Secret of static manifests next")
				}
				if secret := curingSecret(ctx, u, r, findings[j]); secret != "" {
					findings[j].Downgrade(fmt.Sprintf("Secret %q of the same payload may be written next", text.Shorten(secret)))
				}
			}
			return findings
		}
	}
	return doubting
}

// mayRevertAnEdit is false if the cluster shows that what the update changes has stayed as it is for a day, or since the
// ManagedResource was created. If there is a fault, that is the day before it began.
func mayRevertAnEdit(ctx context.Context, u *update) bool {
	until := status.Earliest(u.Now, u.UnhealthySince(ctx))
	applied := health.FindCondition(u.Old.Status.Conditions, resourcesv1alpha1.ResourcesApplied).LastTransitionTime
	atRest := resourcemanager.IsApplied(u.Old) && !applied.IsZero() && until.Sub(applied.Time) > rollout.Remembered

	mayRevert := make([]bool, len(u.Changes))
	parallel.Each(u.Changes, func(i int, change managedresources.Change) {
		if change.Old == nil || change.New == nil || !workload.RunsPods(change.Ref().GroupKind()) {
			mayRevert[i] = !atRest
			return
		}
		live, _ := u.Live(ctx, change.Old.Ref()) // One that cannot be read is nil, and so rules out nothing.
		// The resource manager may have yet to apply the edit that this one takes back.
		images := workload.Images(change.New.Unstructured)
		stillRuns := live != nil && slices.Equal(images, workload.Images(live)) && !slices.Equal(images, workload.Images(change.Old.Unstructured))
		mayRevert[i] = stillRuns || !atRest && mayHaveRolledLately(u.Old, live, until)
	})
	return slices.Contains(mayRevert, true)
}

// editsStaticManifests reports whether gardenlet is copying a seed's static manifests. It writes all their Secrets before
// it references a new one.
func editsStaticManifests(u *update) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(u.StoredSecrets)), func(secret *corev1.Secret) bool {
		return secret != nil && secret.Labels[v1beta1constants.GardenerPurpose] == v1beta1constants.GardenPurposeShootStaticManifest
	})
}

// curingSecret names a Secret of the payload that the update leaves as it is, and whose edit could end the finding.
func curingSecret(ctx context.Context, u *update, r rule, f gate.Finding) string {
	if f.Unproven || startsRollout(u.Old, u.New) {
		return "" // An update of the spec comes last.
	}
	isUnwritten := func(secret string) bool {
		_, written := u.StoredSecrets[secret]
		return !written
	}
	if r.Class == gate.Health {
		for _, ref := range u.New.Spec.SecretRefs {
			if isUnwritten(ref.Name) {
				return ref.Name
			}
		}
		return ""
	}
	at := slices.IndexFunc(u.After.Objects, func(obj *managedresources.Object) bool { return key(obj.Ref()) == f.Object })
	if at < 0 {
		return ""
	}
	bearsOnFinding := bearingOn(ctx, u, r, u.After.Objects[at])
	for _, other := range u.After.Objects {
		if isUnwritten(other.Source.Secret) && bearsOnFinding(other) {
			return other.Source.Secret
		}
	}
	return ""
}

// bearingOn returns a test for the objects of the payload on which a rule's finding about obj depends.
func bearingOn(ctx context.Context, u *update, r rule, obj *managedresources.Object) func(*managedresources.Object) bool {
	switch r.ID {
	case objectInvalid.ID:
		claimsTaken := slices.ContainsFunc(u.DryRuns(ctx), func(d plan.DryRun) bool {
			return d.Object == obj && slices.ContainsFunc(d.Refusals, func(refusal plan.Refusal) bool { return refusal.Taken })
		})
		return func(other *managedresources.Object) bool {
			definition, defines := kinds.DefinitionIn(other.Unstructured)
			return defines && definition.GroupKind() == obj.Ref().GroupKind() || claimsTaken && other.Ref().GroupKind() == kinds.Service
		}
	case referenceBroken.ID:
		// The finding is about the object that lacks a key. Either it or its user may change.
		return func(other *managedresources.Object) bool {
			return other == obj || workload.RunsPods(other.Ref().GroupKind()) &&
				slices.ContainsFunc(workload.References(other.Unstructured), func(ref managedresources.Ref) bool { return key(ref) == key(obj.Ref()) })
		}
	default:
		return func(*managedresources.Object) bool { return false }
	}
}
