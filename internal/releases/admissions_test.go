package releases_test

import (
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

// replica admits clusters to the release "a".
type replica struct {
	*fleet
	releases.Admissions
	limit releases.Cap
}

func (r *replica) applicant(i int) releases.Applicant {
	return releases.Applicant{Object: r.clusters[i].Object, Project: r.clusters[i].Project}
}

func (r *replica) current() v1alpha1.ReleaseRecord {
	return releases.Find([]v1alpha1.ReleaseRecord{r.record("a")}, idOf("a"))
}

func (r *replica) reserve(i int, want bool) {
	r.Helper()
	if r.HasRoom(r.current(), r.applicant(i), r.limit, r.now) != want || r.Reserve([]v1alpha1.ReleaseRecord{r.current()}, r.applicant(i), r.limit, r.now) != want {
		r.Fatalf("room for cluster %d: %t", i, !want)
	}
}

func TestAReplicaCountsAdmissionsThatTheRecordDoesNotShow(t *testing.T) {
	r := &replica{fleet: newFleet(t, 3), limit: releases.Cap{Here: 2}}
	r.reserve(0, true)
	r.reserve(1, true)
	r.reserve(1, true)
	r.reserve(2, false)

	r.roll(0, 1, progressing, "a")
	r.reserve(2, false)
	r.pass(2 * time.Minute)
	r.reserve(2, true)
	r.reserve(1, false)
}

func TestOneProjectDoesNotUseUpTheCap(t *testing.T) {
	for _, recorded := range []bool{false, true} {
		r := &replica{limit: releases.Cap{Here: 3}, fleet: newFleet(t, 7, func(i int, m *releases.Member) {
			if i < 4 {
				m.Project = "garden-large"
			}
		})}
		for i, want := range []bool{true, true, true, false, true, true, false} {
			if r.reserve(i, want); want && recorded {
				r.roll(i, i+1, progressing, "a")
				r.pass(2 * time.Minute)
			}
		}
	}
}

// Each request reads the records as it begins, so one with an older record can reach the cap after one with a newer.
func TestTheCapHoldsForARequestWithAnOlderRecord(t *testing.T) {
	r := &replica{fleet: newFleet(t, 3), limit: releases.Cap{Here: 2}}
	older := r.current()
	r.reserve(0, true)
	r.reserve(1, true)
	r.roll(0, 2, progressing, "a")
	for _, record := range []v1alpha1.ReleaseRecord{r.current(), older} {
		if r.HasRoom(record, r.applicant(2), r.limit, r.now) {
			t.Errorf("a third cluster is admitted by a record with %d rollouts", len(record.Rollouts))
		}
	}
}
