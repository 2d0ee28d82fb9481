package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

// SetPolicy replaces the policy's spec, and returns once the server has seen it and the API servers follow suit.
func (s *Sandbox) SetPolicy(ctx context.Context, spec v1alpha1.PolicySpec) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var policy v1alpha1.HealthGatePolicy
		if err := s.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &policy); err != nil {
			return err
		}
		policy.Spec = spec
		return s.Client.Update(ctx, &policy)
	})
	if err != nil {
		return err
	}
	return s.AwaitGate(ctx, spec.Mode != v1alpha1.ModeOff)
}

// ForgetReleases deletes every Release. Call it after DeleteObjects: the leader may then still write down a rollout of
// the last second, but one of a deleted object is no evidence.
func (s *Sandbox) ForgetReleases(ctx context.Context) error {
	return s.apiServer.await(ctx, func(ctx context.Context) error { return s.deleteAll(ctx, v1alpha1.GroupVersion.WithKind("Release")) })
}

// AwaitGate returns once the API servers call healthgate, or have stopped to. They learn of a webhook a moment after
// it is stored, so only a request can tell. These are dry runs.
func (s *Sandbox) AwaitGate(ctx context.Context, on bool) error {
	return s.Healthgate.await(ctx, func(ctx context.Context) error {
		var policy v1alpha1.HealthGatePolicy
		if err := s.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &policy); err != nil {
			return err
		}
		for _, configuration := range []client.Object{&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{}} {
			if err := s.Client.Get(ctx, client.ObjectKey{Name: "healthgate"}, configuration); apierrors.IsNotFound(err) == on {
				return errors.Join(errors.New("the webhook configurations have not followed the policy"), err)
			}
		}
		return errors.Join(s.probe(ctx, "managedresources", on, s.probeSeed), s.probe(ctx, "shoots", on, s.probeGarden))
	})
}

func (s *Sandbox) probe(ctx context.Context, resource string, on bool, request func(context.Context) error) error {
	before, err := s.calls(ctx, resource)
	if err != nil || before == "" {
		return err
	}
	if err := request(ctx); meta.IsNoMatchError(err) {
		return nil
	} else if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	after, err := s.calls(ctx, resource)
	if called := after != before; err == nil && called != on {
		return fmt.Errorf("healthgate is called for %s: %t", resource, called)
	}
	return err
}

// calls returns the replicas' counts of requests to a validating route. It is empty if they have no such route.
func (s *Sandbox) calls(ctx context.Context, resource string) (counts string, _ error) {
	for _, replica := range s.Replicas() {
		metrics, err := replica.Metrics(ctx)
		if err != nil {
			return "", err
		}
		if _, rest, found := strings.Cut(metrics, fmt.Sprintf(`healthgate_review_duration_seconds_count{route="/validate/%s"}`, resource)); found {
			count, _, _ := strings.Cut(rest, "\n")
			counts += count
		}
	}
	return counts, nil
}

func (s *Sandbox) probeSeed(ctx context.Context) error {
	return s.Client.Create(ctx, fixture.ManagedResource(s.HealthgateNamespace, "probe"), client.DryRunAll)
}

func (s *Sandbox) probeGarden(ctx context.Context) error {
	shoot := fixture.Shoot(s.HealthgateNamespace, "probe")
	if s.gardenControllers != nil {
		shoot = fixture.QuietShoot(DemoNamespace, "probe")
	}
	if err := s.Client.Create(ctx, shoot.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	patch := client.MergeFrom(shoot.DeepCopy())
	shoot.Spec.Kubernetes.Version = fixture.NextPatch
	return errors.Join(s.Client.Patch(ctx, shoot, patch, client.DryRunAll), s.Client.Delete(ctx, shoot))
}
