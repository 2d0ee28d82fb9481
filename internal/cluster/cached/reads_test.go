package cached

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// cacheReaders are the packages that can see a cached object.
var cacheReaders = []string{
	"./health/...", "./internal/cluster/lookup", "./internal/collector", "./internal/controller/...", "./internal/gate",
	"./internal/guard/...", "./internal/history", "./internal/pods", "./internal/policy", "./internal/preflight", "./internal/resourcemanager/...", "./internal/rollout",
	"./internal/status", "./internal/workload",
}

// exception allows a file to read something that the caches drop.
type exception struct{ file, what, reason string }

// anything is for a file that never sees a cached object.
const anything = "anything that is dropped"

func (e exception) covers(r read) bool {
	return e.file == r.file && (e.what == r.what || e.what == anything)
}

const sameInWhatIf = "it is only compared between the two Shoots of an update, and the what-if upgrade does not change it"

const fromPlan = "its objects come from a payload and from direct reads"

var exceptions = []exception{
	{"health/clusterapi.go", `"cluster.x-k8s.io/paused"`, "its kinds are read directly"},
	{"health/deployment.go", "DeploymentCondition.Message", "it is copied, but never shown"},
	{"health/extension.go", `"gardener.cloud/operation"`, "checks read extension resources directly"},
	{"health/extension.go", `"gardener.cloud/timestamp"`, "checks read extension resources directly"},
	{"health/horizontalpodautoscaler.go", `"autoscaling.alpha.kubernetes.io/conditions"`, "the kind is not cached"},
	{"internal/controller/managedobjects/reconciler.go", "ObjectMeta.Labels", "its objects are read directly"},
	{"internal/controller/managedobjects/reconciler.go", "ObjectMeta.OwnerReferences", "its objects are read directly"},
	{"internal/controller/managedobjects/reconciler.go", `"app.kubernetes.io/managed-by"`, "its objects are read directly"},
	{"internal/controller/policy/backup.go", `"policy.json"`, "the ConfigMap is read directly"},
	{"internal/controller/registration/reconciler.go", "ObjectMeta.OwnerReferences", "webhook configurations keep their metadata"},
	{"internal/controller/registration/reconciler.go", `"cert-manager.io/inject-ca-from"`, "webhook configurations keep their metadata"},
	{"internal/controller/report/writer.go", `"report.json"`, "the ConfigMap is read directly"},
	{"internal/controller/remediation/add.go", "ObjectMeta.Labels", "watches of metadata keep all labels"},
	{"internal/controller/remediation/add.go", `"cluster.x-k8s.io/cluster-name"`, "watches of metadata keep all labels"},
	{"internal/controller/retry/reconciler.go", `"gardener.cloud/operation"`, "Shoots keep it"},
	{"internal/guard/managedresource/component.go", `"controllerinstallation-name"`, "ManagedResources keep all labels"},
	{"internal/guard/managedresource/component.go", `"controllerregistration-name"`, "ManagedResources keep all labels"},
	{"internal/guard/managedresource/component.go", `"kubernetes-version"`, "ManagedResources keep all labels"},
	{"internal/guard/managedresource/component.go", `"pool-name"`, "ManagedResources keep all labels"},
	{"internal/guard/managedresource/component.go", `"worker.gardener.cloud/kubernetes-version"`, "it is read from a payload"},
	{"internal/guard/managedresource/component.go", `"worker.gardener.cloud/pool"`, "it is read from a payload"},
	{"internal/guard/managedresource/component.go", "ShootSpec.DNS", "ownNames is called only in a review"},
	{"internal/guard/managedresource/inplace.go", `"gardener.cloud/purpose"`, "Secrets are read directly"},
	{"internal/guard/managedresource/rule_api_warning.go", anything, "it reads the target directly"},
	{"internal/guard/managedresource/references_held.go", anything, fromPlan},
	{"internal/guard/managedresource/refused_quota.go", anything, fromPlan},
	{"internal/guard/managedresource/rule_immutable_field.go", `"resources.gardener.cloud/delete-on-invalid-update"`, "a message names it"},
	{"internal/guard/managedresource/rule_service_orphaned.go", anything, fromPlan},
	{"internal/guard/shoot/maintenance.go", "ShootStatus.LastMaintenance", "it is kept if the stages have denied it, and any other is read only in a review"},
	{"internal/guard/shoot/match.go", `"gardener.cloud/operation"`, "the API server evaluates it"},
	{"internal/guard/shoot/noderoll.go", `"gardener.cloud/operation"`, sameInWhatIf},
	{"internal/guard/shoot/pool.go", anything, sameInWhatIf},
	{"internal/guard/shoot/status.go", "ShootStatus.TechnicalID", "only the command line shows it"},
	{"internal/guard/shoot/strip.go", `"gardener.cloud/operation"`, "it is what keeps the annotation"},
	{"internal/guard/shoot/strip.go", "ShootStatus.LastMaintenance", "it is what keeps the field"},
	{"internal/guard/strip.go", `"healthgate.dev/history"`, "it is what drops the annotation"},
	{"internal/history/hold.go", `"reference.resources.gardener.cloud/secret-"`, "only clients call HoldSecrets"},
	{"internal/history/record.go", `"healthgate.dev/history"`, "Of is called only in a review and by clients"},
	{"internal/pods/pods.go", `"controller-revision-hash"`, "pods are read directly"},
	{"internal/pods/pods.go", `"pod-template-hash"`, "pods are read directly"},
	{"internal/policy/check.go", "ObjectMeta.Labels", "the kinds that checks attach to keep all labels"},
	{"internal/preflight/pools.go", anything, "its Shoots come from a request, a file or a direct read"},
	{"internal/preflight/rule_pods_unplaceable.go", `"worker.gardener.cloud/kubernetes-version"`, "pods are read directly"},
	{"internal/preflight/rule_webhook_unavailable.go", `"kubernetes.io/metadata.name"`, "namespaces are read directly"},
	{"internal/resourcemanager/origin.go", `"resources.gardener.cloud/origin"`, "OriginOf is called only in a review"},
	{"internal/resourcemanager/annotations.go", "ObjectMeta.Labels", "Keeps is called only in a review"},
	{"internal/resourcemanager/annotations.go", `"resources.gardener.cloud/garbage-collectable-reference"`, "Keeps is called only in a review"},
	{"internal/resourcemanager/annotations.go", `"resources.gardener.cloud/keep-object"`, "Keeps is called only in a review"},
	{"internal/resourcemanager/annotations.go", `"resources.gardener.cloud/delete-on-invalid-update"`, "MayRecreate gets objects of a payload"},
	{"internal/resourcemanager/collector.go", `"reference.resources.gardener.cloud/secret-"`, "it only makes a key"},
	{"internal/resourcemanager/keep.go", anything, "it builds dry runs from a payload and direct reads"},
	{"internal/resourcemanager/plan/deletions.go", "ObjectReference.Labels", "only Keeps reads the copy, in a review"},
	{"internal/resourcemanager/plan/plan.go", "ObjectMeta.Labels", "a Plan is made only in a review"},
	{"internal/resourcemanager/plan/plan.go", "ObjectReference.Labels", "a Plan is made only in a review"},
	{"internal/resourcemanager/request.go", anything, "it builds dry runs from a payload and direct reads"},
	{"internal/status/own.go", `"healthgate.dev/history"`, "uninstall reads directly"},
}

// This test goes by the source, so it needs no case that exercises a read. It cannot see reads through unstructured
// maps, CEL or keys that are not constant, nor what a function of another package reads of an object that it is given,
// nor that a list has lost entries. TestStrippedObjectsGiveTheSameResults covers those as far as its cases go.
func TestNoCodeReadsWhatTheCachesDrop(t *testing.T) {
	for _, problem := range problems(droppedReads(t, cacheReaders...), exceptions) {
		t.Error(problem)
	}
}

func problems(reads []read, allowed []exception) (found []string) {
	for _, r := range reads {
		if !slices.ContainsFunc(allowed, func(e exception) bool { return e.covers(r) }) {
			found = append(found, fmt.Sprintf("%s:%d reads %s, which is empty in a cached object. Keep it in %s. Or, if this code only "+
				"sees objects from a request or a direct read, add it to the exceptions in reads_test.go.", r.file, r.line, r.what, r.droppedBy))
		}
	}
	for _, e := range allowed {
		if !slices.ContainsFunc(reads, e.covers) {
			found = append(found, fmt.Sprintf("%s no longer reads %s, or the caches keep it. Remove the exception (%s).", e.file, e.what, e.reason))
		}
	}
	return found
}

// The negative control.
func TestANewRuleThatReadsDroppedFieldsIsFound(t *testing.T) {
	const dir = "internal/cluster/cached/testdata/newrule"
	reads := droppedReads(t, "./"+dir)
	var got []string
	for _, r := range reads {
		got = append(got, r.what+" by "+r.droppedBy)
	}
	want := []string{
		"ShootSpec.Networking by shoot.strip",
		"Machine.Type by shoot.strip",
		"Shoot.Finalizers by shoot.strip",
		"Shoot.OwnerReferences by shoot.strip",
		"Shoot.GenerateName by shoot.strip",
		"ObjectMeta.Labels by guard.StripMetadata",
		"ObjectReference.UID by managedresource.strip",
		"DeploymentSpec.Template by cached.strip",
		`"owner" by guard.CachedKeys`,
		`"gardener.cloud/operation" by guard.CachedKeys`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}

	allowed := []exception{{dir + "/rule.go", "Shoot.Finalizers", "it applies"}, {"other.go", "Machine.Type", "it is stale"}}
	if found := problems(reads[1:3], allowed); len(found) != 2 {
		t.Errorf("want the read of Machine.Type and the stale exception, got %q", found)
	}
}
