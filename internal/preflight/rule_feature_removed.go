package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

var featureRemoved = rule{
	id:          "feature-removed",
	description: "A workload has a [kind of volume](preflight.md#feature-removed) that the new kubelet does not mount",
	uses:        []inventory.Part{inventory.Pods, inventory.Templates, inventory.Volumes},
	check:       checkFeatureRemoved,
}

// RemovedVolume is a source of volumes that kubelets stop mounting.
type RemovedVolume struct {
	// Source is its field in a pod's volume or in a PersistentVolume.
	Source string
	Minor  int
	// Gate is the kubelet's feature gate that still brings it back, if there is one.
	Gate   string
	advice string
}

// RemovedVolumes has a source's later row first. A test holds each against Kubernetes' own code.
var RemovedVolumes = []RemovedVolume{
	{Source: "gitRepo", Minor: 36, advice: "Clone the repository into an emptyDir in an init container"},
	{Source: "gitRepo", Minor: 33, Gate: "GitRepoVolumeDriver", advice: "Clone the repository into an emptyDir in an init container"},
	{Source: "cephfs", Minor: 31, advice: "Move it to the CephFS CSI driver"},
	{Source: "rbd", Minor: 31, advice: "Move it to the RBD CSI driver"},
	{Source: "glusterfs", Minor: 26, advice: "Move the data to other storage"},
}

func checkFeatureRemoved(_ context.Context, u *Upgrade, report func(Risk)) {
	for _, w := range u.Workloads {
		for _, volume := range w.Volumes {
			from := oldestKubelet(u, w)
			i := slices.IndexFunc(RemovedVolumes, func(row RemovedVolume) bool {
				// What runs past the version that switched it off has the gate set.
				return row.Source == volume.Source && row.Minor <= u.To && (row.Gate == "" || cmp.Or(from, u.To-1) < row.Minor)
			})
			if i >= 0 {
				risk := riskOfVolume(w, volume, RemovedVolumes[i])
				// What is broken already is not this upgrade's doing.
				risk.Unproven = risk.Unproven || from >= RemovedVolumes[i].Minor
				report(risk)
			}
		}
	}
}

// oldestKubelet may be behind the control plane, if a pool has a version of its own.
func oldestKubelet(u *Upgrade, w *inventory.Workload) int {
	oldest := u.Minor
	for _, pod := range w.Pods {
		if pod.Node != nil {
			oldest = min(oldest, cmp.Or(pod.Node.Minor, oldest))
		}
	}
	return oldest
}

func riskOfVolume(w *inventory.Workload, volume inventory.Volume, row RemovedVolume) Risk {
	unless := ""
	if row.Gate != "" {
		unless = " without the feature gate " + row.Gate
	}
	return Risk{
		Object: w.Key(), Field: "volumes." + row.Source, Minor: minor(row.Minor), OnNodes: true, Pools: pods(w.Pods).pools(), Unproven: row.Gate != "",
		Message: fmt.Sprintf("%s has the %s volume %s, which no kubelet mounts from Kubernetes 1.%d on%s. %s.", w.Ref, row.Source, nameOf(volume), row.Minor, unless, row.advice),
	}
}
