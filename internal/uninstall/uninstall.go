// Package uninstall takes back what healthgate has written to a cluster. It needs no server.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/roles"
)

// Change is what was done to one object.
type Change struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Result    string `json:"result"`
}

const (
	// settle gives a server that is still running the time to end the writes that it had begun.
	settle     = time.Second
	mostPasses = 30
	// For this many passes, an object is left alone while its own controller is about to write its status.
	patientPasses = 10
)

// Run sets the kill switch, so that a running server writes no more, and then does what Clean does.
func Run(ctx context.Context, c client.Client, of roles.Set, report func(Change)) error {
	u := newUninstaller(c, of, report)
	if err := u.turnOff(ctx); err != nil {
		return fmt.Errorf("setting the kill switch: %w", err)
	}
	return u.removeAll(ctx)
}

// Clean removes what healthgate has written, pass after pass until one finds nothing, and leaves the policy alone. A
// failure on one object does not keep it from the others.
func Clean(ctx context.Context, c client.Client, of roles.Set, report func(Change)) error {
	return newUninstaller(c, of, report).removeAll(ctx)
}

func newUninstaller(c client.Client, of roles.Set, report func(Change)) *uninstaller {
	return &uninstaller{client: client.WithFieldOwner(c, v1alpha1.FieldManager), roles: of, report: report}
}

func (u *uninstaller) removeAll(ctx context.Context) error {
	for pass := range mostPasses {
		again := u.found.Swap(false)
		u.patient = pass < patientPasses
		// The webhooks go first, since they may fail closed.
		err := errors.Join(u.removeWebhooks(ctx), u.liftPauses(ctx), u.removeTraces(ctx))
		if !u.found.Load() && !again {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(settle):
		}
	}
	return errors.New("what was removed keeps coming back; is something setting the policy's mode again?")
}

type uninstaller struct {
	client client.Client
	roles  roles.Set
	report func(Change)
	// reporting lets one call of report run at a time.
	reporting sync.Mutex
	// found is set if this pass has had something to do.
	found atomic.Bool
	// patient is set if this pass may leave an object to a later one.
	patient bool
}

// note takes the outcome of a write. An object that has changed meanwhile is left to the next pass.
func (u *uninstaller) note(kind string, obj client.Object, result string, err error) error {
	switch {
	case err == nil:
		u.found.Store(true)
		u.reporting.Lock()
		defer u.reporting.Unlock()
		u.report(Change{kind, obj.GetNamespace(), obj.GetName(), result})
	case apierrors.IsConflict(err):
		u.found.Store(true)
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("%s %q: %w", kind, client.ObjectKeyFromObject(obj), err)
	}
	return nil
}

// turnOff makes a policy if there is none, or a running server would keep the last spec in force and restore it.
func (u *uninstaller) turnOff(ctx context.Context) error {
	policy, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, u.client, "", v1alpha1.PolicyName)
	if err != nil || policy != nil && policy.Spec.Mode == v1alpha1.ModeOff {
		return err
	}
	off := &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}, Spec: v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff}}
	if policy == nil {
		err = u.client.Create(ctx, off)
	}
	if policy != nil || apierrors.IsAlreadyExists(err) {
		err = u.client.Patch(ctx, off, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"mode":"off"}}`)))
	}
	if meta.IsNoMatchError(err) {
		return nil
	}
	return u.note("HealthGatePolicy", off, "turned off", err)
}

func (u *uninstaller) removeWebhooks(ctx context.Context) error {
	name := metav1.ObjectMeta{Name: v1alpha1.ConfigurationName}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: name}
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: name}
	return errors.Join(
		u.note("ValidatingWebhookConfiguration", validating, "deleted", u.client.Delete(ctx, validating)),
		u.note("MutatingWebhookConfiguration", mutating, "deleted", u.client.Delete(ctx, mutating)),
	)
}
