// Package shoot holds all that is particular to guarding Shoots.
package shoot

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/roles"
)

// Kind is how the rest of healthgate sees Shoots.
var Kind = &guard.Kind{
	Observed: guard.Observed{
		GVK: kinds.Shoot, Role: roles.Garden, Controller: "shoots",
		New:     func() client.Object { return &gardencorev1beta1.Shoot{} },
		NewList: func() client.ObjectList { return &gardencorev1beta1.ShootList{} },
		Refresh: refresh, RemoveOwn: removeOwn, Strip: strip, Indexes: indexes, Watches: seedWatches, OnSeed: onSeed,
	},
	Resource: "shoots",
	Rules:    gate.Describe(rules), Read: read,

	MatchObjects: func(types.NamespacedName) []match.Condition { return []match.Condition{match.NotBeingDeleted} },
	MatchRollout: matchRollout, MatchStatus: matchStatus, InjectStatus: injectStatus,

	Member: member, Observe: observe, HasRelease: func(id v1alpha1.ReleaseID) bool { return id.Provider != "" },
	Summarize: summarize, Explain: explain, Causes: causes, Written: written,
}

func fromObject(obj client.Object) *gardencorev1beta1.Shoot {
	shoot, _ := obj.(*gardencorev1beta1.Shoot) // It is nil for the stored object of a creation.
	return shoot
}
