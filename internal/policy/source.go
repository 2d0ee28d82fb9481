package policy

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Source reads a cluster's policy, and compiles each of its specs once. It keeps a deleted policy in force until there
// is a new one. The objects that it takes and returns must not be changed.
type Source struct {
	Reader client.Reader

	mutex sync.Mutex
	// last is the policy as it was last seen, or nil if there has never been one.
	last *v1alpha1.HealthGatePolicy

	compiled     *Policy
	compiledFrom *v1alpha1.HealthGatePolicy
}

// Current returns the policy in force. A cluster that has never had one gets the defaults.
func (s *Source) Current(ctx context.Context) (*Policy, error) {
	stored, _, err := s.Last(ctx)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		stored = &v1alpha1.HealthGatePolicy{}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch from := s.compiledFrom; {
	case from != nil && from.UID == stored.UID && from.ResourceVersion == stored.ResourceVersion:
	case from != nil && equality.Semantic.DeepEqual(from.Spec, stored.Spec) && equality.Semantic.DeepEqual(from.Status.LastValid, stored.Status.LastValid):
		// The evidence on releases changes far more often than the expressions.
		next := *s.compiled
		next.Records = stored.Status.Releases
		s.compiled = &next
	default:
		s.compiled = InForce(stored)
	}
	s.compiledFrom = stored
	return s.compiled, nil
}

// Last returns the stored policy as Remember does, or else the one that was deleted, or else nil.
func (s *Source) Last(ctx context.Context) (_ *v1alpha1.HealthGatePolicy, deleted bool, _ error) {
	var stored v1alpha1.HealthGatePolicy
	switch err := s.Reader.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored, client.UnsafeDisableDeepCopy); {
	case err == nil:
		return s.Remember(&stored), false, nil
	case !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
		return nil, false, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.last, s.last != nil, nil
}

// Remember notes a version of the policy, and returns it. A policy is created without a status, so until it has one it
// is given its predecessor's evidence on releases and last valid spec.
func (s *Source) Remember(stored *v1alpha1.HealthGatePolicy) *v1alpha1.HealthGatePolicy {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.last != nil && reflect.ValueOf(&stored.Status).Elem().IsZero() {
		heir := *stored
		heir.Status.Releases, heir.Status.LastValid = s.last.Status.Releases, s.last.Status.LastValid
		stored = &heir
	}
	s.last = stored
	return stored
}
