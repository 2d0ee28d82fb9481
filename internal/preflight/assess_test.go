package preflight_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

func TestTheSystemComponentsOfASoundClusterGetNoFinding(t *testing.T) {
	const toMetrics = "service: {namespace: kube-system, name: metrics-server}"
	metrics := all(apiService("v1beta1.metrics.k8s.io", toMetrics), service("metrics-server", inSystem))
	agent := app("cni", "a1 a2", inSystem, ownedBy("DaemonSet", "cni"), mounts("/data", "hostPath: {path: /var/lib/calico}"))
	onSystemPool := selects(`worker.gardener.cloud/system-components: "true"`)
	for name, s := range map[string]situation{
		"Gardener": silent(agent, metrics, app("metrics-server", "a1 a1", ofGardener, onSystemPool), budget("metrics-server", "maxUnavailable: 1", inSystem),
			app("coredns", "a1 a1", ofGardener, onSystemPool), budget("coredns", "maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow", inSystem),
			app("vpn-shoot", "a2", ofGardener, mounts("/dev/net/tun", "hostPath: {path: /dev/net/tun, type: CharDevice}")),
		).withPools("{name: a, maximum: 2, maxSurge: 1}"),
		"kubeadm": silent(agent, metrics, app("metrics-server", "a1", inSystem, mounts("/tmp", "emptyDir: {}")),
			node("c1", "spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}"),
			app("etcd", "c1", inSystem, static, ownedBy("Node", "c1"), mounts("/var/lib/etcd", "hostPath: {path: /var/lib/etcd}")),
			app("coredns", "c1 a1", inSystem, "spec: {tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}"),
		),
		"GKE": silent(agent, metrics, app("metrics-server", "a1", inSystem), app("kube-dns", "a1 a2", inSystem), app("kube-dns-autoscaler", "a1", inSystem),
			app("kube-proxy", "a1 a2", inSystem, static, bare), app("event-exporter", "a2", inSystem, mounts("/etc/ssl/certs", "hostPath: {path: /etc/ssl/certs}")),
			object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "warden",
				`webhooks: [{name: w, clientConfig: {url: "https://localhost:5443"}, rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]}]}]`),
		),
	} {
		t.Run(name, func(t *testing.T) { expectRisks(t, s.upgrade(t.Context()), "") })
	}
}

func TestAnUnreadPartIsListedAndProvesNothing(t *testing.T) {
	s := silent(app("web", "a1 a1"), webhook("Validating", "resources: [pods], operations: [CREATE]", ""))
	for _, c := range []struct {
		part inventory.Part
		rule v1alpha1.RuleID
		want []string
	}{
		{inventory.Budgets, v1alpha1.RuleDowntimeExpected, nil},
		{inventory.Volumes, v1alpha1.RuleDowntimeExpected, []string{"proof …all replicas"}},
		{inventory.Pods, v1alpha1.RuleWebhookUnavailable, nil},
		{inventory.Nodes, v1alpha1.RuleWebhookUnavailable, []string{"proof …does not exist"}},
		{inventory.Namespaces, v1alpha1.RuleWebhookUnavailable, []string{"doubt …does not exist"}},
		{inventory.Metrics, v1alpha1.RuleAPIRemoved, nil},
	} {
		u := s.upgrade(t.Context())
		u.Unread[c.part] = text.Reason("no right")
		expectRisks(t, u, c.rule, append(c.want, fmt.Sprintf("doubt …could not check %s: no right.", c.part))...)
	}
}

func TestRulesThatRunOutOfTimeSaySo(t *testing.T) {
	u := silent(app("web", "a1 a2", asksForCPUs("3")), apiService("v1.example.com", toHook)).withPools("{name: a, maximum: 2, maxSurge: 0}").upgrade(t.Context())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	risks := u.Assess(ctx)
	if len(risks) != 2 || slices.ContainsFunc(risks, func(r preflight.Risk) bool { return !r.Unchecked || !strings.Contains(r.Message, "time ran out") }) {
		t.Errorf("%+v", risks)
	}
}

func TestAFloodOfDoubtsDisplacesNoProof(t *testing.T) {
	var objects manifests
	for i := range 510 {
		objects = append(objects, app(fmt.Sprint("db", i), "a1", mounts("/data", "hostPath: {path: /mnt}"))...)
	}
	want := slices.Concat([]string{"proof Pod/"}, slices.Repeat([]string{"doubt Deployment/"}, 500), []string{"doubt …and 10 more"})
	expectRisks(t, silent(objects, app("debug", "a1", bare)).upgrade(t.Context()), v1alpha1.RuleDowntimeExpected, want...)
}
