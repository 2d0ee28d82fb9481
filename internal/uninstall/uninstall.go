// Package uninstall takes back what healthgate has written to a cluster. It needs no server.
package uninstall

import (
	"context"
	"errors"
	"fmt"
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
	mostPasses = 20
)

// Run sets the kill switch, and then sweeps until a whole pass finds nothing. One object's failure spares no other.
func Run(ctx context.Context, c client.Client, of roles.Set, report func(Change)) error {
	s := &sweep{client: client.WithFieldOwner(c, v1alpha1.FieldManager), roles: of, report: report}
	if err := s.turnOff(ctx); err != nil {
		return fmt.Errorf("setting the kill switch: %w", err)
	}
	for range mostPasses {
		again := s.found
		s.found = false
		// The webhooks go first, since they may fail closed.
		err := errors.Join(s.removeWebhooks(ctx), s.liftPauses(ctx), s.removeTraces(ctx))
		if !s.found && !again {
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

type sweep struct {
	client client.Client
	roles  roles.Set
	report func(Change)
	// found is set if this pass has had something to do.
	found bool
}

// note takes the outcome of a write. An object that has changed meanwhile is left to the next pass.
func (s *sweep) note(kind string, obj client.Object, result string, err error) error {
	switch {
	case err == nil:
		s.found = true
		s.report(Change{kind, obj.GetNamespace(), obj.GetName(), result})
	case apierrors.IsConflict(err):
		s.found = true
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("%s %q: %w", kind, client.ObjectKeyFromObject(obj), err)
	}
	return nil
}

// turnOff makes a policy if there is none, or a running server would make one that enforces.
func (s *sweep) turnOff(ctx context.Context) error {
	policy, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, s.client, "", v1alpha1.PolicyName)
	if err != nil || policy != nil && policy.Spec.Mode == v1alpha1.ModeOff {
		return err
	}
	off := &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}, Spec: v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff}}
	if policy == nil {
		err = s.client.Create(ctx, off)
	}
	if policy != nil || apierrors.IsAlreadyExists(err) {
		err = s.client.Patch(ctx, off, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"mode":"off"}}`)))
	}
	if meta.IsNoMatchError(err) {
		return nil
	}
	return s.note("HealthGatePolicy", off, "turned off", err)
}

func (s *sweep) removeWebhooks(ctx context.Context) error {
	name := metav1.ObjectMeta{Name: v1alpha1.ConfigurationName}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: name}
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: name}
	return errors.Join(
		s.note("ValidatingWebhookConfiguration", validating, "deleted", s.client.Delete(ctx, validating)),
		s.note("MutatingWebhookConfiguration", mutating, "deleted", s.client.Delete(ctx, mutating)),
	)
}
