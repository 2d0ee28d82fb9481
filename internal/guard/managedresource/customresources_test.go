package managedresource

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/status"
)

const (
	widgetKind     = "a.example/v1 Widget"
	prometheusKind = "monitoring.coreos.com/v1 Prometheus"
	autoscalerKind = "autoscaling.k8s.io/v1 VerticalPodAutoscaler"
)

func reporting(typ, value string, age time.Duration) string {
	return fmt.Sprintf("status: {conditions: [{type: %s, status: %q, reason: Broken, message: S3CR3T, lastTransitionTime: %q}]}", typ, value, guardtest.Ago(age))
}

// holding puts an object into both payloads and the cluster.
func holding(kind, name, live string) func(*scenario) {
	return func(r *scenario) {
		manifest := guardtest.Object(kind, name, "")
		r.before, r.after, r.Live = append(r.before, manifest), append(r.after, manifest), append(r.Live, manifest+live)
	}
}

func checking(kind, name string, threshold time.Duration) func(*scenario) {
	return func(r *scenario) {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		check := v1alpha1.Check{
			Name: name, ConditionType: "DependencyUp", AttachTo: v1alpha1.Attachment{Kind: "ManagedResource"},
			Object: &v1alpha1.CheckedObject{APIVersion: apiVersion, Kind: kind, Name: name},
		}
		if threshold > 0 {
			check.ProgressingThreshold = &metav1.Duration{Duration: threshold}
			stored := guardtest.Condition("DependencyUp", "Progressing", time.Hour)
			stored.Reason = "HealthGateProgressing"
			r.old.Status.Conditions = append(r.old.Status.Conditions, stored)
		}
		r.Policy.Checks = append(r.Policy.Checks, check)
	}
}

func operatorRole(group string) string {
	return guardtest.Object("rbac.authorization.k8s.io/v1 ClusterRole", "operator", "rules: [{apiGroups: ['"+group+"'], resources: ['*'], verbs: [get]}]")
}

func unchanged(manifest string) func(*scenario) {
	return func(r *scenario) {
		r.before, r.after, r.Live = append(r.before, manifest), append(r.after, manifest), append(r.Live, manifest)
	}
}

func TestOnlyACustomResourceThatRunsPodsHoldsARollout(t *testing.T) {
	down := holding(prometheusKind, "p", reporting("Available", "False", time.Hour))
	const mounting = "\n      volumes: [{name: a, configMap: {name: shared}}]"
	judgeVariants(t, imageBump, []variant{
		{"Prometheus", down, held + `: Prometheus "p" has been unhealthy for 60m (0 of 1 replica available)`},
		{"for a moment", holding(prometheusKind, "p", reporting("Available", "False", time.Minute)), ""},
		{"the update changes it", both(down, func(r *scenario) { r.after[1] += "spec: {replicas: 2}" }), ""},
		{"the payload has its operator", both(down, unchanged(operatorRole("monitoring.coreos.com"))), warned + ": may hold the operator"},
		{"the payload has another operator", both(down, unchanged(operatorRole("a.example"))), held},
		{"its pods may mount what changes", both(down, func(r *scenario) {
			r.after[0] += mounting
			r.after = append(r.after, guardtest.Object("v1 ConfigMap", "shared", ""))
		}), warned + `: ConfigMap "shared" may be the cure`},
		{"Etcd", holding("druid.gardener.cloud/v1alpha1 Etcd", "e", reporting("Ready", "False", time.Hour)), held + ": has no quorum"},
		{"only its backup", holding("druid.gardener.cloud/v1alpha1 Etcd", "e", strings.Replace(reporting("BackupReady", "False", time.Hour), "{", "{readyReplicas: 1, ", 1)), warned + ": nine tenths"},
		{"an autoscaler", holding(autoscalerKind, "v", reporting("ConfigUnsupported", "True", time.Hour)), ""},
		{"a HelmRelease", holding("helm.toolkit.fluxcd.io/v2 HelmRelease", "h", reporting("Ready", "False", time.Hour)), ""},
		{"a guess", holding(widgetKind, "w", reporting("Ready", "False", time.Hour)), ""},
		{"custom health replaces the assessment", both(down, func(r *scenario) {
			r.Policy.CustomHealth = []v1alpha1.CustomHealth{{APIVersion: "monitoring.coreos.com/v1", Kind: "Prometheus", Current: "true"}}
		}), ""},
	})
}

func TestAChangeToAHealthyPrometheusMayBeTheCure(t *testing.T) {
	r := heldRollout(t)
	holding(prometheusKind, "p", "status: {availableReplicas: 1, updatedReplicas: 1, conditions: [{type: Available, status: 'True'}, {type: Reconciled, status: 'True'}]}")(r)
	r.after[2] += "spec: {retention: 1d}"
	guardtest.Expect(t, r.judge(), warned+`: the change to Prometheus "p" may be the cure`)
}

func TestACheckHoldsForAnAssessedKindButNotForAGuess(t *testing.T) {
	const release = "helm.toolkit.fluxcd.io/v2 HelmRelease"
	failing := both(holding(release, "h", reporting("Ready", "False", time.Hour)), checking(release, "h", 0))
	judgeVariants(t, imageBump, []variant{
		{"assessed", failing, "deny dependency-unhealthy"},
		{"beside its operator", both(failing, unchanged(operatorRole("*"))), "warn dependency-unhealthy: may hold the operator"},
		{"not ready", both(holding(widgetKind, "w", reporting("Ready", "False", time.Hour)), checking(widgetKind, "w", 0)), ""},
		{"stalled", both(holding(widgetKind, "w", reporting("Stalled", "True", time.Hour)), checking(widgetKind, "w", 0)), "deny dependency-unhealthy"},
	})

	for live, want := range map[string]gardencorev1beta1.ConditionStatus{"status: {phase: Failed}": "Progressing", reporting("Ready", "False", time.Hour): "False"} {
		r := imageBump(t)
		both(holding(widgetKind, "w", live), checking(widgetKind, "w", time.Minute))(r)
		if got := health.FindCondition(reportOn(t.Context(), r.withSecrets(), r.old).Conditions, "DependencyUp"); got.Status != want {
			t.Errorf("past the threshold, with %s: got %+v", live, got)
		}
	}
}

func TestAGuessDoesNotUseUpTheThresholdOfACheck(t *testing.T) {
	r := imageBump(t)
	both(holding(widgetKind, "w", "status: {phase: Failed}"), checking(widgetKind, "w", 10*time.Minute))(r)
	var passed time.Duration
	expectAfter := func(d time.Duration, want gardencorev1beta1.ConditionStatus) {
		t.Helper()
		passed += d
		env := r.withSecrets()
		env.Now = env.Now.Add(passed)
		if got := health.FindCondition(explain(t.Context(), env, r.old).Conditions, "DependencyUp"); got.Status != want {
			t.Errorf("after %s: got %+v", passed, got)
		}
	}
	expectAfter(0, "Progressing")
	r.Live[1] = guardtest.Object(widgetKind, "w", reporting("Reconciling", "True", 0))
	expectAfter(time.Hour, "Progressing")
	expectAfter(9*time.Minute, "Progressing")
	expectAfter(2*time.Minute, "False")
}

func TestAGuessTakesNoDetourToAVerdict(t *testing.T) {
	r := imageBump(t)
	both(holding(widgetKind, "w", reporting("Degraded", "True", time.Hour)), checking(widgetKind, "w", 0))(r)
	env := r.withSecrets()
	report := explain(t.Context(), env, r.old)
	shown := health.FindCondition(report.Conditions, v1alpha1.ConditionCustomResourcesHealthy)
	if shown.Status != "False" || health.FindCondition(report.Conditions, "DependencyUp").Status != "Progressing" {
		t.Fatalf("it does not show: %+v", report.Conditions)
	}

	env.Now = env.Now.Add(time.Hour)
	if got := summarize(t.Context(), env, r.old); got.State != health.Unhealthy || got.Message != shown.Message || len(got.WhatIf.Findings) > 0 {
		t.Errorf("the summary is %+v", got)
	}
	if got := member(t.Context(), env, r.old); got.State != health.Healthy {
		t.Errorf("as evidence it is %s", got.State)
	}
	u := read(t.Context(), env, r.old, r.mr).(*update)
	if before, since := stateBefore(t.Context(), u), u.UnhealthySince(t.Context()); before != health.Healthy || !since.IsZero() {
		t.Errorf("the stamp would say %s since %s", before, since)
	}

	r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("ResourcesHealthy", "True", time.Hour))
	r.old.Status.Conditions = status.Merge(r.old.Status.Conditions, report.Conditions)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(r.old)
	checked := &unstructured.Unstructured{Object: content}
	checked.SetGroupVersionKind(kinds.ManagedResource)
	if got := health.Of(checked, env.Now); err != nil || got.State != health.Healthy {
		t.Errorf("a check on the ManagedResource would get %+v, %v", got, err)
	}
}

func TestACheckKeepsItsTypeIfThatIsCustomResourcesHealthy(t *testing.T) {
	r := imageBump(t)
	both(holding(widgetKind, "w", reporting("Stalled", "True", time.Hour)), checking(widgetKind, "w", 0))(r)
	holding(widgetKind, "unchecked", reporting("Ready", "False", time.Hour))(r)
	r.Policy.Checks[0].ConditionType = v1alpha1.ConditionCustomResourcesHealthy
	guardtest.Expect(t, r.judge(), "deny dependency-unhealthy")

	env := r.withSecrets()
	shown := health.FindCondition(explain(t.Context(), env, r.old).Conditions, v1alpha1.ConditionCustomResourcesHealthy)
	if shown.Status != "False" || strings.Contains(shown.Message, "unchecked") {
		t.Errorf("the condition is not the check's alone: %+v", shown)
	}
	env.Now = env.Now.Add(time.Hour)
	guardtest.Expect(t, whatIfRestarted(t.Context(), env, r.old), "deny dependency-unhealthy")
}

// accessTarget answers StatusAccess by the kind's name.
type accessTarget struct{ plan.Target }

func (accessTarget) StatusAccess(_ context.Context, gvk schema.GroupVersionKind) plan.StatusAccess {
	return map[string]plan.StatusAccess{"Plain": plan.NoStatus, "Private": plan.StatusForbidden}[gvk.Kind]
}

func TestCustomResourcesShowInAConditionOfTheirOwn(t *testing.T) {
	// An object of this name fails the condition if it is read.
	const unread = "unread"
	managerSays := func(value string) func(*scenario) {
		return func(r *scenario) {
			r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("ResourcesHealthy", value, time.Hour))
		}
	}
	notReady := holding(widgetKind, "w", reporting("Ready", "False", time.Hour))
	for _, v := range []variant{
		{"there is none", func(*scenario) {}, ""},
		{"it has no status", holding("a.example/v1 Plain", unread, ""), ""},
		{"it is configuration", holding("monitoring.coreos.com/v1 ServiceMonitor", unread, ""), ""},
		{"it has opted out", unchanged(annotated(guardtest.Object(widgetKind, unread, ""), "skip-health-check: 'true'")), ""},
		{"healthy", holding(widgetKind, "w", ""), "True Healthy no fault is known"},
		{"not ready", notReady, `False Unhealthy Widget "w" in namespace "default": Ready is False (Broken)`},
		{"a phase", holding(widgetKind, "w", "status: {phase: 'Failed: S3CR3T'}"), `False Unhealthy Widget "w" in namespace "default": its phase says "failed"`},
		{"missing", both(notReady, func(r *scenario) { r.Live = r.Live[:1] }), `False Unhealthy Widget "w" in namespace "default" is missing`},
		{"yet to be applied", both(notReady, func(r *scenario) { r.Live, r.old.Generation = r.Live[:1], 2 }), `Progressing Progressing Widget "w" is yet to be applied`},
		{"left to the resource manager", both(holding(autoscalerKind, unread, ""), managerSays("True")), "True Healthy no fault is known"},
		{"the resource manager finds a fault", both(holding(autoscalerKind, "v", reporting("ConfigUnsupported", "True", time.Hour)), managerSays("False")),
			`False Unhealthy VerticalPodAutoscaler "v" in namespace "default": ConfigUnsupported is True (Broken)`},
		{"not granted", holding("a.example/v1 Private", unread, ""), "True PartlyChecked no fault is known; healthgate may not read Private.a.example"},
		{"not granted, beside a fault", both(notReady, holding("a.example/v1 Private", unread, "")),
			`False Unhealthy Widget "w" in namespace "default": Ready is False (Broken); healthgate may not read Private.a.example`},
		{"refused", both(notReady, func(r *scenario) { r.Unreadable["w"] = apierrors.NewForbidden(schema.GroupResource{}, "w", nil) }),
			"True PartlyChecked no fault is known; healthgate may not read Widget.a.example"},
		{"unreadable", holding(widgetKind, unread, ""), `Unknown CouldNotCheck Widget "unread" in namespace "default" could not be read: it was read`},
		{"too many", func(r *scenario) {
			for i := range maxCustomResources - 1 {
				holding(widgetKind, fmt.Sprint("a", i), "")(r)
			}
			both(holding(widgetKind, unread, ""), holding("z.example/v1 Plain", unread, ""))(r)
			holding("extensions.gardener.cloud/v1alpha1 Worker", "z", "status: {lastError: {description: S3CR3T}}")(r)
		}, `False Unhealthy Worker "z" in namespace "default": its last operation has failed (OperationFailed); only the first 32 custom resources are checked`},
	} {
		r := imageBump(t)
		r.Unreadable[unread] = errors.New("it was read")
		v.edit(r)
		env := r.withSecrets()
		cluster := env.Cluster.(lookup.Cluster)
		cluster.Self = accessTarget{cluster.Self}
		env.Cluster = cluster

		report := reportOn(t.Context(), env, r.old)
		c := health.FindCondition(report.Conditions, v1alpha1.ConditionCustomResourcesHealthy)
		if got := strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Status, strings.TrimPrefix(c.Reason, v1alpha1.ReasonPrefix), c.Message)); got != v.want {
			t.Errorf("%s: got %q", v.name, got)
		}
		if got := health.FindCondition(report.Conditions, v1alpha1.ConditionWorkloadsHealthy); got.Status != "True" {
			t.Errorf("%s: got %+v", v.name, got)
		}
	}
}

func TestTheNextLookIsWhenAGuessTurnsUnhealthy(t *testing.T) {
	r := imageBump(t)
	holding(widgetKind, "w", reporting("Ready", "False", time.Minute))(r)
	if got := reportOn(t.Context(), r.withSecrets(), r.old).Recheck; !got.Equal(guardtest.Now.Add(14 * time.Minute)) {
		t.Errorf("got %s", got)
	}
}
