package releases_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

func names(prefix string, n int) (list []string) {
	for i := range n {
		list = append(list, fmt.Sprint(prefix, i))
	}
	return list
}

func TestAFailedUpgradeOfFortyImagesCrowdsOutNothing(t *testing.T) {
	l := newFleet(t, 60)
	l.roll(0, 51, unhealthy, names("image-", 40)...)
	l.outlast()
	l.roll(51, 54, crashing, "next")
	l.expect("next", "Failing 0/3/0")
	if len(l.reached) > 0 {
		t.Errorf("the bounds %v were reached", l.reached)
	}
}

func TestFortyImagesOfOneWorkloadCostOneLook(t *testing.T) {
	l := newFleet(t, 5)
	l.roll(0, 5, progressing, names("image-", 40)...)
	if looks := l.looks.Load(); looks != 5 {
		t.Errorf("five clusters cost %d looks", looks)
	}
}

func TestAFleetAtRestCostsNoLookAndNoWrite(t *testing.T) {
	l := newFleet(t, 10)
	l.roll(0, 5, healthy, names("good-", 240)...)
	l.roll(5, 8, crashing, "a")
	l.show(5, 8, left)
	l.outlast()
	writes, looks := l.writes, l.looks.Load()
	for range 100 {
		l.pass(time.Minute)
	}
	if l.writes != writes || l.looks.Load() != looks {
		t.Errorf("there were %d writes and %d looks", l.writes-writes, l.looks.Load()-looks)
	}
	if l.elect(); l.writes != writes {
		t.Errorf("a new leader has made %d writes", l.writes-writes)
	}
	if summary := l.Summary(); len(summary) != 50 || summary[0].Image != "a" || len(summary[0].Rollouts) != 3 {
		t.Errorf("the summary has %d records, and begins with %+v", len(summary), summary[0])
	}

	l.pass(24 * time.Hour)
	if l.expect("a", "Bad 0/0/3"); len(l.stored) != 1 {
		t.Errorf("after a day there are %d records", len(l.stored))
	}
	l.pass(30 * 24 * time.Hour)
	l.expect("a", "nothing")
}

func TestATenantsFloodOfReleasesDisplacesOnlyItsOwn(t *testing.T) {
	l := newFleet(t, 10)
	l.roll(0, 2, healthy, "shared")
	l.roll(2, 3, healthy, "lone")
	l.outlast()
	l.roll(9, 10, progressing, names("flood-", releases.MostReleases+50)...)
	l.roll(3, 4, crashing, "next")
	l.roll(4, 6, crashing, "next")
	l.expect("shared", "Proven 2/0/0")
	l.expect("lone", "Proven 1/0/0")
	l.expect("next", "Failing 0/3/0")
	if len(l.stored) != releases.MostReleases || l.reached[releases.BoundReleases] != 53 {
		t.Errorf("there are %d records, and the bounds reached are %v", len(l.stored), l.reached)
	}
}

func TestAFullRecordStillSeesEveryKindOfFault(t *testing.T) {
	const size = 1000
	for name, c := range map[string]struct {
		fault func(*fleet)
		want  string
	}{
		"the first fail late": {func(l *fleet) { l.show(0, 40, unhealthy) }, "Bad 860/0/40"},
		"the next fail":       {func(l *fleet) { l.roll(900, 940, unhealthy, "a") }, "Bad 900/0/40"},
		"a rare kind fails":   {func(l *fleet) { l.roll(size-3, size, unhealthy, "a") }, "Bad 900/0/3 for the provider rare"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newFleet(t, size, func(i int, m *releases.Member) {
				m.Provider = map[bool]string{true: "rare", false: "usual"}[i >= size-3]
			})
			for from := 0; from < 900; from += 100 {
				l.roll(from, from+100, healthy, "a")
				l.outlast()
			}
			l.elect()
			l.expect("a", "Proven 900/0/0")
			c.fault(l)
			l.outlast()
			if r := l.record("a"); len(r.HeldIn) == 1 && r.HeldIn[0].Provider == "usual" {
				t.Fatal("it is held only where it has been tried")
			}
			l.expect("a", c.want)
			encoded, err := json.Marshal(l.record("a"))
			if err != nil || len(encoded) > 128<<10 || len(l.record("a").Rollouts) != releases.MostRollouts || l.reached[releases.BoundRollouts] == 0 {
				t.Errorf("the record takes %d bytes, and the bounds reached are %v: %v", len(encoded), l.reached, err)
			}
		})
	}
}

func TestOneProjectCannotFillARecord(t *testing.T) {
	l := newFleet(t, 403, func(i int, m *releases.Member) {
		if i < 400 {
			m.Project = "garden-large"
		}
	})
	l.roll(0, 400, progressing, "a")
	l.roll(400, 403, crashing, "a")
	l.expect("a", "Failing 0/300/0")
}

func TestANameIsValidForAnObjectAndAsItWasReleased(t *testing.T) {
	if got := releases.Name(v1alpha1.ReleaseID{Provider: "demo", Image: "linux:2"}); got != "demo-b326abfe45" {
		t.Errorf("the name is now %s", got)
	}
	for _, provider := range []string{"Not A Name", fmt.Sprintf("%0250d", 1), ""} {
		if name := releases.Name(v1alpha1.ReleaseID{Provider: provider}); len(validation.IsDNS1123Subdomain(name)) > 0 {
			t.Errorf("%q is not valid", name)
		}
	}
}
