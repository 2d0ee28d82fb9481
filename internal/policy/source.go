package policy

import (
	"context"
	"maps"
	"reflect"
	"slices"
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

	// records are those of the Release objects, by name.
	records map[string]v1alpha1.ReleaseRecord

	compiled     *Policy
	compiledFrom *v1alpha1.HealthGatePolicy
	// recordsChanged is set if compiled has older ones, and wasDeleted if it was made for a deleted policy.
	recordsChanged, wasDeleted bool
}

// Current returns the policy in force. A cluster that has never had one gets the defaults.
func (s *Source) Current(ctx context.Context) (*Policy, error) {
	stored, deleted, err := s.Last(ctx)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		stored = &v1alpha1.HealthGatePolicy{}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch from := s.compiledFrom; {
	case from != nil && from.UID == stored.UID && from.ResourceVersion == stored.ResourceVersion && !s.recordsChanged && deleted == s.wasDeleted:
		return s.compiled, nil
	case from != nil && equality.Semantic.DeepEqual(from.Spec, stored.Spec) && equality.Semantic.DeepEqual(from.Status.LastValid, stored.Status.LastValid):
		// The evidence on releases changes far more often than the expressions.
		s.compiled = new(*s.compiled)
	default:
		s.compiled = InForce(stored)
	}
	s.compiled.Versions, s.compiled.Garden = stored.Status.Versions, stored.Status.Garden
	s.compiled.Records, s.compiledFrom, s.recordsChanged, s.wasDeleted = s.recordsWith(stored.Status.Releases, deleted), stored, false, deleted
	return s.compiled, nil
}

// SetRecord notes the present version of a Release object, or with nil that it is deleted.
func (s *Source) SetRecord(name string, record *v1alpha1.ReleaseRecord) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.records == nil {
		s.records = map[string]v1alpha1.ReleaseRecord{}
	}
	if delete(s.records, name); record != nil {
		s.records[name] = *record
	}
	s.recordsChanged = true
}

// recordsWith adds those records of a policy's status that have no object, as before the leader has migrated them.
// The summary in a deleted policy is left out, since nobody can update or clear it.
func (s *Source) recordsWith(inStatus []v1alpha1.ReleaseRecord, deleted bool) []v1alpha1.ReleaseRecord {
	records := slices.AppendSeq(make([]v1alpha1.ReleaseRecord, 0, len(s.records)), maps.Values(s.records))
	for _, record := range inStatus {
		if _, found := s.records[record.Name]; !found && (!deleted || record.Counts == nil) {
			records = append(records, record)
		}
	}
	return records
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
// is given its predecessor's evidence on releases and stages, last valid spec and settings from the garden.
func (s *Source) Remember(stored *v1alpha1.HealthGatePolicy) *v1alpha1.HealthGatePolicy {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.last != nil && reflect.ValueOf(&stored.Status).Elem().IsZero() {
		heir := *stored
		heir.Status.Releases, heir.Status.LastValid, heir.Status.Garden = s.last.Status.Releases, s.last.Status.LastValid, s.last.Status.Garden
		heir.Status.Versions = s.last.Status.Versions
		stored = &heir
	}
	s.last = stored
	return stored
}
