package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

var (
	now     = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	earlier = now.Add(-30 * time.Minute)
)

// conds turns TYPE=STATUS[/REASON] into conditions that changed at the earlier time.
func conds(short ...string) string {
	var list []string
	for _, c := range short {
		typ, rest, _ := strings.Cut(c, "=")
		status, reason, _ := strings.Cut(rest, "/")
		list = append(list, fmt.Sprintf("{type: %s, status: %q, reason: %q, lastTransitionTime: %q}", typ, status, reason, earlier.Format(time.RFC3339)))
	}
	return "conditions: [" + strings.Join(list, ", ") + "]"
}

type example struct {
	spec, status string
	want         State
	message      string
	dated        bool
}

const lastRun = "lastScheduleTime: '2026-03-01T11:30:00Z'"

var examples = map[string][]example{
	"apps/v1 Deployment": {
		{"replicas: 2", "replicas: 2, updatedReplicas: 2, availableReplicas: 2, " + conds("Available=True"), Healthy, "2 of 2 replicas available", true},
		{"replicas: 2", "replicas: 2, updatedReplicas: 2, " + conds("Available=False"), Unhealthy, "0 of 2 replicas available", true},
		{"paused: true", conds("Available=False"), Unhealthy, "0 of 1 replica available", true},
		{"paused: true", "availableReplicas: 1", Suspended, "is paused, 1 of 1 replica available", false},
		{"replicas: 0", "", Suspended, "is scaled to zero", false},
		{"replicas: 2", "updatedReplicas: 1, " + conds("Progressing=False"), Unhealthy, "rollout is stuck with 1 of 2 replicas updated", true},
		{"", conds("ReplicaFailure=True"), Unhealthy, "cannot create or delete pods, 0 of 1 replica available", true},
		{"", "replicas: 1, updatedReplicas: 1, " + conds("Available=True", "Progressing=True/NewReplicaSetAvailable"), Unhealthy, "0 of 1 replica available", false},
		{"", "replicas: 2, updatedReplicas: 1, availableReplicas: 1", Progressing, "1 of 2 replicas still to be replaced", false},
		{"replicas: 4", "replicas: 4, updatedReplicas: 4, availableReplicas: 3", Progressing, "3 of 4 replicas available", false},
		{"", "observedGeneration: 1, " + conds("Available=False"), Progressing, "its controller has not yet seen generation 2", false},
		{"replicas: two", "", Unknown, "is not a valid Deployment: unrecognized type: int32", false},
	},
	"apps/v1 StatefulSet": {
		{"replicas: 3", "readyReplicas: 3", Healthy, "3 of 3 replicas ready", false},
		{"replicas: 3", "readyReplicas: 2", Unhealthy, "2 of 3 replicas ready", false},
		{"replicas: 3", "readyReplicas: 2, updatedReplicas: 1, updateRevision: b", Progressing, "1 of 3 replicas updated, 2 of 3 replicas ready", false},
		{"replicas: 3", "readyReplicas: 1, updatedReplicas: 1, updateRevision: b", Unhealthy, "1 of 3 replicas ready", false},
		{"replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", "readyReplicas: 3, updatedReplicas: 1, updateRevision: b", Healthy, "3 of 3 replicas ready", false},
		{"replicas: 1", "replicas: 2, readyReplicas: 2", Progressing, "scaling down from 2 replicas to 1", false},
		{"replicas: 0", "", Suspended, "is scaled to zero", false},
	},
	"apps/v1 DaemonSet": {
		{"", "", Healthy, "0 of 0 pods available", false},
		{"", "desiredNumberScheduled: 9, numberAvailable: 7", Unhealthy, "7 of 9 pods available", false},
		{"updateStrategy: {rollingUpdate: {maxUnavailable: 20%}}", "desiredNumberScheduled: 9, numberAvailable: 7", Progressing, "0 of 9 pods updated, 7 of 9 pods available", false},
		{"updateStrategy: {type: OnDelete}", "desiredNumberScheduled: 9, numberAvailable: 9", Healthy, "9 of 9 pods available", false},
	},
	"apps/v1 ReplicaSet": {
		{"", "availableReplicas: 1", Healthy, "1 of 1 replica available", false},
		{"", "", Progressing, "0 of 1 replica available", false},
		{"", "replicas: 1", Unhealthy, "0 of 1 replica available", false},
		{"", conds("ReplicaFailure=True"), Unhealthy, "cannot create or delete pods, 0 of 1 replica available", true},
	},
	"batch/v1 Job": {
		{"", conds("Complete=True"), Healthy, "has completed", true},
		{"", conds("Failed=True/BackoffLimitExceeded"), Unhealthy, "has failed with reason BackoffLimitExceeded", true},
		{"", "active: 1, failed: 2", Progressing, "pods: 1 active, 0 succeeded, 2 failed", false},
		{"suspend: true", "", Suspended, "is suspended", false},
	},
	"batch/v1 CronJob": {
		{"", "", Healthy, "has not been due yet", false},
		{"", lastRun + ", lastSuccessfulTime: '2026-03-01T11:30:00Z'", Healthy, "its last run succeeded", true},
		{"", lastRun + ", lastSuccessfulTime: '2026-03-01T10:00:00Z'", Unhealthy, "its last run did not succeed", true},
		{"", lastRun + ", active: [{name: a}]", Healthy, "a run is in progress", true},
		{"suspend: true", lastRun, Suspended, "is suspended", false},
	},
	"v1 Pod": {
		{"", "phase: Running, " + conds("Ready=True"), Healthy, "is ready", true},
		{"", "phase: Succeeded", Healthy, "has completed", false},
		{"", "phase: Failed", Unhealthy, "has failed", false},
		{"", "phase: Pending, initContainerStatuses: [{name: a, state: {waiting: {reason: ImagePullBackOff}}}]", Unhealthy, `is in ImagePullBackOff (container "a")`, false},
		{"", "phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]", Progressing, "is starting", false},
		{"", "phase: Pending, " + conds("PodScheduled=False/Unschedulable"), Unhealthy, "fits on no node", true},
		{"", "phase: Running, " + conds("Ready=False"), Unhealthy, "is running but not ready", true},
	},
	"v1 Node": {
		{"", conds("DiskPressure=False", "Ready=True"), Healthy, "Ready is True", true},
		{"", conds("Ready=Unknown/NodeStatusUnknown"), Unhealthy, "Ready is Unknown: NodeStatusUnknown", true},
		{"", conds("Ready=True", "DiskPressure=True"), Unhealthy, "DiskPressure is True", true},
		{"unschedulable: true", conds("Ready=True"), Suspended, "is ready but cordoned", false},
		{"", "", Progressing, "waiting for the kubelet to report", false},
	},
	"v1 Service": {
		{"", "", Healthy, "needs no load balancer", false},
		{"type: LoadBalancer", "", Progressing, "waiting for a load balancer address", false},
	},
	"networking.k8s.io/v1 Ingress": {{"", "loadBalancer: {ingress: [{hostname: a.example}]}", Healthy, "has a load balancer address", false}},
	"v1 PersistentVolumeClaim": {
		{"", "phase: Bound", Healthy, "is bound", false},
		{"", "phase: Pending", Progressing, "waiting for a volume", false},
		{"", "phase: Lost", Unhealthy, "has lost its volume", false},
	},
	"autoscaling/v2 HorizontalPodAutoscaler": {
		{"", conds("AbleToScale=True", "ScalingActive=True", "ScalingLimited=True"), Healthy, "ScalingActive is True", true},
		{"", conds("AbleToScale=False/FailedGetScale"), Unhealthy, "AbleToScale is False: FailedGetScale", true},
		{"", conds("AbleToScale=True", "ScalingActive=False/ScalingDisabled"), Suspended, "ScalingActive is False: ScalingDisabled", true},
		{"", "", Progressing, "waiting for the first metrics", false},
	},
	"policy/v1 PodDisruptionBudget": {
		{"", "currentHealthy: 1, desiredHealthy: 2, " + conds("DisruptionAllowed=False"), Unhealthy, "1 of 2 required pods healthy", false},
		{"", "currentHealthy: 2, desiredHealthy: 2, " + conds("DisruptionAllowed=False"), Healthy, "2 of 2 required pods healthy", false},
	},
	"apiextensions.k8s.io/v1 CustomResourceDefinition": {
		{"", conds("NamesAccepted=True", "Established=True"), Healthy, "Established is True", true},
		{"", conds("NamesAccepted=True", "Established=False/Installing"), Progressing, "Established is False: Installing", true},
		{"", conds("NamesAccepted=False/KindConflict"), Unhealthy, "NamesAccepted is False: KindConflict", true},
	},
	"apiregistration.k8s.io/v1 APIService": {{"", conds("Available=False/MissingEndpoints"), Unhealthy, "Available is False: MissingEndpoints", true}},
	"cert-manager.io/v1 Certificate": {
		{"", conds("Ready=True", "Issuing=False/Failed"), Healthy, "Ready is True", true},
		{"", conds("Ready=False", "Issuing=True"), Progressing, "Issuing is True", true},
		{"", conds("Ready=False", "Issuing=False/Failed"), Unhealthy, "Issuing is False: Failed", true},
		{"", "notAfter: '2026-03-01T11:30:00Z', " + conds("Ready=True"), Unhealthy, "expired at 2026-03-01T11:30:00Z", true},
	},
	"cert-manager.io/v1 Issuer": {
		{"", conds("Ready=False/ErrGetKeyPair"), Unhealthy, "Ready is False: ErrGetKeyPair", true},
		{"", "conditions: [{type: Ready, status: 'True', observedGeneration: 1}]", Progressing, "its controller has not yet seen generation 2", false},
	},
	"resources.gardener.cloud/v1alpha1 ManagedResource": {
		{"", conds("ResourcesApplied=True", "ResourcesHealthy=True", "ResourcesProgressing=False"), Healthy, "ResourcesHealthy is True", true},
		{"", "observedGeneration: 1, " + conds("ResourcesApplied=False/ApplyFailed"), Unhealthy, "ResourcesApplied is False: ApplyFailed", true},
		{"", conds("ResourcesApplied=True", "ResourcesHealthy=False"), Unhealthy, "ResourcesHealthy is False", true},
		{"", conds("ResourcesApplied=True", "ResourcesHealthy=Unknown/ChecksPending"), Progressing, "ResourcesHealthy is Unknown: ChecksPending", true},
		{"", conds("ResourcesApplied=True", "ResourcesHealthy=True", "ResourcesProgressing=True"), Progressing, "ResourcesProgressing is True", true},
	},
	"core.gardener.cloud/v1beta1 Shoot": {
		{"", conds("APIServerAvailable=True"), Healthy, "all conditions are True", true},
		{"", conds("APIServerAvailable=Unknown", "EveryNodeReady=False", "ControlPlaneHealthy=Progressing"), Unhealthy, "EveryNodeReady is False", true},
		{"", conds("APIServerAvailable=Unknown", "ControlPlaneHealthy=Progressing"), Unknown, "APIServerAvailable is Unknown", true},
		{"", "lastOperation: {type: Reconcile, state: Failed, description: no quota}", Unhealthy, "operation Reconcile is in state Failed: no quota", false},
		{"", "lastOperation: {type: Reconcile, state: Error, description: retrying}", Progressing, "operation Reconcile is in state Error: retrying", false},
		{"hibernation: {enabled: true}", "hibernated: true, " + conds("APIServerAvailable=True"), Suspended, "is hibernated", false},
		{"", "hibernated: true, " + conds("APIServerAvailable=True"), Progressing, "is waking up", false},
		{"", "", Unknown, "reports no conditions", false},
	},
	"core.gardener.cloud/v1beta1 Seed": {
		{"", conds("GardenletReady=True", "EmergencyStopShootReconciliations=False"), Healthy, "all conditions are True", true},
		{"", conds("GardenletReady=True", "SeedSystemComponentsHealthy=False"), Unhealthy, "SeedSystemComponentsHealthy is False", true},
	},
	"a.example/v1 Widget": {
		{"", "", Healthy, "Resource is current", false},
		{"", conds("Stalled=True"), Unhealthy, "Stalled is True", true},
		{"", conds("Reconciling=True"), Progressing, "is being reconciled", false},
	},
}

func parse(t *testing.T, kind, metadata, spec, status string) *unstructured.Unstructured {
	t.Helper()
	apiVersion, kind, _ := strings.Cut(kind, " ")
	if !strings.HasPrefix(status, "observedGeneration") {
		status = "observedGeneration: 2, " + status
	}
	obj := &unstructured.Unstructured{}
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {generation: 2, %s}\nspec: {%s}\nstatus: {%s}", apiVersion, kind, metadata, spec, status)
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestEachKindSaysWhatIsWrong(t *testing.T) {
	for kind, list := range examples {
		for _, e := range list {
			got := Of(parse(t, kind, "", e.spec, e.status), now)
			if got.State != e.want || got.Message != e.message || got.Reason == "" || got.Since.Equal(earlier) != e.dated {
				t.Errorf("%s: got %+v for %+v", kind, got, e)
			}
		}
	}
}

func TestMetadataCanDecideTheState(t *testing.T) {
	for _, c := range []struct {
		kind, metadata string
		want           State
	}{
		{"apps/v1 Deployment", "deletionTimestamp: '2026-03-01T11:30:00Z'", Progressing},
		{"resources.gardener.cloud/v1alpha1 ManagedResource", "annotations: {resources.gardener.cloud/ignore: 'true'}", Suspended},
		{"autoscaling/v1 HorizontalPodAutoscaler", `annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale", "status": "False"}]'}`, Unhealthy},
	} {
		if got := Of(parse(t, c.kind, c.metadata, "", ""), now); got.State != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
