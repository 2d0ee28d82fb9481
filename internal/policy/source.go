package policy

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Source reads a cluster's policy, and compiles each of its specs once.
type Source struct {
	Reader client.Reader

	mutex    sync.Mutex
	last     v1alpha1.HealthGatePolicy
	compiled *Policy
}

// Current returns the policy in force. A cluster without one gets the defaults.
func (s *Source) Current(ctx context.Context) (*Policy, error) {
	var stored v1alpha1.HealthGatePolicy
	err := s.Reader.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored, client.UnsafeDisableDeepCopy)
	if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.compiled != nil && s.last.ResourceVersion == stored.ResourceVersion:
	case s.compiled != nil && equality.Semantic.DeepEqual(s.last.Spec, stored.Spec) && equality.Semantic.DeepEqual(s.last.Status.LastValid, stored.Status.LastValid):
		// The evidence on releases changes far more often than the expressions.
		next := *s.compiled
		next.Records = stored.Status.Releases
		s.compiled = &next
	default:
		s.compiled = InForce(&stored)
	}
	s.last = stored
	return s.compiled, nil
}
