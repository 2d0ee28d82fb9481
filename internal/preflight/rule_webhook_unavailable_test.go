package preflight_test

import (
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const toHook = `service: {namespace: default, name: hook}`

func webhook(kind, rule, more string) manifests {
	return object("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", "policy",
		`webhooks: [{name: w.example, clientConfig: {`+toHook+`}, rules: [{apiGroups: [""], apiVersions: [v1], `+rule+`}], `+more+`}]`)
}

func apiService(name, spec string) manifests {
	return object("apiregistration.k8s.io/v1", "APIService", name, "spec: {"+spec+"}")
}

func TestWebhookUnavailable(t *testing.T) {
	const (
		proof     = "proof ValidatingWebhookConfiguration/policy "
		notSystem = `namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]}`
		optedIn   = `namespaceSelector: {matchLabels: {inject: "yes"}}`
	)
	on := func(resource, operation string) manifests {
		return webhook("Validating", `resources: ["`+resource+`"], operations: ["`+operation+`"]`, "")
	}
	onPodsWith := func(more string) manifests {
		return webhook("Validating", "resources: [pods], operations: [CREATE]", more)
	}
	slice := func(endpoints string) manifests {
		return object("discovery.k8s.io/v1", "EndpointSlice", "hook", `metadata: {labels: {kubernetes.io/service-name: hook}}, endpoints: [`+endpoints+`]`)
	}
	crd := func(versions string) manifests {
		return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things.example.com",
			`spec: {versions: [`+versions+`], conversion: {strategy: Webhook, webhook: {clientConfig: {`+toHook+`}}}}`)
	}
	onPods, hook, web := onPodsWith(""), service("hook"), app("web", "a1")
	sole, spread := all(hook, app("hook", "a1")), all(hook, app("hook", "a1 a2"))
	expectOfRule(t, v1alpha1.RuleWebhookUnavailable, map[string]situation{
		"no Service":                             finds(proof+`[]: the webhook "w.example"…Service "default/hook" does not exist. Without it, pods are refused. Repair`, onPods),
		"no such port":                           finds(proof+"…has no port 443", onPods, spread, service("hook", "spec: {ports: [{port: 8443}]}")),
		"no ready pod":                           finds(proof+"…has no ready backend", onPods, hook, app("hook", "a1 a2", unreadyFor(time.Hour))),
		"no ready endpoint":                      finds(proof+"…has no ready backend", onPods, spread, slice("{conditions: {ready: false}}")),
		"a sole backend":                         finds(proof+"[a]: …would lose its last backend…its own among them. Run two", onPods, sole),
		"two on one node":                        finds(proof+"…would lose its last", onPods, hook, app("hook", "a1 a1")),
		"one that is listed":                     finds(proof+"…would lose its last", onPods, spread, slice("{targetRef: {name: hook-pod-a1-0}}, {targetRef: {name: hook-pod-a1-0}}")),
		"a budget that lets the sole backend go": finds(proof+"…would lose its last", onPods, sole, budget("hook", "maxUnavailable: 1")),
		"a mutating one":                         finds("proof MutatingWebhookConfiguration/policy", webhook("Mutating", "resources: [pods], operations: [CREATE]", "")),
		"on everything":                          finds(proof+"…pods are refused", on("*", "*")),
		"on evictions":                           finds(proof+"…pods are refused", on("pods/eviction", "CREATE")),
		"on nodes":                               finds(proof+"…nodes are refused", webhook("Validating", "resources: [nodes], operations: [UPDATE]", optedIn)),
		"an opted-in pod":                        finds(proof, onPodsWith(optedIn), web, object("v1", "Namespace", "default", `metadata: {labels: {inject: "yes"}}`)),
		"a pod by namespace":                     finds(proof, onPodsWith(notSystem), web),
		"match conditions":                       finds("doubt …matchConditions may spare", onPodsWith(`matchConditions: [{name: a, expression: "true"}]`)),
		"a conversion":                           finds("proof CustomResourceDefinition/things.example.com …cannot be read", crd("{name: v1, storage: true}, {name: v2, served: true}")),
		"an APIService":                          finds("proof APIService/v1.example.com [a]: …last backend…discovery fails", apiService("v1.example.com", toHook), sole),
		"a namespace without pods":               finds("doubt …pods are refused in namespaces that have none yet", onPodsWith(optedIn), object("v1", "Namespace", "new", `metadata: {labels: {inject: "yes"}}`)),
		"metrics that are down":                  finds("proof APIService/v1beta1.metrics.k8s.io …no ready backend", apiService("v1beta1.metrics.k8s.io", toHook), hook),
		"a budget that others satisfy":           finds(proof+`…would lose its last…"default/all" lets them all go`, onPods, sole, web, budget("all", "minAvailable: 1", selectsAll)),
		"a backend that is starting":             finds("doubt …has no ready backend…only starting", onPods, hook, app("hook", "a1", unreadyFor(time.Minute))),
		"that of an APIService":                  finds("doubt …only starting", apiService("v1.example.com", toHook), hook, app("hook", "a1", unreadyFor(time.Minute))),
		"one that has just crashed":              finds(proof+"…has no ready backend", onPods, hook, app("hook", "a1", unreadyFor(time.Minute), crashing)),
		"manifests":                              finds(`doubt …could not check the backends of…the files have Deployment "default/hook"`, onPods, hook, manifestOf("hook", 2, dumped)),
		"manifests beside a dump":                finds("doubt …could not check", onPods, hook, web, manifestOf("hook", 2)),
		"a dump without its pods":                finds(proof+"…has no ready backend", onPods, hook, web, manifestOf("hook", 2, dumped)),
		"a manifest of another app":              finds(proof+"…has no ready backend", onPods, hook, manifestOf("web", 2)),
		"a manifest without replicas":            finds(proof+"…has no ready backend", onPods, hook, manifestOf("hook", 0)),
		"a namespace that may opt in":            finds("doubt …pods are refused.…labels of their namespace are not known", onPodsWith(optedIn), web),
		"one that may opt out":                   finds("doubt …not known", onPodsWith(`namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}`), web),

		"spread backends":               silent(onPods, spread),
		"two on one node with a budget": silent(onPods, hook, app("hook", "a1 a1"), budget("hook", "maxUnavailable: 1")),
		"a DaemonSet":                   silent(onPods, hook, app("hook", "a1", ownedBy("DaemonSet", "hook"))),
		"a static pod":                  silent(onPods, hook, app("hook", "a1", static)),
		"an endpoint outside":           silent(onPods, sole, slice("{addresses: [192.0.2.1]}")),
		"an external name":              silent(onPods, service("hook", "spec: {type: ExternalName}")),
		"one that fails open":           silent(onPodsWith("failurePolicy: Ignore")),
		"on other resources":            silent(on("configmaps", "*")),
		"on exec":                       silent(on("pods/exec", "CONNECT")),
		"on updates of pods":            silent(on("pods", "UPDATE")),
		"on pods in the cluster scope":  silent(webhook("Validating", "resources: [pods], operations: [CREATE], scope: Cluster", "")),
		"no opted-in pod":               silent(onPodsWith(optedIn), web, object("v1", "Namespace", "default")),
		"an unknown namespace that its name rules out": silent(onPodsWith(`namespaceSelector: {matchLabels: {inject: "yes", kubernetes.io/metadata.name: other}}`), web),
		"a shared budget that keeps one":               silent(onPods, sole, web, budget("all", "minAvailable: 2", selectsAll)),
		"no selected pod":                              silent(onPodsWith("objectSelector: {matchLabels: {app: other}}"), web),
		"only exempt static pods":                      silent(onPodsWith(notSystem), app("etcd", "a1", static, inSystem)),
		"one version":                                  silent(crd("{name: v1, storage: true, served: true}, {name: v0}")),
		"a local APIService":                           silent(apiService("v1.apps", "")),
		"one metrics-server":                           silent(apiService("v1beta1.metrics.k8s.io", toHook), sole),
	})
}
