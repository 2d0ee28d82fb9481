package preflight_test

import (
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestDowntimeExpected(t *testing.T) {
	const huddled = "proof Deployment/default/web [a]: all replicas…Add a PodDisruptionBudget"
	together, stateful, scratch := app("web", "a1 a1"), ownedBy("StatefulSet", "db"), mounts("/data", "emptyDir: {}")
	onHost := func(source string) manifests { return app("db", "a1", mounts("/data", "hostPath: {"+source+"}")) }
	says := func(suffix, value string) string {
		return `metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict` + suffix + `: "` + value + `"}}`
	}
	expectOfRule(t, v1alpha1.RuleDowntimeExpected, map[string]situation{
		"replicas on one node":         finds(huddled, together),
		"a budget that lets all go":    finds(huddled, together, budget("web", "maxUnavailable: 100%")),
		"a budget that others satisfy": finds(huddled+`…"default/all" lets them all go`, together, app("db", "a2"), budget("all", "minAvailable: 1", selectsAll)),
		"ReplicaSets with other names": finds(huddled, app("web", "a1", ownedBy("ReplicaSet", "old")), app("new", "a1", ownedBy("ReplicaSet", "new")),
			object("apps/v1", "ReplicaSet", "old", ownedBy("Deployment", "web")), object("apps/v1", "ReplicaSet", "new", ownedBy("Deployment", "web"))),
		"a bare pod":                 finds("proof Pod/default/debug…nothing re-creates it", app("debug", "a1", bare)),
		"a local volume":             finds(`proof Deployment/default/db [a]: …"v" (claim "data"), which is local (local)…Back it up`, app("db", "a1", mountsClaim), volume("local: {path: /d}")),
		"a CSI volume on one node":   finds("proof …local (csi)", app("db", "a1", mountsClaim), volume("csi: {driver: d}, "+onlyOn("topology.topolvm.io/node", "a1"))),
		"a hostPath":                 finds("doubt …local (hostPath)", onHost("path: /mnt/data")),
		"a claim beside a hostPath":  finds(`proof …claim "data"`, onHost("path: /mnt/data"), app("db", "a2", mountsClaim), volume("hostPath: {path: /d}")),
		"a StatefulSet's emptyDir":   finds("doubt StatefulSet/default/db …local (emptyDir)", app("db", "a1", stateful, scratch)),
		"an emptyDir that must stay": finds("doubt …local (emptyDir)", app("db", "a1", scratch, says("", "false"))),

		"a single replica":               silent(app("web", "a1")),
		"a single replica in a rollout":  silent(together, deployment("web", "replicas: 1")),
		"spread replicas":                silent(app("web", "a1 a1 a2")),
		"a budget":                       silent(together, budget("web", "maxUnavailable: 1")),
		"a shared budget that keeps one": silent(together, app("db", "a2"), budget("all", "minAvailable: 2", selectsAll)),
		"others that are not ready":      silent(together, app("db", "a2", unreadyFor(0)), budget("all", "minAvailable: 1", selectsAll)),
		"a budget that cannot count":     silent(together, budget("web", "")),
		"a Job":                          silent(app("job", "a1 a1", ownedBy("Job", "job"))),
		"the steps of a workflow":        silent(app("run", "a1 a1", ownedBy("Workflow", "run"), "spec: {restartPolicy: Never}", scratch, says("", "false"))),
		"Gardener's own":                 silent(app("dns", "a1 a1", ofGardener)),
		"a bare pod that has ended":      silent(app("debug", "a1", bare, "status: {phase: Succeeded}")),
		"a bare pod that is going":       silent(app("debug", "a1", bare, terminating)),
		"a disk in a zone":               silent(app("db", "a1", mountsClaim), volume("csi: {driver: d}, "+onlyOn("topology.kubernetes.io/zone", "z"))),
		"nodes that stay":                silent(onHost("path: /mnt/data")).withPools("{name: a, maximum: 3, updateStrategy: AutoInPlaceUpdate}"),
		"a socket":                       silent(onHost("path: /srv/x.sock, type: Socket")),
		"the node's logs":                silent(onHost("path: /var/log/pods")),
		"a read-only hostPath":           silent(app("db", "a1", mounts("/data, readOnly: true", "hostPath: {path: /mnt/data}"))),
		"a Deployment's emptyDir":        silent(app("web", "a1", scratch)),
		"a StatefulSet's /tmp":           silent(app("db", "a1", stateful, mounts("/tmp", "emptyDir: {}"))),
		"an emptyDir in memory":          silent(app("db", "a1", stateful, mounts("/data", "emptyDir: {medium: Memory}"))),
		"a pod that is safe to evict":    silent(app("db", "a1", stateful, scratch, says("", "true"))),
		"a volume that is safe to lose":  silent(app("db", "a1", stateful, scratch, says("-local-volumes", "u,v"))),
	})
}
