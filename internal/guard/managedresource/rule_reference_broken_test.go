package managedresource

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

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
	renamed := strings.NewReplacer("login", "login-2").Replace
	const denied, warned = "deny reference-broken: ", "warn reference-broken: "

	judgeVariants(t, imageBump, []variant{
		{"a renamed key", both(from(pass, reader), to(password, reader)), denied + `Deployment "api" requires the key "pass" of Secret "login"`},
		{"a key that is renamed on both ends", both(from(pass, reader), to(password, strings.Replace(reader, "key: pass", "key: password", 1))), ""},
		{"a new reference to a wrong key", both(from(password, plain), to(password, reader)), denied + "lacks it"},
		{"a new payload with a wrong key", both(from(plain), to(password, reader)), denied + "lacks it"},
		{"an emptied Secret", both(from(pass, reader), to(secret("", ""), reader)), denied + "lacks it"},
		{"a return to an empty Secret", both(from(pass, reader), to(secret("", ""), reader), func(r *scenario) {
			guardtest.SetStamp(t, r.old, &v1alpha1.Rollout{At: metav1.NewTime(guardtest.Now.Add(-time.Hour)), Rolled: []string{"Deployment/default/api"}})
		}), warned + "may be a rollback"},
		{"a key in an unknown target", both(from(plain), to(password, reader), inUnknownTarget), denied + "lacks it"},
		{"a mounted key", both(from(pass, api("", items, mount)), to(password, api("", items, mount))), denied + "lacks it"},
		{"a key of a volume that nothing mounts", both(from(pass, api("", items, "")), to(password, api("", items, ""))), ""},
		{"an optional key", both(from(plain), to(password, strings.Replace(reader, "key: pass", "key: pass, optional: true", 1))), ""},
		{"a key that was missing before", both(from(password, reader), to(secret("", "stringData: {other: a}"), strings.Replace(reader, "api:1", "api:2", 1))), ""},
		{"the same under a new name", both(from(password, reader), to(renamed(password), renamed(reader))), warned + "lacks that key already"},
		{"a key that is lost with the name", both(from(pass, reader), to(renamed(password), renamed(reader))), denied + "lacks it"},
		{"half a fix of a missing Secret", both(from(reader), to(password, reader)), warned + "lacks that key already"},
		{"the fix", both(from(password, reader), to(pass, reader)), ""},
		{"a token that Gardener fills in", both(from(plain), to(secret("labels: {resources.gardener.cloud/purpose: token-requestor}", "stringData: {a: b}"), reader)), ""},
		{"a token that Kubernetes fills in", both(from(plain), to(secret("", "type: kubernetes.io/service-account-token"), reader)), ""},
		{"a key that somebody has filled in", both(from(password, plain), besides(pass), to(password, reader)), ""},
		{"the same while the stored payload is not applied", both(from(password, plain), besides(pass), to(password, reader), func(r *scenario) { r.old.Generation++ }), warned + "the live object has the key"},
		{"a key that an unknown target may have", both(from(password, plain), to(password, reader), inUnknownTarget), warned + "the live object could not be read"},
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
		{"the CA that Istio puts into every namespace", both(from(plain), to(api("", "volumes: [{name: v, configMap: {name: istio-ca-root-cert}}]", mount))), ""},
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
		{"a password in the place of a port", both(from(plain), to(api("", "", "readinessProbe: {httpGet: {port: Pass_w0rd}}"))), warned + "the port (no valid name)"},
		{"one in the place of a key", both(from(plain), to(password, strings.Replace(reader, "key: pass", "key: Pass w0rd", 1))), denied + "the key (no valid name)"},
		{"one in the place of a Secret", both(from(plain), to(strings.Replace(reader, "name: login", "name: Pass/w0rd", 1))), warned + "needs a Secret by a name that none can have"},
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
	r.Unreadable["c"] = errors.New("refused")
	expect("while the live object cannot be read", "Unknown")
	delete(r.Unreadable, "c")
	r.Live[0], r.old.Generation = guardtest.Object("v1 ConfigMap", "c", "data: {a: b}"), 2
	expect("while the live key may be left from the last payload", "Unknown")
	r.old.Status.ObservedGeneration = 2
	expect("once a controller has filled it in", "True")
	r.before[0], r.Live[0], r.old.Generation = r.Live[0], r.before[0], 3
	expect("with the key in the payload", "True")
}

func TestTheSearchForOtherUsersWaitsForTheDryRuns(t *testing.T) {
	r := imageBump(t)
	class := guardtest.Object("scheduling.k8s.io/v1 PriorityClass", "high", "value: 1")
	both(from(class, api("", "", "")), to(api("replicas: 3", "", "")))(r)
	var sent, listedLater atomic.Bool
	r.DryRun = func(*unstructured.Unstructured, bool) error {
		sent.Store(true)
		return nil
	}
	r.OnList = func(kind string) {
		if kind == "DaemonSet" {
			listedLater.Store(sent.Load())
		}
	}
	if guardtest.Expect(t, r.judge(), ""); !listedLater.Load() {
		t.Error("the DaemonSets were listed before the dry run, or never")
	}
}
