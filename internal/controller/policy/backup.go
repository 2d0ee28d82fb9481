package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
)

// The chart brings the ConfigMap, so that the backup ends with the installation.
const backupName, backupKey = "healthgate-policy", "policy.json"

// backup keeps a copy of the policy in a ConfigMap, for a replica that starts while the policy is deleted.
type backup struct {
	*controller.Server
	namespace string
}

func addBackup(mgr manager.Manager, server *controller.Server, namespace string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	b := backup{server, namespace}
	if err := b.load(ctx); err != nil {
		return fmt.Errorf("reading the backup of the policy: %w", err)
	}
	return builder.ControllerManagedBy(mgr).Named("policy-backup").WithOptions(controller.Options(1)).For(&v1alpha1.HealthGatePolicy{}).Complete(b)
}

func (b backup) key() client.ObjectKey {
	return client.ObjectKey{Namespace: b.namespace, Name: backupName}
}

// load makes the copy the last known policy, so it must run before the cache starts.
func (b backup) load(ctx context.Context) error {
	saved, err := readBackup(ctx, b.Direct, b.namespace)
	if saved != nil {
		b.Policies.Remember(saved)
	}
	return err
}

// readBackup returns nil for a backup that is missing or broken, which must not keep the server from starting.
func readBackup(ctx context.Context, reader client.Reader, namespace string) (*v1alpha1.HealthGatePolicy, error) {
	key := client.ObjectKey{Namespace: namespace, Name: backupName}
	var configMap corev1.ConfigMap
	if err := reader.Get(ctx, key, &configMap); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	encoded, found := configMap.Data[backupKey]
	if !found {
		return nil, nil
	}
	var saved v1alpha1.HealthGatePolicy
	if err := json.Unmarshal([]byte(encoded), &saved); err != nil {
		log.FromContext(ctx).Error(err, "Ignoring the backup of the policy", "configMap", key)
		return nil, nil
	}
	return &saved, nil
}

func (b backup) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	last, _, err := b.Policies.Last(ctx)
	if last == nil {
		return reconcile.Result{}, err
	}
	if err := b.save(ctx, last); err != nil {
		log.FromContext(ctx).Error(err, "Could not back up the policy", "configMap", b.key())
		b.Recorder.Eventf(last, nil, corev1.EventTypeWarning, "PolicyNotBackedUp", "BackUp", "A deletion of the policy may not survive a restart: %v", err)
	}
	// The ConfigMap is not watched.
	return reconcile.Result{RequeueAfter: time.Minute}, nil
}

func (b backup) save(ctx context.Context, last *v1alpha1.HealthGatePolicy) error {
	encoded, err := json.Marshal(withSpecInForce(last))
	if err != nil {
		return err
	}
	var stored corev1.ConfigMap
	if err := b.Direct.Get(ctx, b.key(), &stored); err != nil || stored.Data[backupKey] == string(encoded) {
		return err
	}
	updated := stored.DeepCopy()
	updated.Data = map[string]string{backupKey: string(encoded)}
	return b.Client.Patch(ctx, updated, client.MergeFrom(&stored))
}
