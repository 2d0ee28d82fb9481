package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// namespaceWatch lets every replica know each namespace's mode, for a review in which reading it fails. It begins only
// after the manager's caches have synced, so that a lack of rights for it cannot keep the server from starting.
type namespaceWatch struct{ cache.Informers }

func (namespaceWatch) NeedLeaderElection() bool { return false }

func (w namespaceWatch) Start(ctx context.Context) error {
	_, err := w.GetInformer(ctx, &corev1.Namespace{}, cache.BlockUntilSynced(false))
	return err
}
