// Package registry lists the kinds that healthgate guards and observes.
package registry

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/extension"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/guard/shoot"
)

// Guarded are the kinds whose updates are judged.
var Guarded = []*guard.Kind{managedresource.Kind, shoot.Kind}

// Observed returns the kinds that get conditions: the guarded ones, and Gardener's extension resources.
func Observed() []*guard.Observed {
	var observed []*guard.Observed
	for _, kind := range Guarded {
		observed = append(observed, &kind.Observed)
	}
	return append(observed, extension.Kinds...)
}

// Find returns a guarded kind, or nil.
func Find(gk schema.GroupKind) *guard.Kind {
	if i := slices.IndexFunc(Guarded, func(kind *guard.Kind) bool { return kind.GVK.GroupKind() == gk }); i >= 0 {
		return Guarded[i]
	}
	return nil
}

// RuleIDs lists the ID of every rule once.
func RuleIDs() []v1alpha1.RuleID {
	var ids []v1alpha1.RuleID
	for _, kind := range Guarded {
		for _, rule := range kind.Rules {
			if !slices.Contains(ids, rule.ID) {
				ids = append(ids, rule.ID)
			}
		}
	}
	return ids
}
