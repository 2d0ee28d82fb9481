package preflight_test

import (
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestFeatureRemoved(t *testing.T) {
	const spec = `spec: {volumes: [{name: src, gitRepo: {repository: r}}]}`
	git := app("web", "a1 a2", spec)
	expectOfRule(t, v1alpha1.RuleFeatureRemoved, map[string]situation{
		"gitRepo for good":        finds(`proof Deployment/default/web [a]: …gitRepo volume "src", which no kubelet mounts from Kubernetes 1.36 on. Clone`, kubelets("1.35.0"), git).upTo(36),
		"gitRepo behind a gate":   finds("doubt …1.33 on without the feature gate GitRepoVolumeDriver", kubelets("1.32.0"), git).upTo(33),
		"kubelets that lag":       finds("proof ", kubelets("1.35.0"), node("b1", "status: {nodeInfo: {kubeletVersion: v1.36.0}}"), git).upTo(37),
		"broken already":          finds("doubt ", kubelets("1.36.0"), git).upTo(37),
		"a template without pods": finds("proof Deployment/default/web []", deployment("web", "replicas: 0, template: {"+spec+"}")),
		"a CronJob and its runs": finds("proof CronJob/default/sync", object("batch/v1", "CronJob", "sync", "spec: {jobTemplate: {spec: {template: {"+spec+"}}}}"),
			app("sync", "a1", ownedBy("Job", "sync-29539440"), spec)),
		"a Job with a date":   finds("proof Job/default/sync-20260301", app("sync", "a1", ownedBy("Job", "sync-20260301"), spec)),
		"rbd through a claim": finds(`proof …rbd volume "v" (claim "data")…1.31`, kubelets("1.30.0"), app("db", "a1", mountsClaim), volume("rbd: {image: i}")).upTo(31),
		"a claim that names its volume": finds("proof …cephfs", app("db", "a1", mountsClaim), object("v1", "PersistentVolume", "pv", "spec: {cephfs: {}}"),
			object("v1", "PersistentVolumeClaim", "data", "spec: {volumeName: pv}")).upTo(31),

		"an earlier version":   silent(kubelets("1.31.0"), git).upTo(32),
		"with the gate set":    silent(kubelets("1.34.0"), git).upTo(35),
		"a pod that has ended": silent(app("web", "a1", spec, "status: {phase: Succeeded}")),
		"Ceph through CSI":     silent(app("db", "a1", mountsClaim), volume("csi: {driver: rbd.csi.ceph.com}")),
		"an unused volume":     silent(volume("rbd: {image: i}")),
		"NFS":                  silent(app("web", "a1", mounts("/data", "nfs: {server: s}"))),
	})
}
