package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const knownBad = "known-bad-release"

var shortGrace = v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: 2 * time.Second}}

// releaseRow is a row of "kubectl healthgate releases".
type releaseRow struct {
	Name, Image, Verdict    string
	Proven, Pending, Broken int
}

func (e env) awaitRelease(tag string, wanted func(releaseRow) bool) (found releaseRow) {
	e.Helper()
	e.eventually(func() error {
		output, _, err := e.Kubectl(e.Context(), "", "healthgate", "releases", "-o", "json")
		var rows []releaseRow
		if err := errors.Join(err, json.Unmarshal([]byte(output), &rows)); err != nil {
			return err
		}
		i := slices.IndexFunc(rows, func(r releaseRow) bool { return strings.HasSuffix(r.Image, ":"+tag) && wanted(r) })
		if i < 0 {
			return fmt.Errorf("the releases are %+v", rows)
		}
		found = rows[i]
		return nil
	})
	return found
}

// inBatches rolls out to three clusters at a time, waits for their outcome, and returns how many were admitted.
func inBatches[T any](e env, fleet []T, tag string, rollOut func(T) *outcome) (admitted int) {
	e.Helper()
	for batch := range slices.Chunk(fleet, 3) {
		before := admitted
		for _, c := range batch {
			if o := rollOut(c); o.denial == "" {
				admitted++
			} else if e.expect(o, knownBad, ""); strings.Contains(strings.SplitN(o.denial, "\n", 2)[0], "shoot--") {
				e.Errorf("the denial names a cluster: %s", o.denial)
			}
		}
		if admitted > before {
			e.awaitRelease(tag, func(r releaseRow) bool { return r.Proven+r.Broken == admitted })
		}
	}
	return admitted
}

func TestAReleaseThatBreaksThreeClustersIsDeniedInTheFourth(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := []env{e, e.in(t), e.in(t), e.in(t)}
	for _, c := range clusters {
		c.ship(c.deployment("dns", "1"))
	}
	if admitted := inBatches(e, clusters, "broken", func(c env) *outcome { return c.rollOut(c.deployment("dns", "broken")) }); admitted != 3 {
		t.Fatalf("it reached %d clusters", admitted)
	}
	e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
	e.expectAdmitted(e.rollOut(e.deployment("dns", "fixed")))
}
