package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/releases"
)

// store keeps the ledger's records and the Release objects in step.
type store struct {
	*controller.Server
	ledger *releases.Ledger
	// objects is nil until it has been loaded.
	objects map[v1alpha1.ReleaseID]*stored
	// unsaved holds the changes that have yet to be written.
	unsaved map[v1alpha1.ReleaseID]releases.Change
	// revision rises with each write or deletion.
	revision int
}

// stored is a Release as it was last read or written, without its rollouts.
type stored struct {
	*releasesv1alpha1.Release
	written time.Time
}

func (s *store) remember(obj *releasesv1alpha1.Release, written time.Time) {
	obj.Status.Rollouts, obj.ManagedFields = nil, nil
	s.objects[obj.Spec.ReleaseID] = &stored{obj, written}
	s.revision++
}

// load gives a new leader's ledger the stored records. Later it passes on what operators have cleared or deleted.
func (s *store) load(ctx context.Context) error {
	var list releasesv1alpha1.ReleaseList
	if s.objects == nil {
		// The cache may lack the last leader's last writes.
		if err := s.Direct.List(ctx, &list); err != nil {
			return err
		}
		s.objects, s.unsaved = map[v1alpha1.ReleaseID]*stored{}, map[v1alpha1.ReleaseID]releases.Change{}
		for i := range list.Items {
			s.restore(&list.Items[i])
		}
		return nil
	}

	if err := s.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	cached := make(map[string]*releasesv1alpha1.Release, len(list.Items))
	for i := range list.Items {
		cached[list.Items[i].Name] = &list.Items[i]
	}
	for _, known := range slices.Collect(maps.Values(s.objects)) {
		obj := cached[known.Name]
		if delete(cached, known.Name); obj == nil || obj.ResourceVersion != known.ResourceVersion {
			if err := s.reread(ctx, known.Name, known.Spec.ReleaseID); err != nil {
				return err
			}
		}
	}
	// The others have been restored from a backup, or else deleted a moment ago.
	for name, obj := range cached {
		if s.objects[obj.Spec.ReleaseID] == nil {
			if err := s.reread(ctx, name, obj.Spec.ReleaseID); err != nil {
				return err
			}
		}
	}
	return nil
}

// restore passes over a second object for the same release.
func (s *store) restore(obj *releasesv1alpha1.Release) {
	if s.objects[obj.Spec.ReleaseID] == nil {
		s.ledger.Forget(obj.Spec.ReleaseID)
		s.ledger.Restore(*releases.RecordOf(obj))
		s.remember(obj, time.Time{})
	}
}

// reread takes up what someone else has done to a Release.
func (s *store) reread(ctx context.Context, name string, id v1alpha1.ReleaseID) error {
	obj, err := lookup.Get[releasesv1alpha1.Release](ctx, s.Direct, "", name)
	if err != nil {
		return err
	}
	known := s.objects[id]
	if known != nil && obj != nil && obj.UID == known.UID && obj.Spec.ReleaseID == id {
		if !equality.Semantic.DeepEqual(obj.Spec.Cleared, known.Spec.Cleared) {
			s.ledger.Clear(id, obj.Spec.Cleared)
		}
		s.remember(obj, known.written)
		return nil
	}
	if known != nil {
		s.ledger.Forget(id)
		s.forget(ctx, id)
	}
	if obj != nil {
		s.restore(obj)
	}
	return nil
}

func (s *store) forget(ctx context.Context, id v1alpha1.ReleaseID) {
	if known := s.objects[id]; known != nil {
		s.announce(ctx, known.Status.Verdict, v1alpha1.ReleaseRecord{Name: known.Name})
	}
	delete(s.objects, id)
	delete(s.unsaved, id)
	s.revision++
}

// save writes what admission depends on at once, and other changes of a Release only every so often.
func (s *store) save(ctx context.Context, changes []releases.Change, every time.Duration) error {
	for _, change := range changes {
		change.Urgent = change.Urgent || s.unsaved[change.ID].Urgent
		s.unsaved[change.ID] = change
	}
	rank := map[bool]int{true: 0, false: 1}
	var errs []error
	for _, change := range slices.SortedFunc(maps.Values(s.unsaved), func(a, b releases.Change) int {
		return cmp.Or(rank[releases.IsHeld(a.Verdict)]-rank[releases.IsHeld(b.Verdict)], rank[a.Urgent]-rank[b.Urgent])
	}) {
		if known := s.objects[change.ID]; ctx.Err() == nil && (change.Urgent || known == nil || time.Since(known.written) >= every) {
			errs = append(errs, s.write(ctx, change.ID))
		}
	}

	counts := map[v1alpha1.ReleaseVerdict]float64{
		v1alpha1.ReleaseUnproven: 0, v1alpha1.ReleaseProven: 0, v1alpha1.ReleaseFailing: 0, v1alpha1.ReleaseBad: 0, v1alpha1.ReleaseSuspect: 0, v1alpha1.ReleaseCleared: 0,
	}
	for _, known := range s.objects {
		counts[cmp.Or(known.Status.Verdict, v1alpha1.ReleaseUnproven)]++
	}
	for verdict, count := range counts {
		metrics.Releases.WithLabelValues(string(verdict)).Set(count)
	}
	return errors.Join(errs...)
}

// write leaves the change for the next round if the object is not as it was last seen.
func (s *store) write(ctx context.Context, id v1alpha1.ReleaseID) error {
	record, exists := s.ledger.Record(id)
	known := s.objects[id]
	if !exists {
		if known != nil {
			if err := s.Client.Delete(ctx, known.Release); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting Release %q: %w", known.Name, err)
			}
		}
		s.forget(ctx, id)
		return nil
	}

	obj, write := &releasesv1alpha1.Release{}, func(obj client.Object) error { return s.Client.Create(ctx, obj) }
	if known != nil {
		obj, write = known.DeepCopy(), func(obj client.Object) error { return s.Client.Update(ctx, obj) }
	}
	was := obj.Status.Verdict
	releases.Store(record, obj, time.Now())
	switch err := write(obj); {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err) && known != nil:
		return s.reread(ctx, record.Name, id)
	case err != nil:
		return fmt.Errorf("writing Release %q: %w", record.Name, err)
	}
	delete(s.unsaved, id)
	s.remember(obj, time.Now())
	record.Verdict, record.Counts = obj.Status.Verdict, obj.Status.Counts
	s.announce(ctx, was, record)
	return nil
}

// announce leaves an Event on the policy when a hold begins, turns final, or ends.
func (s *store) announce(ctx context.Context, was v1alpha1.ReleaseVerdict, record v1alpha1.ReleaseRecord) {
	typ, reason := corev1.EventTypeWarning, "ReleaseHeld"
	switch {
	case was == record.Verdict:
		return
	case record.Verdict == v1alpha1.ReleaseBad:
	case record.Verdict == v1alpha1.ReleaseFailing:
		reason = "ReleaseFailing"
	case releases.IsHeld(was):
		typ, reason = corev1.EventTypeNormal, "ReleaseFreed"
	default:
		return
	}
	note := fmt.Sprintf("Release %s is no longer on record", record.Name)
	if counts := record.Counts; counts != nil {
		note = fmt.Sprintf("Release %s is %s: %d broken, %d proven, %d crashing", record.Name, record.Verdict, counts.Broken, counts.Proven, counts.Crashing)
	}
	// The recorder merges Events that differ only in their note, so each names its Release as the related object.
	related := &releasesv1alpha1.Release{}
	related.Name = record.Name
	if on, _, _ := s.Policies.Last(ctx); on != nil {
		s.Recorder.Eventf(on, related, typ, reason, "Tally", "%s", note)
	}
}
