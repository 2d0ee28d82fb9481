package remediation

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	extensions = "extensions.gardener.cloud/v1alpha1"
	machines   = "machine.sapcloud.io/v1alpha1"
	done       = "lastOperation: {state: Succeeded}"
	busy       = "lastOperation: {state: Processing}"
)

// settledOn returns the annotation for a pool that has settled on a Kubernetes version.
func settledOn(version string) string { return `{"pool":"` + version + ` on linux:1.0"}` }

func shootCluster(version, status, settled string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: Cluster, metadata: {name: %s, annotations: {%s: '%s'}}, spec: {shoot: {status: {%s},
		spec: {kubernetes: {version: %s}, provider: {workers: [{name: pool, machine: {image: {name: linux, version: '1.0'}}}]}}}}}`,
		extensions, namespace, v1alpha1.AnnotationSettledVersions, settled, status, version)
}

func worker(version, status string) string {
	return manifest(extensions, "Worker", "w",
		"spec: {pools: [{name: pool, kubernetesVersion: "+version+", machineImage: {name: linux, version: '1.0'}}]}, status: {"+status+"}")
}

func TestGardenerUpgrade(t *testing.T) {
	const old, next, toNext = "1.34.1", "1.35.0", "Shoot to 1.35.0 on linux:1.0"
	before, after := settledOn(old), settledOn(next)
	arrived, reconciling := shootCluster(next, done, before), shootCluster(old, busy, before)
	edited := func(text, from, to string) string { return strings.Replace(text, from, to, 1) }

	for name, c := range map[string]struct {
		objects []string
		want    string
		// wantNoted is what Remember writes, or empty if there must be no write.
		wantNoted string
	}{
		"no Cluster":                  {[]string{worker(next, busy)}, "", ""},
		"first sight":                 {[]string{shootCluster(old, done, ""), worker(old, done)}, "", before},
		"first sight in mid-upgrade":  {[]string{shootCluster(next, busy, ""), worker(next, busy)}, "", after},
		"a garbled note":              {[]string{shootCluster(old, done, "{"), worker(old, done)}, "", before},
		"a routine reconciliation":    {[]string{reconciling, worker(old, busy), rollingPool}, "", ""},
		"waiting for maintenance":     {[]string{arrived, worker(old, done)}, "", ""},
		"gardenlet has begun":         {[]string{shootCluster(next, busy, before), worker(old, done)}, toNext, ""},
		"a new image":                 {[]string{edited(reconciling, "'1.0'", "'2.0'"), worker(old, done)}, "Shoot to 1.34.1 on linux:2.0", ""},
		"a pool with its own version": {[]string{edited(shootCluster(next, busy, before), "name: pool,", "name: pool, kubernetes: {version: "+old+"},"), worker(old, done)}, "", ""},
		"a new pool":                  {[]string{edited(reconciling, "workers: [", "workers: [{name: new}, "), worker(old, done)}, "", ""},
		"the Worker is busy":          {[]string{arrived, worker(next, busy)}, toNext, ""},
		"the Worker's status is old":  {[]string{arrived, edited(worker(next, done), "metadata: {", "metadata: {generation: 2, ")}, toNext, ""},
		"old machines are left":       {[]string{arrived, worker(next, done), rollingPool}, toNext, ""},
		"the machines have settled":   {[]string{shootCluster(next, busy, before), worker(next, done)}, "", after},
		"no Worker, a busy Shoot":     {[]string{shootCluster(next, busy, before)}, toNext, ""},
		"no Worker, a finished Shoot": {[]string{arrived}, "", after},
	} {
		t.Run(name, func(t *testing.T) {
			seed := newCluster(t, Gardener, "v1alpha1", c.objects...)
			plan := seed.plan(t, enabled(), noon)
			check(t, plan.Err)
			noted := ""
			if plan.Upgrade.Remember != nil {
				check(t, plan.Upgrade.Remember(t.Context(), seed))
				stored := parse(t, c.objects[0])
				check(t, seed.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
				noted = stored.GetAnnotations()[v1alpha1.AnnotationSettledVersions]
			}
			if plan.Upgrade.Name != c.want || noted != c.wantNoted {
				t.Errorf("got %q and noted %q; want %q and %q", plan.Upgrade.Name, noted, c.want, c.wantNoted)
			}
		})
	}
}
