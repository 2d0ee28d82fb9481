// Package managedresource holds all that is particular to guarding ManagedResources.
package managedresource

import (
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/status"
)

// Kind is how the rest of healthgate sees ManagedResources.
var Kind = &guard.Kind{
	Observed: guard.Observed{
		GVK: kinds.ManagedResource, Role: roles.Seed, Controller: "managedresources",
		New:     func() client.Object { return &resourcesv1alpha1.ManagedResource{} },
		NewList: func() client.ObjectList { return &resourcesv1alpha1.ManagedResourceList{} },
		Refresh: refresh, RemoveOwn: status.RemoveOwn,
		Strip: strip, Indexes: indexes, Watches: workloadWatches(), TakesChecks: true,
	},
	Resource: "managedresources",
	Rules:    gate.Describe(rules), JudgesCreation: true, Read: read, Revise: revise,

	MatchObjects: matchObjects, MatchRollout: matchRollout, MatchStatus: matchStatus, InjectStatus: injectStatus,
	// These hold the seed's system components. Shoot operations wait for them, and healthgate may need them to recover.
	FailsOpenIn: []string{v1beta1constants.GardenNamespace, v1beta1constants.IstioSystemNamespace},

	Member: member, Observe: observe, HasRelease: func(id v1alpha1.ReleaseID) bool { return id.Provider == "" },
	Summarize: summarize, Explain: explain, Causes: causes, Written: written,
}

func fromObject(obj client.Object) *resourcesv1alpha1.ManagedResource {
	mr, _ := obj.(*resourcesv1alpha1.ManagedResource) // It is nil for the stored object of a creation.
	return mr
}
