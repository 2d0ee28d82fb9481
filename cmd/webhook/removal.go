package main

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/uninstall"
)

// cleanUpIfRemoved takes the place of Helm's uninstall hook, which Gardener drops. It must run after the manager has
// stopped. The kubelet bounds its time, and the chart keeps the account's rights for as long.
func cleanUpIfRemoved(ctx context.Context, o *options, guarded client.Client) error {
	removed, err := isBeingRemoved(ctx, o.registration.Own)
	if err != nil {
		return fmt.Errorf("not cleaning up, since the ManagedResource %q cannot be read: %w", o.registration.Own, err)
	}
	if !removed {
		return nil
	}
	ctrl.Log.Info("Cleaning up, because the ManagedResource is being deleted", "managedResource", o.registration.Own)
	changes := 0
	if err := uninstall.Clean(ctx, guarded, o.registration.Roles, func(uninstall.Change) { changes++ }); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	ctrl.Log.Info("Cleaned up", "changes", changes)
	return nil
}

// isBeingRemoved asks the cluster that the pod runs in, which for a virtual garden is not the one of --kubeconfig. The
// resource manager keeps a ManagedResource until its pods have ended, so a missing one is no proof of a removal.
func isBeingRemoved(ctx context.Context, own client.ObjectKey) (bool, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return false, err
	}
	host, err := client.New(config, client.Options{Scheme: lookup.Scheme})
	if err != nil {
		return false, err
	}
	var mr resourcesv1alpha1.ManagedResource
	if err := host.Get(ctx, own, &mr); err != nil {
		return false, err
	}
	keepsObjects := mr.Spec.KeepObjects != nil && *mr.Spec.KeepObjects
	return mr.DeletionTimestamp != nil && !keepsObjects, nil
}
