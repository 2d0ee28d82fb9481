package preflight_test

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func selects(labels string) string { return "spec: {nodeSelector: {" + labels + "}}" }

func TestPodsUnplaceable(t *testing.T) {
	const (
		proof   = "proof Deployment/default/web [a]: "
		pool    = "{name: a, maximum: 3}"
		tainted = "{name: a, maximum: 3, taints: [{key: gpu, effect: NoSchedule}]}"
		noSSD   = `{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}`
	)
	requires := func(terms string) manifests {
		return app("web", "a1", "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+terms+"]}}}}")
	}
	labelledBy := func(manager string) manifests {
		return node("a1", `metadata: {labels: {disk: ssd}, managedFields: [{manager: `+manager+`, fieldsV1: {"f:metadata": {"f:labels": {"f:disk": {}}}}}]}`)
	}
	web, onSSD, pinned := app("web", "a1"), app("web", "a1", selects("disk: ssd")), app("web", "a1", selects("kubernetes.io/hostname: a1"))
	onVersion := app("web", "a1", selects(`worker.gardener.cloud/kubernetes-version: "1.37.2"`))
	expectOfRule(t, v1alpha1.RulePodsUnplaceable, map[string]situation{
		"a host name":             finds(proof+`…pinned to the node "a1"…Select a label of its pool`, pinned),
		"a node name":             finds(proof+"…pinned", web, deployment("web", "template: {spec: {nodeName: a1}}")),
		"a field":                 finds(proof+"…pinned", requires("{matchFields: [{key: metadata.name, operator: In, values: [a1]}]}")),
		"a local volume":          finds(proof+"…pinned by the local volume", app("web", "a1", mountsClaim), volume("local: {path: /d}")),
		"a hostPath on one node":  finds(proof+"…pinned by the local volume", app("web", "a1", mountsClaim), volume("hostPath: {path: /d}, "+onlyOn("kubernetes.io/hostname", "a1"))),
		"a label the pool lacks":  finds(proof+`…ask for a node with "disk in (ssd)"…Give a pool the label`, labelledBy("kubelet"), onSSD).withPools(pool),
		"a label set by hand":     finds("doubt …upgraded in place", labelledBy("kubectl-label"), onSSD),
		"a label of a program":    finds("doubt …the program that has labelled", labelledBy("labeller"), onSSD).withPools(pool),
		"a pool that goes":        finds(proof+"…pool in (a)", app("web", "a1", selects("worker.gardener.cloud/pool: a"))).withPools("{name: b, maximum: 3}"),
		"another architecture":    finds(proof+"…amd64", app("web", "a1", selects("kubernetes.io/arch: amd64"))).withPools("{name: a, maximum: 3, machine: {architecture: arm64}}"),
		"a new taint":             finds(proof+`…do not tolerate the taint "gpu:NoSchedule"`, web).withPools(tainted),
		"the old version":         finds(proof+"…kubernetes-version that no node would have", onVersion).withPools(pool),
		"too many terms to judge": finds("doubt …could not check the pods of…too long", requires(strings.Repeat(noSSD+",", 600))).withPools(pool),
		"a role the pool lacks":   finds(proof+"…node-role.kubernetes.io/db", app("web", "a1", selects("node-role.kubernetes.io/db: x"))).withPools(pool),
		"a restricted label":      finds(proof+"…/pci", app("web", "a1", selects("node-restriction.kubernetes.io/pci: x"))).withPools(pool),
		"one in a subdomain":      finds(proof+"…/pci", app("web", "a1", selects("example.node-restriction.kubernetes.io/pci: x"))).withPools(pool),

		"the role that Gardener sets":    silent(app("web", "a1", selects(`node-role.kubernetes.io/worker: ""`))).withPools(pool),
		"a role of the pool":             silent(app("web", "a1", selects("node-role.kubernetes.io/db: x"))).withPools("{name: a, maximum: 3, labels: {node-role.kubernetes.io/db: x}}"),
		"no demands":                     silent(web).withPools(pool),
		"a label of the pool":            silent(onSSD).withPools("{name: a, maximum: 3, labels: {disk: ssd}}"),
		"a label of another pool":        silent(onSSD).withPools(pool + ", {name: b, maximum: 1, labels: {disk: ssd}}"),
		"a label of the kubelet":         silent(labelledBy("kubelet"), onSSD),
		"labels of the platform":         silent(app("web", "a1", selects("kubernetes.io/os: linux, topology.kubernetes.io/zone: z"))).withPools(pool),
		"a second term":                  silent(requires(noSSD + ", {matchExpressions: [{key: disk, operator: DoesNotExist}]}")).withPools(pool),
		"a node to avoid":                silent(requires("{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [a2]}]}")),
		"a toleration":                   silent(app("web", "a1", "spec: {tolerations: [{key: gpu, operator: Exists}]}")).withPools(tainted),
		"a driver's startup taint":       silent(web).withPools("{name: a, maximum: 3, taints: [{key: ebs.csi.aws.com/agent-not-ready, effect: NoExecute}]}"),
		"a soft taint":                   silent(web).withPools("{name: a, maximum: 3, taints: [{key: gpu, effect: PreferNoSchedule}]}"),
		"cordoned nodes":                 silent(web, node("a1", cordoned), node("a2", cordoned)),
		"a pool with a version":          silent(onVersion).withPools(`{name: a, maximum: 3, kubernetes: {version: "1.37.2"}}`),
		"nodes that stay":                silent(pinned).withPools("{name: a, maximum: 3, updateStrategy: AutoInPlaceUpdate}"),
		"a DaemonSet":                    silent(app("agent", "a1", ownedBy("DaemonSet", "agent"), selects("kubernetes.io/hostname: a1"))),
		"a hostPath that any node takes": silent(app("web", "a1", mountsClaim), volume("hostPath: {path: /d}")),
		"Gardener's own":                 silent(app("dns", "a1", ofGardener)).withPools(tainted),
	})
}

const cordoned = "spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}"

func TestLackOfRoom(t *testing.T) {
	const (
		noSurge = "{name: a, maximum: 2, maxSurge: 0}"
		proof   = `proof Pool/a [a]: the pool "a" has no surge…no room for the pods of Deployment "default/web". Raise`
	)
	const doubt = "doubt Pool/a [a]: …only with nodes that are cordoned or not ready"
	one := app("web", "a1", asksForCPUs("3"))
	large := app("web", "a1 a2", asksForCPUs("3"))
	expectOfRule(t, v1alpha1.RulePodsUnplaceable, map[string]situation{
		"a pod that fits nowhere": finds(proof, large).withPools(noSurge),
		"too little in sum":       finds(proof, app("web", "a1 a1 a1 a2 a2", asksForCPUs("1"))).withPools(noSurge),
		"room behind a taint": finds(proof, large, node("b1", "spec: {taints: [{key: gpu, effect: NoSchedule}]}")).
			withPools(noSurge + ", {name: b, maximum: 2, taints: [{key: gpu, effect: NoSchedule}]}"),
		"room that a DaemonSet takes": finds(proof, app("web", "a1", asksForCPUs("3")), app("agent", "a1 a2", ownedBy("DaemonSet", "agent"), asksForCPUs("1001m"))).withPools(noSurge),
		"an update in place":          finds(proof, large).withPools("{name: a, maximum: 2, updateStrategy: AutoInPlaceUpdate}"),
		"room on a cordoned node":     finds(doubt, one, node("a2", "spec: {unschedulable: true}")).withPools(noSurge),
		"room behind its taint":       finds(doubt, one, node("a2", cordoned)).withPools(noSurge),
		"room on an unready node":     finds(doubt, one, node("a2", "status: {conditions: [{type: Ready, status: Unknown}]}")).withPools(noSurge),
		"none even there":             finds(proof, large, node("a2", cordoned)).withPools(noSurge),

		"room beside a cordoned node": silent(one, node("a3", cordoned)).withPools(noSurge),
		"just enough":                 silent(app("web", "a1 a1 a2 a2", asksForCPUs("1"))).withPools(noSurge),
		"a surge":                     silent(large).withPools("{name: a, maximum: 2, maxSurge: 1%}"),
		"the default surge":           silent(large).withPools("{name: a, maximum: 2}"),
		"a pool that can grow":        silent(large).withPools("{name: a, maximum: 3, maxSurge: 0}"),
		"room in another pool":        silent(large, node("b1")).withPools(noSurge + ", {name: b, maximum: 1}"),
		"pods that reserve room":      silent(app("web", "a1", asksForCPUs("3")), app("spare", "a2", asksForCPUs("3"), "spec: {priority: -10}")).withPools(noSurge),
		"no Shoot":                    silent(large),
	})
}
