package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
)

var fleetSize = flag.Int("fleet", 30, "how many clusters the tests of releases roll through")

var shortGrace = v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: 2 * time.Second}}

// fleet is a namespace for each cluster. Without a Cluster, each is a project of its own.
func (e env) fleet() []env {
	fleet := make([]env, *fleetSize)
	for i := range fleet {
		fleet[i] = e.in(e.T)
	}
	return fleet
}

// runningFleet has version 1 of the Deployment "dns" in each.
func (e env) runningFleet() []env {
	fleet := e.fleet()
	for _, c := range fleet {
		c.expectAdmitted(c.create(c.deployment("dns", "1")))
	}
	awaitHealthy(fleet)
	return fleet
}

func awaitHealthy(fleet []env) {
	for _, c := range fleet {
		c.awaitApplied()
		c.awaitDeployment("dns", health.Healthy)
	}
}

// onVersion counts the clusters whose Deployment has that tag.
func onVersion(fleet []env, tag string) (count int) {
	for _, c := range fleet {
		c.awaitApplied()
		var deployment appsv1.Deployment
		c.must(c.Client.Get(c.Context(), c.key("dns"), &deployment))
		if strings.HasSuffix(deployment.Spec.Template.Spec.Containers[0].Image, ":"+tag) {
			count++
		}
	}
	return count
}

// rush rolls out with 20 writers that wait for nothing, and returns the clusters that were held. On a machine that is
// too slow, some pass unjudged with a warning, or are refused by a webhook that fails closed.
func (e env) rush(fleet []env, tag string) (held []env, unjudged int) {
	e.Helper()
	var (
		writers errgroup.Group
		mutex   sync.Mutex
	)
	patches := make([]client.Patch, len(fleet))
	for i, c := range fleet {
		patches[i] = client.RawPatch(types.MergePatchType, []byte(pointTo(c.writeSecret(c.deployment("dns", tag)))))
	}
	writers.SetLimit(20)
	for i, c := range fleet {
		o := &outcome{}
		writer := e.clientFor(o)
		writers.Go(func() error {
			err := writer.Patch(c.Context(), fixture.ManagedResource(c.ns, addon), patches[i])
			mutex.Lock()
			defer mutex.Unlock()
			switch {
			case err == nil && (strings.Contains(o.text(), "time ran out") || strings.Contains(o.text(), "the last rollout is not known")):
				unjudged++
			case err == nil:
			case strings.Contains(err.Error(), "denied the request: known-bad-release"), strings.Contains(err.Error(), "failed calling webhook"):
				held = append(held, c)
			default:
				return err
			}
			return nil
		})
	}
	e.must(writers.Wait())
	return held, unjudged
}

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
