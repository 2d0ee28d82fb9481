package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	resourcemanagerconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/resourcemanager/v1alpha1"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector"
	gardenermanagedresources "github.com/gardener/gardener/pkg/utils/managedresources"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/managedresources"
)

// revision is a row of "kubectl healthgate history".
type revision struct{ By, Outcome, Payload, Gap string }

func (e env) revisions() (rows []revision) {
	e.Helper()
	// Notes on standard error follow the list.
	e.must(json.NewDecoder(strings.NewReader(e.kubectl(0, "", "healthgate", "history", "mr/addon", "-o", "json"))).Decode(&rows))
	return rows
}

// collectGarbage runs Gardener's own collector once on this namespace, without its ten minutes of grace.
func (e env) collectGarbage() {
	e.Helper()
	inNamespace := interceptor.NewClient(e.Client, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return c.List(ctx, list, append(opts, client.InNamespace(e.ns))...)
		},
	})
	collector := garbagecollector.Reconciler{
		TargetClient: inNamespace, Clock: clock.RealClock{}, MinimumObjectLifetime: new(-time.Minute),
		Config: resourcemanagerconfigv1alpha1.GarbageCollectorControllerConfig{SyncPeriod: &metav1.Duration{}},
	}
	_, err := collector.Reconcile(e.Context(), reconcile.Request{})
	e.must(err)
}

func TestARollbackFindsTheLastHealthyPayloadAfterAGarbageCollection(t *testing.T) {
	e := onShared(t, shortGrace)
	e.apply(managedresources.Created, e.deployment("api", "1"))
	e.expectRunning("1")
	e.apply(managedresources.Updated, e.deployment("api", "2"))
	e.expectRunning("2")
	for _, tag := range []string{"3-broken", "4-broken", "5-broken"} {
		e.apply(managedresources.Updated, e.deployment("api", tag))
		e.awaitApplied()
	}
	e.collectGarbage()

	var payloads []string
	for i, row := range e.revisions() {
		if payloads = append(payloads, row.Payload); (row.Outcome == "Healthy") != (i < 2) && i < 4 || (row.By == "") != (i == 0) {
			t.Errorf("revision %d is %+v", i+1, row)
		}
	}
	if want := []string{"gone", "available", "gone", "available", "available"}; !slices.Equal(payloads, want) {
		t.Errorf("the payloads are %q", payloads)
	}
	e.expectText(e.kubectl(1, "", "healthgate", "rollback", "mr/addon", "--to=1"), "revision 1 is gone")
	output := e.kubectl(0, "", "healthgate", "rollback", "mr/addon", "--wait", "--timeout=1m")
	if e.expectText(output, "Warning: this also takes back revisions 3 ("); strings.Count(output, "Warning") != 1 {
		t.Error(output)
	}
	e.collectGarbage()
	e.expectRunning("2")
	e.expectText(e.kubectl(0, "", "healthgate", "rollback", addon), "has the payload of revision 2 already")

	t.Log("No writer can edit or drop the record.")
	mr := e.managedResource()
	record := mr.Annotations[v1alpha1.AnnotationHistory]
	for _, annotations := range []string{`{"healthgate.dev/history":"forged"}`, `{"healthgate.dev/history":null}`, "null"} {
		patched := e.managedResource()
		if e.patch(patched, `{"metadata":{"annotations":`+annotations+`}}`); patched.Annotations[v1alpha1.AnnotationHistory] != record {
			t.Errorf("after %s: got %v", annotations, patched.Annotations)
		}
	}
}

func TestARollbackOfGardenersManagedResourceWarnsAndShowsGaps(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	reconcileTo := func(tag string) {
		e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			return gardenermanagedresources.CreateForSeed(t.Context(), e.Client, e.ns, addon, false, map[string][]byte{"data.yaml": []byte(e.deployment("api", tag))})
		}))
	}
	reconcileTo("1")
	e.expectRunning("1")
	reconcileTo("broken")
	e.awaitApplied()
	e.expectText(e.kubectl(0, "", "healthgate", "rollback", "mr/addon"), "its next reconciliation undoes the rollback", "rolled back to revision 1")
	e.collectGarbage()
	e.expectRunning("1")

	t.Log("The webhook is not called for a ManagedResource that is ignored.")
	e.patch(e.managedResource(), `{"metadata":{"annotations":{"resources.gardener.cloud/ignore":"true"}}}`)
	reconcileTo("2")
	if rows := e.revisions(); len(rows) != 4 || rows[3].Gap != "unseen" || rows[2].Outcome != "Unknown" {
		t.Errorf("got %+v", rows)
	}
}

func TestTheRollbackOfAReleaseTakesBackItsBrokenClusters(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := e.clusters(3, dns("1"))
	shipTo(clusters, dns("broken"))
	bad := e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
	shipTo(clusters[:1], dns("fixed"))
	fixed := clusters[0].managedResource().Generation

	e.expectText(e.kubectl(2, "y\n", "healthgate", "releases", "rollback", bad.Name), "--yes")
	e.expectText(e.kubectl(0, "", "healthgate", "releases", "rollback", bad.Name, "--yes"),
		clusters[1].ns+"/addon: rolled back to revision 1", clusters[2].ns+"/addon: rolled back to revision 1")
	awaitHealthy(clusters)
	if clusters[0].managedResource().Generation != fixed {
		t.Error("the cluster with the fix was changed")
	}
	t.Log("The writer's next try is no rollback.")
	e.awaitAnswer(knownBad, "", clusters[1].trying(dns("broken")))
}
