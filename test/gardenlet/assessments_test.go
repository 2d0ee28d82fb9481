package gardenlet_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	gardenerhealth "github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/healthgate/healthgate/health"
)

// gardenersVerdict is nil for an object that Gardener finds healthy and rolled out.
type gardenersVerdict func(*testing.T, *unstructured.Unstructured) error

func verdictOf[T any](check func(*T) error, progressing ...func(*T) (bool, string)) gardenersVerdict {
	return func(t *testing.T, obj *unstructured.Unstructured) error {
		t.Helper()
		var typed T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed); err != nil {
			t.Fatal(err)
		}
		for _, isProgressing := range progressing {
			if is, why := isProgressing(&typed); is {
				return errors.New(why)
			}
		}
		return check(&typed)
	}
}

// combinations takes one entry of each list, in every way.
func combinations(lists ...[]string) []string {
	combined := []string{""}
	for _, list := range lists {
		var longer []string
		for _, start := range combined {
			for _, entry := range list {
				longer = append(longer, start+entry)
			}
		}
		combined = longer
	}
	return combined
}

// anyCondition lists a condition as absent, and with each status for the present and the previous generation.
func anyCondition(typ string, more ...string) []string {
	list := []string{""}
	for _, status := range append(more, "True", "False", "Unknown") {
		for _, generation := range []int{1, 2} {
			list = append(list, fmt.Sprintf("{type: %s, status: %q, observedGeneration: %d, lastTransitionTime: '2026-01-01T00:00:00Z'}, ", typ, status, generation))
		}
	}
	return list
}

// anyField lists a field as absent, and with each value.
func anyField(name string, values ...string) []string {
	list := []string{""}
	for _, value := range values {
		list = append(list, name+": "+value+", ")
	}
	return list
}

func anyConditions(lists ...[]string) []string {
	return combinations([]string{"conditions: ["}, combinations(lists...), []string{"], "})
}

func TestAnObjectIsHealthyExactlyIfGardenerSaysSo(t *testing.T) {
	observed := anyField("observedGeneration", "1", "2")
	monitoring := combinations(anyField("availableReplicas", "1", "2"), anyField("updatedReplicas", "1", "2"),
		anyConditions(anyCondition("Available", "Degraded"), anyCondition("Reconciled")))
	states := anyField("state", "Pending", "Waiting", "Ready", "Error", "Revoked")
	operations := combinations(observed, anyField("lastError", "{description: a}"),
		anyField("lastOperation", combinations([]string{"{lastUpdateTime: '2026-01-01T00:00:00Z', state: "}, []string{"Pending}", "Processing}", "Succeeded}", "Error}", "Failed}", "Aborted}"})...))
	requests := anyField("annotations", "{gardener.cloud/operation: reconcile}", "{gardener.cloud/timestamp: '2026-01-01T00:00:00.5Z'}", "{gardener.cloud/timestamp: '2026-01-01T00:00:01Z'}")

	for _, c := range []struct {
		kind               string
		verdict            gardenersVerdict
		metadata, statuses []string
	}{
		{"monitoring.coreos.com/v1 Prometheus", verdictOf(gardenerhealth.CheckPrometheus, gardenerhealth.IsPrometheusProgressing), nil, monitoring},
		{"monitoring.coreos.com/v1 Alertmanager", verdictOf(gardenerhealth.CheckAlertmanager, gardenerhealth.IsAlertmanagerProgressing), nil, monitoring},
		{"autoscaling.k8s.io/v1 VerticalPodAutoscaler", verdictOf(gardenerhealth.CheckVerticalPodAutoscaler), nil,
			combinations(observed, anyConditions(anyCondition("ConfigUnsupported"), anyCondition("RecommendationProvided")))},
		{"cert.gardener.cloud/v1alpha1 Certificate", verdictOf(gardenerhealth.CheckCertificate, gardenerhealth.IsCertificateProgressing), nil,
			combinations(observed, states, anyConditions(anyCondition("Ready")))},
		{"cert.gardener.cloud/v1alpha1 Issuer", verdictOf(gardenerhealth.CheckCertificateIssuer, gardenerhealth.IsCertificateIssuerProgressing), nil, combinations(observed, states)},
		{"druid.gardener.cloud/v1alpha1 Etcd", verdictOf(gardenerhealth.CheckEtcd), nil,
			combinations([]string{"observedGeneration: 2, "}, anyField("ready", "true", "false"), anyConditions(anyCondition("BackupReady")))},
		{"extensions.gardener.cloud/v1alpha1 Worker", verdictOf(func(w *extensionsv1alpha1.Worker) error { return gardenerhealth.CheckExtensionObject(w) }), requests, operations},
		{"core.gardener.cloud/v1beta1 BackupEntry", verdictOf(func(e *gardencorev1beta1.BackupEntry) error { return gardenerhealth.CheckBackupEntry(e) }), requests, operations},
		{"seedmanagement.gardener.cloud/v1alpha1 ManagedSeed", verdictOf(gardenerhealth.CheckManagedSeed), nil,
			combinations(observed, anyConditions(anyCondition("ShootReconciled"), anyCondition("SeedRegistered")))},
		{"machine.sapcloud.io/v1alpha1 MachineDeployment", verdictOf(gardenerhealth.CheckMachineDeployment), nil, combinations(observed, []string{"updatedReplicas: 2, "},
			anyConditions(anyCondition("Available"), anyCondition("Progressing")[:5], anyCondition("Frozen")[:4], anyCondition("ReplicaFailure")[:4]))},
		{"v1 ReplicationController", verdictOf(gardenerhealth.CheckReplicationController), nil,
			combinations(observed, anyField("replicas", "2"), []string{"", "readyReplicas: 1, availableReplicas: 1", "readyReplicas: 2, availableReplicas: 2"})},
	} {
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		if c.metadata == nil {
			c.metadata = []string{""}
		}
		healthy := map[bool]int{}
		for _, rest := range combinations([]string{"metadata: {generation: 2, "}, c.metadata, []string{"}, status: {"}, c.statuses) {
			obj, text := &unstructured.Unstructured{}, fmt.Sprintf("# YAML\n{apiVersion: %s, kind: %s, spec: {replicas: 2}, %s}}", apiVersion, kind, rest)
			if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
				t.Fatal(err, text)
			}
			ours, theirs := health.Of(obj, time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)), c.verdict(t, obj)
			if healthy[theirs == nil]++; (ours.State == health.Healthy) != (theirs == nil) {
				t.Fatalf("%s\nWe say %s (%s), and Gardener says: %v", text, ours.State, ours.Message, theirs)
			}
		}
		if t.Logf("%s: %d healthy, %d not", kind, healthy[true], healthy[false]); len(healthy) < 2 {
			t.Errorf("%s: the statuses must get both verdicts", kind)
		}
	}
}
