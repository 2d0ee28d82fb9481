package policy

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Source reads a cluster's policy, and compiles each version of it once.
type Source struct {
	Reader client.Reader

	mutex    sync.Mutex
	version  string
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
	if s.compiled == nil || s.version != stored.ResourceVersion {
		s.compiled, s.version = InForce(&stored), stored.ResourceVersion
	}
	return s.compiled, nil
}
