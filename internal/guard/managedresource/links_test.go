package managedresource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// api is the Deployment "api" with more fields in its spec, its pod and its container.
func api(spec, pod, container string) string { return workloadNamed("api", spec, pod, container) }

func workloadNamed(name, spec, pod, container string) string {
	return guardtest.Object("apps/v1 Deployment", name, fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: 'api:1', %[4]s}], %[3]s}}, %[2]s}",
		name, spec, pod, container))
}

// from makes the documents the stored payload, and live.
func from(documents ...string) func(*scenario) {
	return func(r *scenario) {
		r.before, r.Live = documents, nil
		besides(documents...)(r)
	}
}

func to(documents ...string) func(*scenario) { return func(r *scenario) { r.after = documents } }

// besides adds live objects.
func besides(documents ...string) func(*scenario) {
	return func(r *scenario) {
		for _, document := range documents {
			if strings.Contains(document, "kind: Deployment") {
				document += "\nstatus: {replicas: 9, updatedReplicas: 9, availableReplicas: 9}"
			}
			r.Live = append(r.Live, document)
		}
	}
}

func unreadable(name string) func(*scenario) {
	return func(r *scenario) { r.Unreadable[name] = errors.New("refused") }
}

func inUnknownTarget(r *scenario) { r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other") }

func TestReferenceBroken(t *testing.T) {
	secret := func(metadata, content string) string {
		return guardtest.Object("v1 Secret", "login, "+metadata, content)
	}
	pass, password := secret("", "stringData: {pass: a}"), secret("", "stringData: {password: a}")
	const env = "env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: pass}}}]"
	const items, mount = "volumes: [{name: v, secret: {secretName: login, items: [{key: pass, path: p}]}}]", "volumeMounts: [{name: v, mountPath: /v}]"
	reader, plain, mounting := api("", "", env), api("", "", ""), api("", "volumes: [{name: v, secret: {secretName: login}}]", mount)
	job := guardtest.Object("batch/v1 Job", "once", "spec: {template: {spec: {containers: [{name: main, image: a, "+env+"}]}}}")
	account, runner := guardtest.Object("v1 ServiceAccount", "runner", ""), api("", "serviceAccountName: runner", "")
	class := guardtest.Object("scheduling.k8s.io/v1 PriorityClass", "high", "value: 1")
	collectable := secret("labels: {resources.gardener.cloud/garbage-collectable-reference: 'true'}", "stringData: {pass: a}")
	holding := func(manifest string) string {
		return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {reference.resources.gardener.cloud/secret-1: login}, ", 1)
	}
	const denied, warned = "deny reference-broken: ", "warn reference-broken: "

	judgeVariants(t, imageBump, []variant{
		{"a renamed key", both(from(pass, reader), to(password, reader)), denied + `Deployment "api" requires the key "pass" of Secret "login"`},
		{"a key that is renamed on both ends", both(from(pass, reader), to(password, strings.Replace(reader, "key: pass", "key: password", 1))), ""},
		{"a new reference to a wrong key", both(from(password, plain), to(password, reader)), denied + "lacks it"},
		{"a new payload with a wrong key", both(from(plain), to(password, reader)), denied + "lacks it"},
		{"an emptied Secret", both(from(pass, reader), to(secret("", ""), reader)), denied + "lacks it"},
		{"a key in an unknown target", both(from(plain), to(password, reader), inUnknownTarget), denied + "lacks it"},
		{"a mounted key", both(from(pass, api("", items, mount)), to(password, api("", items, mount))), denied + "lacks it"},
		{"a key of a volume that nothing mounts", both(from(pass, api("", items, "")), to(password, api("", items, ""))), ""},
		{"an optional key", both(from(plain), to(password, strings.Replace(reader, "key: pass", "key: pass, optional: true", 1))), ""},
		{"a key that was missing before", both(from(password, reader), to(secret("", "stringData: {other: a}"), strings.Replace(reader, "api:1", "api:2", 1))), ""},
		{"the fix", both(from(password, reader), to(pass, reader)), ""},
		{"a token that Gardener fills in", both(from(plain), to(secret("labels: {resources.gardener.cloud/purpose: token-requestor}", "stringData: {a: b}"), reader)), ""},
		{"a token that Kubernetes fills in", both(from(plain), to(secret("", "type: kubernetes.io/service-account-token"), reader)), ""},
		{"a key that somebody has filled in", both(from(password, plain), besides(pass), to(password, reader)), ""},
		{"a key that somebody may have filled in", both(from(password, plain), to(password, reader), unreadable("login")), warned + "the live object could not be read"},
		{"an empty Secret", both(from(plain), to(secret("", ""), reader)), warned + "a controller may fill it in"},
		{"an empty Secret that nobody can fill", both(from(plain), to(secret("", "immutable: true"), reader)), denied + "lacks it"},
		{"a Secret that keeps its live keys", both(from(pass, reader), to(annotated(password, "ignore: 'true'"), reader)), ""},
		{"a workload without pods", both(from(plain), to(password, api("replicas: 0", "", env))), warned + "starts no pods"},
		{"a Job that has run", both(from(pass, job), to(password, job)), ""},
		{"a new Job", both(from(password), to(password, job)), denied + `Job "once"`},
		{"somebody else's workload", both(from(pass), besides(reader), to(password)), warned + "may be updated next"},
		{"somebody else's Secret", both(from(plain), besides(password), to(reader)), warned + "not the payload's"},

		{"a removed account", both(from(account, runner), to(runner)), warned + `needs ServiceAccount "runner", which this update deletes`},
		{"a removed account in an unknown target", both(from(account, runner), to(runner), inUnknownTarget), warned + "which this update deletes"},
		{"an account that is kept", both(from(annotated(account, "keep-object: 'true'"), runner), to(runner)), ""},
		{"an account that is handed over", both(from(account, runner), to(annotated(account, "mode: Ignore"), runner)), ""},
		{"an account that exists nowhere", both(from(plain), to(runner)), warned + "neither in the payload nor in the target"},
		{"an account that never existed", both(from(runner), to(strings.Replace(runner, "api:1", "api:2", 1))), ""},
		{"an account from elsewhere", both(from(plain), besides(account), to(runner)), ""},
		{"an account in an unknown target", both(from(plain), to(runner), inUnknownTarget), ""},
		{"an account that cannot be read", both(from(plain), to(runner), unreadable("runner")), warned + `could not check the references of Deployment "api"`},
		{"a class that Kubernetes makes", both(from(plain), to(api("", "priorityClassName: system-node-critical", ""))), ""},
		{
			"a class that another tenant uses", both(from(class, plain), to(plain), besides(workloadNamed("theirs, namespace: shoot--other--b", "", "priorityClassName: high", ""))),
			warned + `reference-broken: a workload in another shoot's namespace needs PriorityClass "high"`,
		},
		{"users that cannot be listed", both(from(account, plain), to(plain), unreadable("DaemonSet")), warned + "could not check who else uses"},
		{"a missing claim", both(from(plain), to(api("", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", ""))), warned + `PersistentVolumeClaim "data"`},
		{"a pull Secret that exists nowhere", both(from(plain), to(api("", "imagePullSecrets: [{name: login}]", ""))), ""},
		{"a removed pull Secret", both(from(pass, api("", "imagePullSecrets: [{name: login}]", "")), to(api("", "imagePullSecrets: [{name: login}]", ""))), warned + "deletes"},
		{"a Secret that a Job makes", both(from(plain), to(mounting, workloadNamed("maker", "", "", "args: [--secret-name=login]"))), ""},
		{"a Secret that is only in a path", both(from(plain), to(mounting, workloadNamed("maker", "", "", "args: [--dir=/etc/login]"))), warned + "neither"},
		{
			"a Secret that a custom resource orders",
			both(from(plain), besides(guardtest.Object("example.com/v1 Order", "other", "")), to(mounting, guardtest.Object("example.com/v1 Order", "a", "spec: {secretName: login}"))), "",
		},

		{"a Secret that nothing holds", both(from(plain), to(collectable, mounting)), warned + "garbage collector would delete"},
		{"a Secret that its user holds", both(from(plain), to(collectable, holding(mounting))), ""},
		{"a Secret that another workload holds", both(from(plain), besides(holding(workloadNamed("other", "", "", ""))), to(collectable, mounting)), ""},
		{"a lost annotation", both(from(collectable, holding(mounting)), to(collectable, mounting)), warned + "garbage collector"},

		{"a probe on a renamed port", both(from(plain), to(api("", "", "ports: [{name: web, containerPort: 80}], readinessProbe: {httpGet: {port: http}}"))), warned + `the port "http"`},
		{"a probe on its port", both(from(plain), to(api("", "", "ports: [{name: http, containerPort: 80}], readinessProbe: {httpGet: {port: http}}"))), ""},
	})
}

func TestAMissingKeyShowsInConfigurationValidUntilItIsFixed(t *testing.T) {
	r := newScenario(t)
	reader := api("", "", "env: [{name: P, valueFrom: {configMapKeyRef: {name: c, key: a}}}]")
	from(guardtest.Object("v1 ConfigMap", "c", "data: {b: hidden}"), reader)(r)
	r.old.Status.Resources = append(r.old.Status.Resources, resourcesv1alpha1.ObjectReference{ObjectReference: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "default", Name: "api"}})
	expect := func(when, want string) {
		t.Helper()
		report := reportOn(t.Context(), r.withSecrets(), r.old)
		r.old.Status.Conditions = append(r.old.Status.Conditions[:1], report.Conditions...)
		got := report.Conditions[len(report.Conditions)-1]
		if text := fmt.Sprint(got.Type, " ", got.Status, " ", got.Message); !strings.HasPrefix(text, "ConfigurationValid "+want) || strings.Contains(text, "hidden") {
			t.Errorf("%s: %s", when, text)
		}
	}
	r.old.Generation = 1
	expect("before it is applied", `False ConfigMap "c" (Secret "old", key "data.yaml", document 1, line 1) lacks the key "a", which Deployment "api" requires`)
	r.old.Status.ObservedGeneration = 1
	expect("once it is applied", "False")
	r.before[0] = guardtest.Object("v1 ConfigMap", "c", "data: {a: b}")
	expect("with the key", "True")
}

func TestServiceOrphaned(t *testing.T) {
	service := func(spec string) string { return guardtest.Object("v1 Service", "front", "spec: {"+spec+"}") }
	front, named := service("selector: {app: api}, ports: [{port: 80}]"), service("selector: {app: api}, ports: [{port: 80, targetPort: http}]")
	plain, serving := api("", "", ""), api("", "", "ports: [{name: http, containerPort: 80}]")
	elsewhere := service("selector: {app: server}, ports: [{port: 80}]")
	pod := func(labels string) string { return guardtest.Object("v1 Pod", "p, labels: {"+labels+"}", "") }
	tiered := func(manifest string) string {
		return strings.Replace(manifest, "{labels: {app: api", "{labels: {tier: web, app: api", 1)
	}
	const lost = `warn service-orphaned: Service "front" selects the pods of Deployment "api", and after this update it selects none`

	judgeVariants(t, imageBump, []variant{
		{"another selector", both(from(front, plain), to(elsewhere, plain)), lost},
		{"a removed workload", both(from(front, plain), besides(pod("app: api")), to(front)), lost},
		{"a lost label", both(from(tiered(plain)), besides(service("selector: {tier: web}"), pod("app: api, tier: web")), to(plain)), lost},
		{"somebody else's pods", both(from(front), besides(plain), to(elsewhere)), lost},
		{"an injected label", both(from(service("selector: {team: a}"), plain), to(service("selector: {team: a}"), plain), func(r *scenario) {
			r.old.Spec.InjectLabels = map[string]string{"team": "a"}
		}), lost},
		{"both removed", both(from(front, plain, deployment("other", "1")), to(deployment("other", "1"))), ""},
		{"both renamed", both(from(front, plain), to(elsewhere, workloadNamed("server", "", "", ""))), ""},
		{"pods from elsewhere", both(from(front, plain), besides(workloadNamed("server", "", "", "")), to(elsewhere, plain)), ""},
		{"a label that an operator sets", both(from(front, plain), besides(pod("app: api, role: leader")), to(service("selector: {role: leader}"), plain)), ""},
		{"scaling to zero", both(from(front, plain), to(front, api("replicas: 0", "", ""))), ""},
		{"a new Service", both(from(plain), to(elsewhere, plain)), ""},
		{"one that had no pods", both(from(elsewhere, plain), to(service("selector: {app: third}"), plain)), ""},
		{"one that gives up its selector", both(from(front, plain), to(service("ports: [{port: 80}]"), plain)), ""},
		{"a lost port", both(from(named, serving), to(named, plain)), `warn service-orphaned: targets the port "http"`},
		{"a wrong port", both(from(front, plain), to(named, plain)), `warn service-orphaned: targets the port "http"`},
		{"another protocol", both(from(named, serving), to(named, strings.Replace(serving, "80}", "80, protocol: UDP}", 1))), `warn service-orphaned: "http"`},
		{"a port that both get", both(from(front, plain), to(named, serving)), ""},
		{"a port that was missing", both(from(named, tiered(plain)), to(named, plain)), ""},
		{"Services that cannot be listed", both(from(tiered(plain)), to(plain), unreadable("Service")), "warn service-orphaned: could not check the Services"},
	})
}

func TestDrainBlocked(t *testing.T) {
	budget := func(name, spec string) string {
		return guardtest.Object("policy/v1 PodDisruptionBudget", name, "spec: {selector: {matchLabels: {app: api}}, "+spec+"}")
	}
	one, two, keepOne := api("replicas: 1", "", ""), api("replicas: 2", "", ""), budget("a", "minAvailable: 1")
	scaler := func(least string) string {
		return guardtest.Object("autoscaling/v2 HorizontalPodAutoscaler", "api", "spec: {scaleTargetRef: {kind: Deployment, name: api}, maxReplicas: 5, minReplicas: "+least+"}")
	}
	daemons := strings.Replace(api("", "", ""), "Deployment", "DaemonSet", 1)
	const blocked = `warn drain-blocked: of PodDisruptionBudget "a" allows no eviction of the pods of Deployment "api"`

	judgeVariants(t, imageBump, []variant{
		{"fewer replicas", both(from(keepOne, two), to(keepOne, one)), blocked},
		{"somebody else's budget", both(from(two), besides(keepOne), to(one)), blocked},
		{"somebody else's pods", both(from(), besides(one), to(keepOne)), blocked},
		{"no pod unavailable", both(from(two), to(budget("a", "maxUnavailable: 0"), two)), blocked},
		{"a share that rounds up to all", both(from(two), to(budget("a", "minAvailable: 51%"), two)), blocked},
		{"a share that rounds up to one", both(from(one), to(budget("a", "maxUnavailable: 1%"), one)), ""},
		{"a lower minimum", both(from(keepOne, two, scaler("2")), to(keepOne, two, scaler("1"))), blocked},
		{"an autoscaler's minimum", both(from(one), to(keepOne, one, scaler("2"))), ""},
		{"replicas that the payload leaves open", both(from(api("", "", "")), besides(two), to(keepOne, api("", "", ""))), ""},
		{"replicas that Gardener raises", both(from(one), to(keepOne, strings.Replace(one, "name: api", "name: api, labels: {high-availability-config.resources.gardener.cloud/type: server}", 1))), ""},
		{"more pods from elsewhere", both(from(keepOne, two), besides(strings.Replace(two, "name: api", "name: twin", 1)), to(keepOne, one)), ""},
		{"one that was blocked", both(from(keepOne, one), to(budget("a", "minAvailable: 2"), two)), ""},
		{"scaling to zero", both(from(keepOne, two), to(keepOne, api("replicas: 0", "", ""))), ""},
		{"pods that a drain leaves alone", both(from(daemons), to(keepOne, daemons)), ""},
		{"a second budget", both(from(two), besides(keepOne), to(budget("b", "maxUnavailable: 1"), two)), "warn drain-blocked: more than one budget"},
		{"a renamed budget", both(from(keepOne, two), to(budget("b", "minAvailable: 1"), two)), ""},
		{"budgets that cannot be listed", both(from(two), to(one), unreadable("PodDisruptionBudget")), "warn drain-blocked: could not check the disruption budgets"},
	})
}

func TestPodsRefused(t *testing.T) {
	namespace := func(level string) string {
		return guardtest.Object("v1 Namespace", "default, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	plain, onHost := api("", "", ""), api("", "hostNetwork: true", "")
	quota := func(spec, used string) string {
		return guardtest.Object("v1 ResourceQuota", "q", "spec: {"+spec+"}\nstatus: {used: {"+used+"}}")
	}
	sized := func(spec, cpu string) string { return api(spec, "", "resources: {requests: {cpu: "+cpu+"}}") }
	bumped := func(manifest string) string { return strings.Replace(manifest, "api:1", "api:2", 1) }
	two, full, roomy := sized("replicas: 2", "1"), quota("hard: {cpu: 2}", "cpu: 2"), quota("hard: {cpu: 3}", "cpu: 2")
	service := guardtest.Object("v1 Service", "api", "spec: {selector: {app: api}}")
	hook := func(more string) string {
		return guardtest.Object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", "w", "webhooks: [{name: w.example.com, clientConfig: {service: {namespace: default, name: api}}, "+
			"rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}], "+more+"}]")
	}
	hooked := func(configuration string) func(*scenario) {
		return both(from(plain, service), to(plain, service, configuration))
	}
	exempting := hook("objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}")
	exempt := strings.Replace(plain, "{labels: {app: api", "{labels: {exempt: a, app: api", 1)
	const refused = "warn pods-refused: "

	judgeVariants(t, imageBump, []variant{
		{"the host's network", both(from(plain), besides(namespace("baseline")), to(onHost)), refused + `level "baseline", which refuses the pods of Deployment "api" for host namespaces`},
		{"an open namespace", both(from(plain), to(onHost)), ""},
		{"an old violation", both(from(onHost), besides(namespace("baseline")), to(api("", "hostNetwork: true, hostPID: true", ""))), ""},
		{"a stricter namespace", both(from(namespace("privileged")), besides(onHost), to(namespace("baseline"))), refused + `Deployment "api"`},
		{"a namespace that opens too", both(from(namespace("baseline"), plain), to(namespace("privileged"), onHost)), ""},
		{"a new image, for which no namespace is read", both(from(onHost), to(bumped(onHost)), func(r *scenario) { r.Unreadable["default"] = errors.New("refused") }), ""},

		{"more replicas", both(from(two), besides(full), to(sized("replicas: 3", "1"))), refused + `ResourceQuota "q" would refuse pods of Deployment "api", because they would exceed its cpu`},
		{"more replicas that fit", both(from(two), besides(roomy), to(sized("replicas: 3", "1"))), ""},
		{"larger pods", both(from(two), besides(roomy), to(sized("replicas: 2", "1600m"))), refused + "they would exceed"},
		{"limits that stand for requests", both(from(two), besides(roomy), to(api("replicas: 2", "", "resources: {limits: {cpu: 2}}"))), refused + "they would exceed"},
		{"a rollout without room", both(from(two), besides(full), to(bumped(two))), refused + "starts a new pod before it stops an old one"},
		{"a rollout with room", both(from(two), besides(roomy), to(bumped(two))), ""},
		{"a rollout that stops a pod first", both(from(two), besides(full), to(bumped(sized("replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 1}}", "1")))), ""},
		{"a rollout that scales down", both(from(two), besides(full), to(bumped(sized("replicas: 1", "1")))), ""},
		{"a renamed workload", both(from(two), besides(full), to(strings.ReplaceAll(two, ": api", ": server"))), ""},
		{"a count of pods", both(from(two), besides(quota("hard: {pods: 2}", "pods: 2")), to(sized("replicas: 3", "1"))), refused + "its pods"},
		{"a quota for another class", both(from(two), besides(quota("hard: {pods: 0}, scopes: [PriorityClass]", "pods: 0")), to(bumped(two))), ""},
		{"a container without a request", both(from(two), besides(roomy), to(api("replicas: 2", "", ""))), refused + "a container does not set cpu"},
		{"a default request", both(from(two), besides(roomy, guardtest.Object("v1 LimitRange", "l", "spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}")), to(api("replicas: 2", "", ""))), ""},
		{"a new quota that is too small", both(from(two), to(two, quota("hard: {cpu: 1}", ""))), refused + "they would exceed"},
		{"a quota that is raised too", both(from(two, full), to(sized("replicas: 3", "1"), roomy)), ""},
		{"quotas that cannot be listed", both(from(two), to(bumped(two)), unreadable("ResourceQuota")), refused + `could not check whether namespace "default" admits`},

		{"a webhook on its own pods", hooked(hook("")), refused + `webhook "w.example.com" of ValidatingWebhookConfiguration "w" fails closed`},
		{"one that fails open", hooked(hook("failurePolicy: Ignore")), ""},
		{"one that leaves out its namespace", hooked(hook("namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [default]}]}")), ""},
		{"one with conditions", hooked(hook("matchConditions: [{name: a, expression: 'false'}]")), ""},
		{"one on updates", hooked(strings.Replace(hook(""), "CREATE", "UPDATE", 1)), ""},
		{"pods that lose their exemption", both(from(exempt, service, exempting), to(plain, service, exempting)), refused + "fails closed"},
		{"one that did so before", both(from(plain, service, hook("")), to(bumped(plain), service, hook("timeoutSeconds: 1"))), ""},
	})
}

// An everyday update must not pay for these rules with more than the one look at the quotas.
func TestANewImageReadsOnlyItsWorkloadAndTheQuotas(t *testing.T) {
	r := imageBump(t)
	rest := []string{
		guardtest.Object("v1 Service", "front", "spec: {selector: {app: api}}"), guardtest.Object("v1 ConfigMap", "own", "data: {a: b}"),
		guardtest.Object("policy/v1 PodDisruptionBudget", "budget", "spec: {selector: {matchLabels: {app: api}}, maxUnavailable: 1}"),
	}
	manifest := api("", "serviceAccountName: runner", "envFrom: [{configMapRef: {name: own}}, {secretRef: {name: foreign}}]")
	both(from(append(slices.Clone(rest), manifest)...), to(append(rest, strings.Replace(manifest, "api:1", "api:2", 1))...))(r)
	for _, name := range strings.Fields("front own budget runner foreign Service Deployment Pod PodDisruptionBudget LimitRange") {
		unreadable(name)(r)
	}
	guardtest.Expect(t, r.judge(), "")
}
