package preflight_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

// manifests are objects in JSON.
type manifests []string

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// object merges patches into an object. Each is a YAML map without its braces.
func object(apiVersion, kind, name string, patches ...string) manifests {
	merged := fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": %q}}`, apiVersion, kind, name)
	for _, patch := range patches {
		merged = orPanic(jsonpatch.MergePatch(merged, orPanic(yaml.YAMLToJSON([]byte("{"+patch+"}")))))
	}
	return manifests{string(merged)}
}

func all(parts ...manifests) manifests { return slices.Concat(parts...) }

func ago(d time.Duration) string { return acceptance.Now.Add(-d).Format(time.RFC3339) }

// node is in the pool that the first letter of its name stands for.
func node(name string, patches ...string) manifests {
	base := fmt.Sprintf(`metadata: {labels: {worker.gardener.cloud/pool: %s, kubernetes.io/hostname: %s}}, status: {allocatable: {cpu: 4, pods: 110}}`, name[:1], name)
	return object("v1", "Node", name, append([]string{base}, patches...)...)
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf(`metadata: {ownerReferences: [{kind: %s, name: %s, controller: true}]}`, kind, name)
}

// app returns a Deployment's ready pods, one on each of some nodes.
func app(name, nodes string, patches ...string) (pods manifests) {
	for i, node := range strings.Fields(nodes) {
		base := fmt.Sprintf(`metadata: {labels: {app: %s, pod-template-hash: h}}, spec: {nodeName: %s}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, name, node)
		pods = append(pods, object("v1", "Pod", fmt.Sprintf("%s-pod-%s-%d", name, node, i), append([]string{base, ownedBy("ReplicaSet", name+"-h")}, patches...)...)...)
	}
	return pods
}

// Patches for pods.
const (
	bare        = `metadata: {ownerReferences: null}`
	terminating = `metadata: {deletionTimestamp: "2026-03-01T11:59:00Z"}`
	inSystem    = `metadata: {namespace: kube-system}`
	ofGardener  = `metadata: {namespace: kube-system, labels: {resources.gardener.cloud/managed-by: gardener}}`
	static      = `metadata: {annotations: {kubernetes.io/config.mirror: x}}`
)

func unreadyFor(d time.Duration) string {
	return fmt.Sprintf(`status: {conditions: [{type: Ready, status: "False", lastTransitionTime: %q}]}`, ago(d))
}

func asksForCPUs(cpus string) string {
	return `spec: {containers: [{name: c, resources: {requests: {cpu: ` + cpus + `}}}]}`
}

func mounts(path, source string) string {
	return fmt.Sprintf(`spec: {volumes: [{name: v, %s}], containers: [{name: c, volumeMounts: [{name: v, mountPath: %s}]}]}`, source, path)
}

var mountsClaim = mounts("/data", `persistentVolumeClaim: {claimName: data}`)

// volume is bound to the claim of mountsClaim.
func volume(spec string) manifests {
	return object("v1", "PersistentVolume", "pv", `spec: {claimRef: {namespace: default, name: data}, `+spec+`}`)
}

func onlyOn(key, value string) string {
	return fmt.Sprintf(`nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}`, key, value)
}

func deployment(name, spec string) manifests {
	return object("apps/v1", "Deployment", name, "spec: {"+spec+"}")
}

// manifestOf is the Deployment of the app of its name.
func manifestOf(name string, replicas int, patches ...string) manifests {
	base := fmt.Sprintf(`spec: {replicas: %d, template: {metadata: {labels: {app: %s}}}}`, replicas, name)
	return object("apps/v1", "Deployment", name, append([]string{base}, patches...)...)
}

// Patches for a budget that selects all pods, for an object that has been in a cluster, and for a pod that is stuck.
const (
	selectsAll = `spec: {selector: {matchLabels: null}}`
	dumped     = `metadata: {uid: a}`
	crashing   = `status: {containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}}]}`
)

// budget selects the app of its name.
func budget(name, spec string, patches ...string) manifests {
	return object("policy/v1", "PodDisruptionBudget", name, append([]string{`spec: {selector: {matchLabels: {app: ` + name + `}}, ` + spec + `}`}, patches...)...)
}

// service selects the app of its name.
func service(name string, patches ...string) manifests {
	return object("v1", "Service", name, append([]string{`spec: {selector: {app: ` + name + `}, ports: [{port: 443}]}`}, patches...)...)
}

// situation is a cluster, and what a rule must say about it.
type situation struct {
	objects manifests
	// pools are those of its Shoot, if it has one.
	pools string
	// to is 38 unless it is set.
	to int
	// want has some words of each risk, as summaryOf writes it.
	want []string
}

func (s situation) upgrade(ctx context.Context) *preflight.Upgrade {
	objects := orPanic(files.Read([]string{files.Stdin}, strings.NewReader(strings.Join(all(node("a1"), node("a2"), s.objects), "\n"))))
	u := &preflight.Upgrade{To: 38, Now: acceptance.Now, GracePeriod: 5 * time.Minute}
	u.Cluster = inventory.Read(ctx, inventory.Source{Reader: files.New(objects, "default", nil)})
	if s.to > 0 {
		u.To = s.to
	}
	if s.pools != "" {
		u.Shoot = &gardencorev1beta1.Shoot{}
		if err := yaml.UnmarshalStrict([]byte("["+s.pools+"]"), &u.Shoot.Spec.Provider.Workers); err != nil {
			panic(err)
		}
	}
	return u
}

func summaryOf(r preflight.Risk, to int) string {
	f := preflight.FindingOf(r, to)
	return fmt.Sprintf("%s %s %v: %s", map[bool]string{false: "proof", true: "doubt"}[f.Unproven], f.Object, r.Pools, f.Message)
}

// expectRisks takes a pattern for each risk of a rule, or of all for none. In a pattern, "…" stands for any text.
func expectRisks(t *testing.T, u *preflight.Upgrade, rule v1alpha1.RuleID, want ...string) {
	t.Helper()
	var got []string
	for _, risk := range u.Assess(t.Context()) {
		if rule == "" || risk.Rule == rule {
			got = append(got, summaryOf(risk, u.To))
		}
	}
	matches := func(rest, pattern string) (found bool) {
		for words := range strings.SplitSeq(pattern, "…") {
			if _, rest, found = strings.Cut(rest, words); !found {
				break
			}
		}
		return found
	}
	// The names of a controller's pods change, and the report is written again whenever a message does.
	if !slices.EqualFunc(got, want, matches) || slices.ContainsFunc(got, func(s string) bool { return strings.Contains(s, "-pod-") && !strings.Contains(s, "nothing re-creates") }) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func expectOfRule(t *testing.T, rule v1alpha1.RuleID, situations map[string]situation) {
	t.Helper()
	for name, s := range situations {
		t.Run(name, func(t *testing.T) { expectRisks(t, s.upgrade(t.Context()), rule, s.want...) })
	}
}

// finds is a situation without a Shoot, which has one risk.
func finds(want string, objects ...manifests) situation {
	return situation{objects: all(objects...), want: []string{want}}
}

func silent(objects ...manifests) situation { return situation{objects: all(objects...)} }

func (s situation) withPools(pools string) situation {
	s.pools = pools
	return s
}

func (s situation) upTo(minor int) situation {
	s.to = minor
	return s
}
