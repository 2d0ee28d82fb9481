//go:build long

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

const imagesPerBuild = 40

// build is a Deployment with that many images, all with one tag.
func build(tag string) payload {
	var containers []string
	for i := 1; i < imagesPerBuild; i++ {
		containers = append(containers, fmt.Sprintf("- {name: part-%[1]d, image: 'registry.example/part-%[1]d:%s'}", i, tag))
	}
	return dns(tag, containers...)
}

func TestFailedUpgradesOfManyImagesLeaveRoomForTheNextRelease(t *testing.T) {
	unguarded := shortGrace
	unguarded.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{knownBad: v1alpha1.ModeAudit}
	// Its pods and Releases keep both cores busy, so beside other tests a dry run may miss the gate's deadline.
	e := onOwnAlone(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddHealthgate)
	e.must(e.SetPolicy(t.Context(), unguarded))
	clusters := e.clusters(51, build("1"))
	fail := func(clusters []env, tag string) (bad []releaseRow) {
		shipTo(clusters, build(tag))
		e.awaitReleases(func(rows []releaseRow) bool {
			bad = slices.DeleteFunc(slices.Clone(rows), func(r releaseRow) bool {
				return !strings.HasSuffix(r.Image, ":"+tag) || r.Verdict != "Bad" || r.Broken < min(len(clusters), 50)
			})
			return len(bad) == imagesPerBuild
		})
		shipTo(clusters, build("1"))
		awaitHealthy(clusters)
		return bad
	}

	t.Log("One upgrade breaks 2,040 rollouts, and is cleared.")
	for _, release := range fail(clusters, "broken-0") {
		e.kubectl(0, "", "healthgate", "releases", "clear", release.Name, "--reason", "the registry was down")
	}
	t.Log("Five more bring the record to 240 releases.")
	for i := 1; i <= 5; i++ {
		fail(clusters[3*i:][:3], fmt.Sprint("broken-", i))
	}

	e.must(e.SetPolicy(t.Context(), shortGrace))
	next := e.clusters(9, dns("1"))
	if admitted := inBatches(e, next, "broken", func(c env) *outcome { return c.rollOut(c.deployment("dns", "broken")) }); admitted != 3 {
		t.Errorf("the next broken image reached %d of 9 clusters", admitted)
	}
	e.awaitReleases(func(rows []releaseRow) bool {
		return len(rows) > 6*imagesPerBuild && !slices.ContainsFunc(rows, func(r releaseRow) bool { return r.Pending > 0 })
	})
	if summary := e.awaitPolicy(v1alpha1.ConditionReleasesComplete, metav1.ConditionTrue, "").Status.Releases; len(summary) == 0 || len(summary) > 50 {
		t.Errorf("the policy sums up %d releases", len(summary))
	}

	t.Log("The writes come to an end.")
	versions := func() string {
		return e.kubectl(0, "", "get", "healthgatepolicies,releases.healthgate.dev", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	e.eventually(func() error {
		before := versions()
		if time.Sleep(20 * time.Second); versions() != before {
			return errors.New("the policy or a Release was written at rest")
		}
		return nil
	})
}
