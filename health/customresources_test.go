package health

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// fresh moves the conditions' change to a minute ago.
func fresh(status string) string { return strings.ReplaceAll(status, "11:30:00Z", "11:59:00Z") }

// withFields adds fields to the first condition.
func withFields(fields, status string) string {
	return strings.Replace(status, "{type:", "{"+fields+", type:", 1)
}

type customExample struct {
	spec, status string
	want         State
	words        string
}

const (
	succeeded = "lastOperation: {type: Reconcile, state: Succeeded, lastUpdateTime: '2026-03-01T11:30:00Z'}"
	oneOfTwo  = "availableReplicas: 1, updatedReplicas: 1, "
)

var customExamples = map[string][]customExample{
	"v1 ReplicationController": {
		{"selector: {a: b}", "replicas: 1", Unhealthy, "0 of 1 replica available"},
		{"selector: {a: b}", "availableReplicas: 1", Healthy, ""},
	},
	"monitoring.coreos.com/v1 Prometheus": {
		{"", oneOfTwo + conds("Available=True", "Reconciled=True"), Healthy, "1 of 1 replica available"},
		{"", conds("Available=False"), Unhealthy, "0 of 1 replica available"},
		{"", fresh(conds("Available=False")), Progressing, "0 of 1 replica available"},
		{"shards: 2", "availableReplicas: 1, updatedReplicas: 2, " + fresh(conds("Available=Degraded")), Unhealthy, "1 of 2 replicas available"},
		{"replicas: 2", oneOfTwo + fresh(conds("Available=Degraded")), Progressing, "1 of 2"},
		{"replicas: 2", oneOfTwo + conds("Available=Degraded"), Unhealthy, "1 of 2"},
		{"", oneOfTwo + conds("Available=True", "Reconciled=False"), Unhealthy, "cannot apply its spec"},
		{"", withFields("observedGeneration: 1", conds("Available=False")), Progressing, "generation 2"},
		{"replicas: 0", conds("Available=False"), Suspended, "zero"},
		{"paused: true", conds("Available=True"), Suspended, "paused"},
		{"", conds("Available=Unknown"), Unknown, "cannot tell"},
		{"", "", Progressing, "waiting"},
	},
	"druid.gardener.cloud/v1alpha1 Etcd": {
		{"", "ready: true, " + conds("Ready=True", "BackupReady=True"), Healthy, "is ready"},
		{"", "observedGeneration: 1, " + conds("Ready=False"), Unhealthy, "quorum"},
		{"", "ready: true, " + conds("Ready=True", "BackupReady=False"), Unhealthy, "backups"},
		{"", "ready: true, " + conds("Ready=True", "BackupReady=Unknown"), Progressing, "backup"},
		{"", "ready: true, lastErrors: [{code: ERR_SYNC}]", Unhealthy, "cannot apply"},
		{"", fresh(conds("Ready=True", "AllMembersReady=False")), Unhealthy, "members"},
		{"", fresh(conds("Ready=True", "AllMembersReady=False", "AllMembersUpdated=False")), Progressing, "members"},
		{"", conds("Ready=True", "AllMembersReady=False", "AllMembersUpdated=False"), Unhealthy, "members"},
		{"replicas: 0", conds("Ready=False"), Suspended, "zero"},
	},
	"druid.gardener.cloud/v1alpha1 EtcdCopyBackupsTask": {
		{"", conds("Failed=True"), Unhealthy, ""}, {"", conds("Succeeded=True"), Healthy, ""}, {"", "", Progressing, ""},
	},
	"autoscaling.k8s.io/v1 VerticalPodAutoscaler": {
		{"", conds("ConfigUnsupported=True"), Unhealthy, "ConfigUnsupported"},
		{"", "observedGeneration: 1, " + conds("RecommendationProvided=False", "NoPodsMatched=True"), Healthy, ""},
	},
	"cert.gardener.cloud/v1alpha1 Certificate": {
		{"", "state: Ready, " + conds("Ready=True"), Healthy, ""},
		{"", "state: Pending, " + conds("Ready=False"), Progressing, "waiting"},
		{"", "state: Revoked", Unhealthy, "Revoked"},
		{"", "observedGeneration: 1, state: Error", Progressing, "generation 2"},
	},
	"cert.gardener.cloud/v1alpha1 Issuer": {{"", "state: Error, message: no account", Unhealthy, "no account"}, {"", "state: Ready", Healthy, ""}},
	"extensions.gardener.cloud/v1alpha1 Worker": {
		{"", succeeded, Healthy, "Succeeded"},
		{"", "lastOperation: {state: Processing}, lastError: {description: no quota}", Unhealthy, "no quota"},
		{"", "lastOperation: {state: Error}", Unhealthy, "Error"},
		{"", "observedGeneration: 1, " + succeeded, Progressing, "generation 2"},
		{"", succeeded + ", " + conds("EveryNodeReady=False"), Unhealthy, "EveryNodeReady"},
		{"", succeeded + ", " + conds("EveryNodeReady=False/HealthGateUnhealthy", "MachinesPreserved=False"), Healthy, ""},
		{"", "", Progressing, "first operation"},
	},
	"core.gardener.cloud/v1beta1 ControllerInstallation": {
		{"", conds("Valid=True", "Installed=True", "Healthy=True", "Progressing=False", "Required=False"), Healthy, ""},
		{"", conds("Valid=True", "Installed=True", "Healthy=True", "Progressing=True"), Progressing, ""},
		{"", conds("Valid=False"), Unhealthy, "Valid"},
	},
	"seedmanagement.gardener.cloud/v1alpha1 ManagedSeed": {
		{"", conds("ShootReconciled=True", "SeedRegistered=True"), Healthy, ""},
		{"", fresh(conds("ShootReconciled=False", "SeedRegistered=True")), Progressing, ""},
		{"", conds("ShootReconciled=True", "SeedRegistered=False"), Unhealthy, "SeedRegistered"},
	},
	"machine.sapcloud.io/v1alpha1 MachineDeployment": {
		{"", conds("Available=True", "Frozen=True"), Unhealthy, "Frozen"},
		{"", fresh(conds("Available=False")), Progressing, ""},
		{"replicas: 2", "updatedReplicas: 1, " + conds("Available=True"), Progressing, "1 of 2 machines"},
		{"", conds("Available=True"), Healthy, ""},
	},
	"gateway.networking.k8s.io/v1 Gateway": {
		{"", conds("Accepted=True", "Programmed=True") + ", listeners: [{" + conds("Conflicted=False", "OverlappingTLSConfig=True") + "}]", Healthy, ""},
		{"", conds("Accepted=Unknown/Pending", "Programmed=Unknown/Pending"), Progressing, "Pending"},
		{"", fresh(conds("Accepted=True", "Programmed=False/AddressNotAssigned")), Progressing, "Programmed"},
		{"", conds("Accepted=True", "Programmed=False/AddressNotAssigned"), Unhealthy, "Programmed"},
		{"", conds("Accepted=True") + ", listeners: [{}, {" + conds("Conflicted=True") + "}]", Unhealthy, "in status.listeners[1], Conflicted is True"},
	},
	"gateway.networking.k8s.io/v1 GatewayClass": {{"", conds("Accepted=False/Waiting"), Progressing, ""}, {"", conds("Accepted=True", "SupportedVersion=False"), Healthy, ""}},
	"gateway.networking.k8s.io/v1 HTTPRoute": {
		{"", "parents: [{" + conds("Accepted=True") + "}, {" + conds("Accepted=True", "ResolvedRefs=False") + "}]", Unhealthy, "parents[1], ResolvedRefs"},
		{"", "parents: [{" + withFields("observedGeneration: 1", conds("Accepted=False")) + "}]", Progressing, "generation 2"},
		{"", "parents: [{" + withFields("observedGeneration: 1", conds("Accepted=False")) + "}, {" + conds("Accepted=True") + "}]", Healthy, "parents[1]"},
		{"", "parents: []", Progressing, "waiting"},
	},
	"gateway.networking.k8s.io/v1 BackendTLSPolicy": {{"", "ancestors: [{" + conds("Accepted=False/Conflicted") + "}]", Unhealthy, "ancestors[0]"}},
	"helm.toolkit.fluxcd.io/v2 HelmRelease": {
		{"", conds("Ready=True"), Healthy, ""},
		{"", "observedGeneration: -1, " + withFields("observedGeneration: 2", fresh(conds("Ready=False/InstallFailed", "Reconciling=True"))), Unhealthy, "InstallFailed"},
		{"", "observedGeneration: 1, " + withFields("observedGeneration: 1", conds("Ready=False")), Progressing, "generation 2"},
		{"", fresh(conds("Ready=False/DependencyNotReady")), Progressing, ""},
		{"", conds("Ready=Unknown/Progressing"), Progressing, ""},
		{"", conds("Stalled=True"), Unhealthy, "Stalled"},
		{"suspend: true", conds("Ready=False"), Suspended, ""},
	},
	"source.toolkit.fluxcd.io/v1 HelmRepository": {{"type: oci", "observedGeneration: -1", Healthy, "OCI"}, {"", "observedGeneration: -1", Progressing, ""}},
	"keda.sh/v1alpha1 ScaledObject": {
		{"", conds("Ready=True", "Active=False", "Fallback=False", "Paused=Unknown"), Healthy, ""},
		{"", conds("Ready=Unknown", "Active=Unknown"), Progressing, "waiting"},
		{"", conds("Ready=Unknown/PartialTriggerError"), Unhealthy, "PartialTriggerError"},
		{"", conds("Ready=True", "Fallback=True"), Unhealthy, "Fallback"},
		{"", conds("Ready=True", "HPAActive=False"), Unhealthy, "HPAActive"},
		{"", conds("Ready=False", "Paused=True"), Suspended, ""},
	},
	"eventing.keda.sh/v1alpha1 CloudEventSource": {{"", conds("Active=False"), Unhealthy, ""}},
	"cluster.x-k8s.io/v1beta1 Cluster": {
		{"", conds("Ready=True"), Healthy, ""},
		{"", withFields("severity: Error", fresh(conds("Ready=False"))), Unhealthy, ""},
		{"", withFields("severity: Warning", fresh(conds("Ready=False"))), Progressing, ""},
		{"", withFields("severity: Warning", conds("Ready=False")), Unhealthy, ""},
		{"", withFields("severity: Info", conds("Ready=False")), Progressing, ""},
		{"", "failureReason: InvalidConfiguration, " + conds("Ready=True"), Unhealthy, "InvalidConfiguration"},
		{"paused: true", "phase: Failed", Suspended, ""},
	},
	"cluster.x-k8s.io/v1beta2 Cluster": {
		{"", conds("Available=True", "Paused=False", "RollingOut=False"), Healthy, ""},
		{"", conds("Available=False"), Unhealthy, "Available"},
		{"", "phase: Provisioning, " + conds("Available=False"), Progressing, ""},
		{"", conds("Available=True", "RollingOut=True", "TopologyReconciled=False/ClusterUpgrading"), Progressing, "RollingOut"},
		{"", conds("Available=True", "TopologyReconciled=False/ReconcileFailed"), Unhealthy, "TopologyReconciled"},
		{"", "deprecated: {v1beta1: {failureReason: Old, " + conds("Ready=False") + "}}, " + conds("Available=True"), Healthy, ""},
	},
	"cluster.x-k8s.io/v1beta2 MachinePool":                      {{"", "deprecated: {v1beta1: {" + conds("Ready=False") + "}}, " + conds("Paused=False"), Unhealthy, "Ready"}},
	"cluster.x-k8s.io/v1beta2 MachineSet":                       {{"", conds("MachinesReady=False"), Unhealthy, "MachinesReady"}},
	"cluster.x-k8s.io/v1beta2 MachineHealthCheck":               {{"", conds("RemediationAllowed=False"), Unhealthy, ""}},
	"controlplane.cluster.x-k8s.io/v1beta1 KubeadmControlPlane": {{"", conds("Available=True", "Ready=False"), Unhealthy, "Ready"}},
}

func TestCustomResourcesAreJudgedByTheirOwnAPI(t *testing.T) {
	for kind, list := range customExamples {
		for _, e := range list {
			if got := Of(parse(t, kind, "", e.spec, e.status), now); got.State != e.want || !strings.Contains(got.Message, e.words) || got.Reason == "" || got.Guess {
				t.Errorf("%s: got %+v for %+v", kind, got, e)
			}
		}
	}
}

func TestAnyOtherKindIsJudgedByConvention(t *testing.T) {
	for _, e := range []struct {
		spec, status string
		want         State
		guess        bool
	}{
		{"", conds("Ready=False"), Unhealthy, true},
		{"", conds("Available=False"), Unhealthy, true},
		{"", conds("Ready=True", "Degraded=True"), Unhealthy, true},
		{"", conds("Reconciling=True", "Ready=False"), Unhealthy, true},
		{"", "observedGeneration: 1, " + withFields("observedGeneration: 2", conds("Ready=False")), Unhealthy, true},
		{"", "conditions: [1, {type: Ready, status: false, lastUpdateTime: '2026-03-01T11:30:00Z'}]", Unhealthy, true},
		{"", "observedGeneration: '2', " + conds("Available=False"), Unhealthy, true},
		{"", "phase: Failed", Unhealthy, true},
		{"", "state: UPDATE_ERROR, conditions: {a: b}", Unhealthy, true},
		{"", "phase: CreateFailed", Unhealthy, true},
		{"", "state: 'error: not found'", Unhealthy, true},
		{"", conds("Stalled=True", "Ready=False"), Unhealthy, false},

		{"", fresh(conds("Degraded=True")), Progressing, true},
		{"", "conditions: [{type: Available, status: 'False'}]", Progressing, true},
		{"", "conditions: [{type: Ready, status: 'False', lastTransitionTime: '1970-01-01T00:00:00Z'}]", Progressing, true},
		{"", "conditions: [{type: Ready, status: 'False', lastTransitionTime: yesterday}]", Progressing, true},
		{"", conds("Ready=Unknown"), Progressing, false},
		{"", withFields("severity: Info", conds("Ready=False")), Progressing, false},
		{"", withFields("observedGeneration: 1", conds("Ready=False")), Progressing, false},
		{"", "observedGeneration: 1, phase: Failed, " + conds("Ready=False", "Stalled=True"), Progressing, false},
		{"suspend: true", conds("Ready=False"), Suspended, false},
		{"replicas: 0", conds("Available=False"), Suspended, false},
		{"", conds("Available=True", "Degraded=False", "Upgradeable=False"), Healthy, false},
		{"", "observedGeneration: 5c8f, " + conds("Available=True"), Healthy, false},
		{"", "phase: Failover, state: NoError", Healthy, false},
		{"", "phase: ErrorFree, state: '3 done, 0 failed'", Healthy, false},
		{"", "phase: 3, state: {failed: 0}", Healthy, false},
		{"", "conditions: ready", Unknown, false},
	} {
		if got := Of(parse(t, "a.example/v1 Widget", "", e.spec, e.status), now); got.State != e.want || got.Guess != e.guess {
			t.Errorf("got %+v for %+v", got, e)
		}
	}
}

func TestAResultSaysWhenPatienceEnds(t *testing.T) {
	widget := parse(t, "a.example/v1 Widget", "name: w", "", fresh(conds("Ready=False")))
	runner := Runner{Seed: fake.NewClientBuilder().WithObjects(widget).Build()}
	checks := []Check{{Probe: ObjectProbe(widget.GroupVersionKind(), client.ObjectKey{Name: "w"}, nil)}}
	end := now.Add(14 * time.Minute)
	if got := runner.Run(t.Context(), Subject{}, checks, now)[0]; got.State() != Progressing || !got.TurnsFalse.Equal(end) {
		t.Errorf("before the end: %+v", got)
	}
	if got := runner.Run(t.Context(), Subject{}, checks, end.Add(time.Millisecond))[0]; got.State() != Unhealthy || !got.TurnsFalse.IsZero() {
		t.Errorf("after the end: %+v", got)
	}
}

func TestAStatusOfAnyShapeGetsAState(t *testing.T) {
	for kind := range assessors {
		for _, status := range []any{nil, "text", []any{nil}, map[string]any{"conditions": []any{nil, map[string]any{}}, "parents": []any{nil}, "lastErrors": []any{nil}}} {
			obj := &unstructured.Unstructured{Object: map[string]any{"status": status}}
			obj.SetGroupVersionKind(kind.WithVersion("v1"))
			if got := Of(obj, now); got.State == "" || got.Reason == "" {
				t.Errorf("%s with %v: got %+v", kind, status, got)
			}
		}
	}
}
