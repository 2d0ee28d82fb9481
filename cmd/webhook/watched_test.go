package main

import (
	"errors"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/live"
)

func TestTheCacheIsNotAskedForAKindWhoseWatchHasNotBegun(t *testing.T) {
	// Any call of this cache would panic.
	w := newWatched(nil, &live.Target{}, nil)
	if err := w.Get(t.Context(), client.ObjectKey{Name: "a"}, &extensionsv1alpha1.Cluster{}); !errors.Is(err, errNotWatched) {
		t.Errorf("got %v", err)
	}
}
