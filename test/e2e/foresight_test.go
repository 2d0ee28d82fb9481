package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Each update here gets its verdict in a dry run. Then the namespace is put in audit mode, the update is admitted, and
// the real components show whether the verdict was right.

// foretell returns the text of the verdict, once the update is applied.
func (e env) foretell(denied, warned string, documents ...string) string {
	e.Helper()
	verdict := e.tryRollOut(documents...)
	e.expect(verdict, denied, warned)
	e.labelNamespace(v1alpha1.LabelMode, string(v1alpha1.ModeAudit))
	e.expectAdmitted(e.rollOut(documents...))
	e.awaitApplied()
	return verdict.text()
}

func (e env) labelNamespace(key, value string) {
	e.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, key, value))
	e.must(e.Client.Patch(e.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.ns}}, patch))
}

// apiWith is the Deployment "api" with one more field in its container, and one in its pod.
func (e env) apiWith(tag, container, pod string) string {
	return e.deployment("api", tag) + "        " + container + "\n      " + pod + "\n"
}

// awaitRefusal waits until the ReplicaSet controller reports that the API server refuses its pods.
func (e env) awaitRefusal(cause string) {
	e.Helper()
	e.eventually(func() error {
		var sets appsv1.ReplicaSetList
		e.must(e.Client.List(e.Context(), &sets, client.InNamespace(e.ns)))
		var messages []string
		for _, set := range sets.Items {
			for _, c := range set.Status.Conditions {
				messages = append(messages, c.Message)
			}
		}
		if !strings.Contains(strings.Join(messages, "\n"), cause) {
			return fmt.Errorf("no ReplicaSet reports %q: %q", cause, messages)
		}
		return nil
	})
}

func (e env) apiPods() []corev1.Pod {
	e.Helper()
	var pods corev1.PodList
	e.must(e.Client.List(e.Context(), &pods, client.InNamespace(e.ns), client.MatchingLabels{"app": "api"}))
	return pods.Items
}

func (e env) losePods() {
	e.Helper()
	e.must(e.Client.DeleteAllOf(e.Context(), &corev1.Pod{}, client.InNamespace(e.ns), client.GracePeriodSeconds(0)))
}

func TestBrokenReferencesFailAsForetold(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	t.Run("a renamed key", func(t *testing.T) {
		e := shared.in(t)
		login := func(key string) string {
			return manifest("v1", "Secret", e.ns, "login", "stringData: {"+key+": hidden}")
		}
		reader := e.apiWith("1", "env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: pass}}}]", "")
		e.ship(login("pass"), reader)
		if text := e.foretell("reference-broken", "", login("password"), reader); strings.Contains(text, "hidden") {
			t.Error("the denial gives a value away:", text)
		}
		// The condition says so while the old pods still run.
		e.expectText(e.awaitCondition(v1alpha1.ConditionConfigurationValid, "False").Message, `lacks the key "pass"`)
		e.losePods()
		e.eventually(func() error {
			if c := health.FindCondition(e.managedResource().Status.Conditions, v1alpha1.ConditionWorkloadsHealthy); !strings.Contains(c.Message, "CreateContainerConfigError") {
				return errors.New(c.Message)
			}
			return nil
		})
		e.labelNamespace(v1alpha1.LabelMode, string(v1alpha1.ModeEnforce))
		e.expectAdmitted(e.rollOut(login("pass"), reader))
		e.awaitCondition(v1alpha1.ConditionConfigurationValid, "True")
		e.awaitDeployment("api", health.Healthy)
	})
	t.Run("a removed ServiceAccount", func(t *testing.T) {
		e := shared.in(t)
		runner := e.apiWith("1", "", "serviceAccountName: runner")
		e.ship(manifest("v1", "ServiceAccount", e.ns, "runner", ""), runner)
		e.foretell("", "reference-broken", runner)
		e.eventually(func() error {
			if err := e.Client.Get(e.Context(), e.key("runner"), &corev1.ServiceAccount{}); !apierrors.IsNotFound(err) {
				return errors.New("the account is still there")
			}
			return nil
		})
		e.losePods()
		e.awaitRefusal(`serviceaccount "runner" not found`)
	})
	t.Run("a PriorityClass that exists nowhere", func(t *testing.T) {
		e := shared.in(t)
		e.ship(e.deployment("api", "1"))
		e.foretell("", "reference-broken", e.apiWith("1", "", "priorityClassName: nowhere"))
		e.awaitRefusal("no PriorityClass with name nowhere")
	})
	t.Run("a ConfigMap that nothing holds", func(t *testing.T) {
		e := shared.in(t)
		collectable := func(name string) string {
			return manifest("v1", "ConfigMap", e.ns, name, "  labels: {resources.gardener.cloud/garbage-collectable-reference: 'true'}\ndata: {a: b}")
		}
		user := func(names string) string {
			return strings.Replace(e.apiWith("1", "envFrom: ["+names+"]", ""), "metadata:\n", "metadata:\n  annotations: {reference.resources.gardener.cloud/configmap-1: held}\n", 1)
		}
		e.ship(collectable("held"), user("{configMapRef: {name: held}}"))
		e.expectText(e.foretell("", "reference-broken", collectable("held"), collectable("loose"), user("{configMapRef: {name: held}}, {configMapRef: {name: loose}}")), `ConfigMap "loose"`)

		var held, loose corev1.ConfigMap
		e.must(errors.Join(e.Client.Get(e.Context(), e.key("held"), &held), e.Client.Get(e.Context(), e.key("loose"), &loose)))
		collector := garbagecollector.Reconciler{TargetClient: client.NewNamespacedClient(e.Client, e.ns), Clock: clock.RealClock{}, MinimumObjectLifetime: new(-time.Minute)}
		collector.Config.SyncPeriod = &metav1.Duration{}
		_, err := collector.Reconcile(e.Context(), reconcile.Request{})
		e.must(err)
		// The resource manager may have made it anew since.
		isSame := func(before corev1.ConfigMap) bool {
			var now corev1.ConfigMap
			return e.Client.Get(e.Context(), e.key(before.Name), &now) == nil && now.UID == before.UID
		}
		if !isSame(held) || isSame(loose) {
			t.Errorf("the held one stays: %t; the other stays: %t", isSame(held), isSame(loose))
		}
	})
}

func TestPodsAreRefusedAsForetold(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	t.Run("by Pod Security", func(t *testing.T) {
		e := shared.in(t)
		e.labelNamespace("pod-security.kubernetes.io/enforce", "baseline")
		e.ship(e.deployment("api", "1"))
		e.foretell("", "pods-refused", e.apiWith("1", "", "hostPID: true"))
		e.awaitRefusal(`violates PodSecurity "baseline:latest"`)
	})
	t.Run("by a full quota", func(t *testing.T) {
		e := shared.in(t)
		quota := func(cpu string) string {
			return manifest("v1", "ResourceQuota", e.ns, "q", "spec: {hard: {requests.cpu: "+cpu+"}}")
		}
		api := func(tag, spec string) string {
			return e.apiWith(tag, "resources: {requests: {cpu: 100m}}", "") + "  " + spec
		}
		awaitUse := func() {
			e.awaitDeployment("api", health.Healthy)
			e.eventually(func() error {
				var q corev1.ResourceQuota
				e.must(e.Client.Get(e.Context(), e.key("q"), &q))
				if used := q.Status.Used[corev1.ResourceRequestsCPU]; used.String() != "200m" {
					// The quota controller may count from a stale cache, and counts again only after five minutes or a change.
					q.Spec.Hard[corev1.ResourcePods] = *resource.NewQuantity(100+q.Spec.Hard.Pods().Value(), resource.DecimalSI)
					_ = e.Client.Update(e.Context(), &q) // After a conflict, the next look tries again.
					return fmt.Errorf("%s are used", &used)
				}
				return nil
			})
		}
		e.ship(quota("250m"), api("1", ""))
		awaitUse()
		// A rollout that stops a pod first gets through.
		e.expectAdmitted(e.rollOut(quota("250m"), api("2", "strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}")))
		e.awaitApplied()
		awaitUse()
		e.expectText(e.foretell("", "pods-refused", quota("250m"), api("3", "")), "requests.cpu")
		e.awaitRefusal("exceeded quota")
	})
	t.Run("by their own webhook", func(t *testing.T) {
		e := shared.in(t)
		front := service(e.ns, "api", "{selector: {app: api}, ports: [{port: 443}]}")
		// Nothing listens on the Service's address, which is on loopback.
		hook := fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: pods.example.com
  sideEffects: None
  admissionReviewVersions: [v1]
  timeoutSeconds: 1
  clientConfig: {service: {namespace: %[1]s, name: api}}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
`, e.ns)
		e.ship(e.deployment("api", "1"), front)
		e.expectAdmitted(e.tryRollOut(e.deployment("api", "1"), front, hook+"  objectSelector: {matchExpressions: [{key: app, operator: NotIn, values: [api]}]}"))
		e.foretell("", "pods-refused", e.deployment("api", "1"), front, hook)
		e.eventually(func() error {
			probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "probe"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a"}}}}
			if e.Client.Create(e.Context(), probe, client.DryRunAll) == nil {
				return errors.New("the API server does not call the webhook yet")
			}
			return nil
		})
		e.losePods()
		e.awaitRefusal(`failed calling webhook "pods.example.com"`)
	})
}

func TestServicesAreOrphanedAsForetold(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	for name, update := range map[string]struct{ selector, port string }{"by a selector": {"server", "http"}, "by a port's name": {"api", "web"}} {
		t.Run(name, func(t *testing.T) {
			e := shared.in(t)
			// The pods are on no node, and only with this field do they count all the same.
			front := func(selector, port string) string {
				return service(e.ns, "front", "{publishNotReadyAddresses: true, selector: {app: "+selector+"}, ports: [{port: 80, targetPort: "+port+"}]}")
			}
			awaitTargets := func(want int) {
				e.eventually(func() error {
					var slices discoveryv1.EndpointSliceList
					e.must(e.Client.List(e.Context(), &slices, client.InNamespace(e.ns)))
					got := 0
					for _, slice := range slices.Items {
						got += len(slice.Endpoints) * len(slice.Ports)
					}
					if got != want {
						return fmt.Errorf("the Service leads to %d ports, not %d", got, want)
					}
					return nil
				})
			}
			api := e.apiWith("1", "ports: [{name: http, containerPort: 8080}]", "")
			e.ship(api, front("api", "http"))
			for i, pod := range e.apiPods() {
				e.must(e.Client.Status().Patch(e.Context(), &pod, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"podIP":"192.0.2.%d"}}`, i+1))))
			}
			awaitTargets(2)
			e.foretell("", "service-orphaned", api, front(update.selector, update.port))
			awaitTargets(0)
		})
	}
}

func TestDrainsAreBlockedAsForetold(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	budget := func(e env, name, spec string) string {
		return manifest("policy/v1", "PodDisruptionBudget", e.ns, name, "spec: {selector: {matchLabels: {app: api}}, "+spec+"}")
	}
	for name, c := range map[string]struct {
		second, first, refusal string
	}{
		"by one budget": {first: "minAvailable: 51%", refusal: "would violate the pod's disruption budget"},
		"by two":        {first: "minAvailable: 1", second: "maxUnavailable: 1", refusal: "more than one PodDisruptionBudget"},
	} {
		t.Run(name, func(t *testing.T) {
			e := shared.in(t)
			awaitEviction := func(refusal string) {
				e.eventually(func() error {
					var first policyv1.PodDisruptionBudget
					if e.must(e.Client.Get(e.Context(), e.key("a"), &first)); first.Status.ObservedGeneration != first.Generation || first.Status.CurrentHealthy != 2 {
						return errors.New("the budget is not counted yet")
					}
					dryRun := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
					if err := e.Client.SubResource("eviction").Create(e.Context(), &e.apiPods()[0], dryRun); (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
						return fmt.Errorf("want the refusal %q, got %w", refusal, err)
					}
					return nil
				})
			}
			e.ship(e.deployment("api", "1"), budget(e, "a", "minAvailable: 50%"))
			awaitEviction("")
			update := []string{e.deployment("api", "1"), budget(e, "a", c.first)}
			if c.second != "" {
				update = append(update, budget(e, "b", c.second))
			}
			e.foretell("", "drain-blocked", update...)
			awaitEviction(c.refusal)
		})
	}
}
