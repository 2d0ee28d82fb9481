package shoot

import (
	"errors"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// upgrade is an update of a Shoot with one pool.
type upgrade struct {
	guardtest.World
	old, shoot    *gardencorev1beta1.Shoot
	oldPool, pool *gardencorev1beta1.Worker
}

type shootVariant struct {
	name string
	edit func(*upgrade)
	want string
}

// judgeShootVariants starts each variant from a Shoot on which the named condition has been False for an hour.
func judgeShootVariants(t *testing.T, failing, version string, variants []shootVariant) {
	t.Helper()
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			old := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: "a", Annotations: map[string]string{}}}
			old.Spec.CloudProfile = &gardencorev1beta1.CloudProfileReference{Name: "demo"}
			old.Spec.Kubernetes.Version = "1.9.1"
			old.Spec.Provider.Workers = []gardencorev1beta1.Worker{{Name: "pool", Maximum: 2, Machine: gardencorev1beta1.Machine{
				Type: "large", Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1.0.0")},
			}}}
			shoot := old.DeepCopy()
			shoot.Spec.Kubernetes.Version = version
			old.Status.Conditions = []gardencorev1beta1.Condition{guardtest.Condition(failing, "False", time.Hour)}
			u := &upgrade{guardtest.World{TB: t}, old, shoot, &old.Spec.Provider.Workers[0], &shoot.Spec.Provider.Workers[0]}
			v.edit(u)
			guardtest.Expect(t, Kind.Review(u.Env(), u.old, u.shoot).Judge(t.Context()), v.want)
		})
	}
}

func TestWhatHoldsAMinorUpgrade(t *testing.T) {
	const denied, warned = "deny unhealthy-upgrade", "warn unhealthy-upgrade"
	workerless := func(edit func(*upgrade)) func(*upgrade) {
		return func(u *upgrade) { u.old.Spec.Provider.Workers, u.shoot.Spec.Provider.Workers = nil, nil; edit(u) }
	}
	with := func(c gardencorev1beta1.Condition) func(*upgrade) {
		return workerless(func(u *upgrade) { u.old.Status.Conditions[0] = c })
	}
	living := func(objects ...string) func(*upgrade) { return workerless(func(u *upgrade) { u.Live = objects }) }
	profile := func(version string) string {
		return guardtest.Object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {kubernetes: {versions: [{version: "+version+"}]}}")
	}
	namespaced := func(content string) func(*upgrade) {
		return workerless(func(u *upgrade) {
			u.old.Spec.CloudProfile.Kind = "NamespacedCloudProfile"
			u.Live = []string{profile("1.9.1, expirationDate: '" + guardtest.Ago(time.Hour) + "'"),
				guardtest.Object("core.gardener.cloud/v1beta1 NamespacedCloudProfile", "demo, namespace: garden", content)}
		})
	}
	lastError := func(code gardencorev1beta1.ErrorCode) func(*upgrade) {
		return func(u *upgrade) {
			u.old.Status = gardencorev1beta1.ShootStatus{LastErrors: []gardencorev1beta1.LastError{{Codes: []gardencorev1beta1.ErrorCode{code, code}}}}
		}
	}
	judgeShootVariants(t, "GardenletReady", "1.10.0", []shootVariant{
		{"a gating condition", living(), denied + ": from 1.9.1 to 1.10.0 while GardenletReady has been False for 60m"},
		{"another condition", with(guardtest.Condition("ObservabilityComponentsHealthy", "False", time.Hour)), ""},
		{"a blip", with(guardtest.Condition("EveryNodeReady", "False", time.Minute)), ""},
		{"ill health past maxHold", with(guardtest.Condition("EveryNodeReady", "False", 100*time.Hour)), denied},
		{"a pardoned outage", with(gardencorev1beta1.Condition{Type: "APIServerAvailable", Status: "Progressing", Reason: "HealthzRequestFailed"}), warned + ": HealthzRequestFailed"},
		{"nodes that are rolling", with(gardencorev1beta1.Condition{Type: "EveryNodeReady", Status: "Progressing", Reason: "NodesRollOutScalingUp"}), ""},
		{"a Seed that has recovered", living(
			guardtest.Object("seedmanagement.gardener.cloud/v1alpha1 ManagedSeed", "s, namespace: garden", "spec: {shoot: {name: a}}"),
			guardtest.Object("core.gardener.cloud/v1beta1 Seed", "s", "status: {conditions: [{type: GardenletReady, status: 'True'}]}")), ""},
		{"a version that expires later", living(profile("1.9.1, expirationDate: '" + guardtest.Ago(-time.Hour) + "'")), denied},
		{"a dropped version", living(profile("1.10.0")), warned + ": leaves Kubernetes 1.9.1"},
		{"an expired lifecycle stage", living(profile("1.9.1, lifecycle: [{classification: expired, startTime: '" + guardtest.Ago(time.Hour) + "'}]")), warned},
		{"a project's profile extends the version", namespaced("status: {cloudProfileSpec: {kubernetes: {versions: [{version: 1.9.1}]}}}"), denied},
		{"it is not merged yet", namespaced("spec: {parent: {name: demo}, kubernetes: {versions: [{version: 1.9.1}]}}"), denied},
		{"it inherits the expiry", namespaced("spec: {parent: {name: demo}}"), warned},
		{"an unreadable profile", workerless(func(u *upgrade) { u.Unreadable = map[string]error{"demo": errors.New("refused")} }), warned + ": may be forced"},
		{"hibernation in the same update", workerless(func(u *upgrade) { u.shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)} }), denied},
		{"a Shoot being deleted", func(u *upgrade) { u.old.DeletionTimestamp = new(metav1.NewTime(guardtest.Now)) }, ""},
		{"a final error", lastError("ERR_INFRA_QUOTA_EXCEEDED"), "deny configuration-error: [ERR_INFRA_QUOTA_EXCEEDED]"},
		{"a rate limit", lastError("ERR_INFRA_RATE_LIMITS_EXCEEDED"), ""},
		{"an error that is retried", lastError("ERR_RETRYABLE_CONFIGURATION_PROBLEM"), ""},
	})
}

func TestWhatHoldsANodeRoll(t *testing.T) {
	const denied, warned = "deny unhealthy-node-roll", "warn unhealthy-node-roll"
	reserving := &gardencorev1beta1.KubeletConfig{KubeReserved: &gardencorev1beta1.KubeletConfigReserved{CPU: new(resource.MustParse("1"))}}
	filledIn := reserving.DeepCopy()
	filledIn.KubeReserved.Memory, filledIn.KubeReserved.PID = new(resource.MustParse("1Gi")), new(resource.MustParse("20k"))
	resized := func(edit func(*upgrade)) func(*upgrade) {
		return func(u *upgrade) { u.pool.Machine.Type = "small"; edit(u) }
	}
	unpinned := func(u *upgrade) { u.oldPool.Kubernetes = &gardencorev1beta1.WorkerKubernetes{Version: new("1.8.0")} }
	rolled := func(u *upgrade) { u.old.Annotations[v1alpha1.AnnotationRollout] = `{"rolled": ["pool"]}` }
	controlPlane := func(reason, message string) func(*upgrade) {
		return resized(func(u *upgrade) {
			c := &u.old.Status.Conditions[0]
			c.Type, c.Reason, c.Message = "ControlPlaneHealthy", reason, message
		})
	}
	nodeLocalDNS := func(version string, mode gardencorev1beta1.ProxyMode) func(*upgrade) {
		return func(u *upgrade) {
			u.old.Spec.Kubernetes = gardencorev1beta1.Kubernetes{Version: version, KubeProxy: &gardencorev1beta1.KubeProxyConfig{Enabled: new(true), Mode: &mode}}
			u.shoot.Spec.Kubernetes = u.old.Spec.Kubernetes
			u.shoot.Spec.SystemComponents = &gardencorev1beta1.SystemComponents{NodeLocalDNS: &gardencorev1beta1.NodeLocalDNS{Enabled: true}}
		}
	}
	providerConfig := func(before, after string) func(*upgrade) {
		return func(u *upgrade) {
			u.oldPool.ProviderConfig, u.pool.ProviderConfig = &runtime.RawExtension{Raw: []byte(before)}, &runtime.RawExtension{Raw: []byte(after)}
		}
	}
	operation := func(before, after string) func(*upgrade) {
		return func(u *upgrade) {
			u.old.Annotations["gardener.cloud/operation"], u.shoot.Annotations["gardener.cloud/operation"] = before, after
		}
	}
	judgeShootVariants(t, "APIServerAvailable", "1.9.2", []shootVariant{
		{"a patch version", func(*upgrade) {}, ""},
		{"a machine type", resized(func(*upgrade) {}), denied + `: pool "pool" (machine type)`},
		{"a volume", func(u *upgrade) { u.pool.Volume = &gardencorev1beta1.Volume{VolumeSize: "1Gi"} }, denied + ": (volume)"},
		{"a runtime", func(u *upgrade) { u.oldPool.CRI = &gardencorev1beta1.CRI{Name: "docker"} }, denied + ": (container runtime)"},
		{"defaults left out", func(u *upgrade) {
			u.oldPool.CRI, u.pool.Machine.Image = &gardencorev1beta1.CRI{Name: "containerd"}, nil
		}, ""},
		{"reservations left out", func(u *upgrade) { u.old.Spec.Kubernetes.Kubelet = filledIn }, ""},
		{"some of them left out", func(u *upgrade) { u.old.Spec.Kubernetes.Kubelet, u.shoot.Spec.Kubernetes.Kubelet = filledIn, reserving }, ""},
		{"one that Gardener does not fill in", func(u *upgrade) {
			u.old.Spec.Kubernetes.Kubelet = filledIn.DeepCopy()
			u.old.Spec.Kubernetes.Kubelet.KubeReserved.EphemeralStorage = new(resource.MustParse("1Gi"))
		}, denied + ": (kubelet settings)"},
		{"a part of the image's version", func(u *upgrade) { u.pool.Machine.Image.Version = new("1.0") }, ""},
		{"a part of another version", func(u *upgrade) { u.pool.Machine.Image.Version = new("1.1") }, denied + ": (machine image)"},
		{"kube-proxy's default left out", func(u *upgrade) {
			nodeLocalDNS("1.34.0", "IPVS")(u)
			u.old.Spec.SystemComponents = u.shoot.Spec.SystemComponents
			u.shoot.Spec.Kubernetes.KubeProxy = &gardencorev1beta1.KubeProxyConfig{Mode: new(gardencorev1beta1.ProxyModeIPVS)}
		}, ""},
		{"the Shoot's reservations", func(u *upgrade) { u.shoot.Spec.Kubernetes.Kubelet = reserving }, denied + ": (kubelet settings)"},
		{"reservations that the pool overrules", func(u *upgrade) {
			own := &gardencorev1beta1.WorkerKubernetes{Kubelet: &gardencorev1beta1.KubeletConfig{}}
			u.shoot.Spec.Kubernetes.Kubelet, u.oldPool.Kubernetes, u.pool.Kubernetes = reserving, own, own
		}, ""},
		{"other kubelet settings", func(u *upgrade) {
			u.shoot.Spec.Kubernetes.Kubelet = &gardencorev1beta1.KubeletConfig{MaxPods: new(int32(9))}
		}, ""},
		{"a pool catches up with the control plane", unpinned, denied + ": (Kubernetes version)"},
		{"a new pool", func(u *upgrade) { u.old.Spec.Provider.Workers = nil }, ""},
		{"a removed pool", func(u *upgrade) { u.shoot.Spec.Provider.Workers = nil }, ""},
		{"a renamed pool", func(u *upgrade) { u.pool.Name = "new" }, denied + `: "pool" (it makes way for a new pool)`},
		{"one without nodes", func(u *upgrade) { u.pool.Name, u.oldPool.Maximum = "new", 0 }, ""},
		{"node-local DNS before 1.34", nodeLocalDNS("1.33.9", "IPTables"), denied + ": (node-local DNS)"},
		{"from 1.34 on", nodeLocalDNS("1.34.0", "IPTables"), ""},
		{"with IPVS", nodeLocalDNS("1.34.0", "IPVS"), denied + ": (node-local DNS)"},
		{"the provider's settings", providerConfig(`{"iops":1}`, `{"iops":2}`), warned + ": may replace"},
		{"the same in another order", providerConfig(`{"a":1,"b":2}`, `{"b": 2, "a": 1}`), ""},
		{"a data volume", func(u *upgrade) { u.pool.DataVolumes = []gardencorev1beta1.DataVolume{{Name: "a"}} }, warned},
		{"a rotation", operation("", "rotate-ssh-keypair; rotate-ca-start"), warned + ": operation rotate-ca-start"},
		{"its rollout", operation("", "rotate-rollout-workers=pool"), warned},
		{"one without a rollout", operation("", "rotate-ca-start-without-workers-rollout"), ""},
		{"one that was asked for before", operation("rotate-ca-start", "rotate-ca-start"), ""},
		{"etcd", controlPlane("EtcdUnhealthy", ""), denied},
		{"the machine controller", controlPlane("DeploymentUnhealthy", `Deployment "machine-controller-manager" is unhealthy`), denied},
		{"an autoscaler", controlPlane("DeploymentUnhealthy", `Deployment "vpa-recommender" is unhealthy`), warned},
		{"etcd's backup", controlPlane("EtcdUnhealthy", `Etcd extension resource "etcd-main" is unhealthy: backup for etcd "etcd-main" is reported as unready: a`), warned},
		{"a missing Deployment", controlPlane("DeploymentMissing", "Missing required deployments: [kube-scheduler]"), denied},
		{"an add-on's Deployment", controlPlane("DeploymentUnhealthy", `Deployment "shoot--demo--a/cert-controller" is unhealthy: a`), warned},
		{"an add-on's missing one", controlPlane("DeploymentMissing", `Required Deployment "a" in namespace "b" is missing`), warned},
		{"an add-on that cannot be applied", controlPlane("ApplyFailed", ""), warned},
		{"an extension's report", controlPlane("ControlPlaneUnhealthyReport", ""), warned},
		{"a pardoned outage", resized(func(u *upgrade) {
			u.old.Status.Conditions[0].Status, u.old.Status.Conditions[0].Reason = "Progressing", "APIServerDown"
		}), warned + ": APIServerDown"},
		{"past maxHold", resized(func(u *upgrade) {
			u.old.Status.Conditions[0] = guardtest.Condition("APIServerAvailable", "False", 7*time.Hour)
		}), warned + ": the control plane has been unhealthy for 7h, which is longer than maxHold"},
		{"another fault is past maxHold", resized(func(u *upgrade) {
			u.old.Status.Conditions = append(u.old.Status.Conditions, guardtest.Condition("SystemComponentsHealthy", "False", 7*time.Hour))
		}), denied},
		{"a pool without nodes", resized(func(u *upgrade) { u.oldPool.Maximum = 0 }), ""},
		{"a pool that updates in place", resized(func(u *upgrade) { u.pool.UpdateStrategy = new(gardencorev1beta1.AutoInPlaceUpdate) }), ""},
		{"Unknown", resized(func(u *upgrade) { u.old.Status.Conditions[0].Status = "Unknown" }), warned},
		{"sick nodes", resized(func(u *upgrade) { u.old.Status.Conditions[0].Type = "EveryNodeReady" }), warned},
		{"a repair", resized(rolled), ""},
		{"a minor upgrade is no repair", func(u *upgrade) { rolled(u); unpinned(u) }, denied},
		{"leaving a dropped image", func(u *upgrade) {
			u.pool.Machine.Image.Version = new("2.0.0")
			u.Live = []string{guardtest.Object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {kubernetes: {versions: [{version: 1.9.1}]}}")}
		}, warned + `: leaves machine image "linux:1.0.0"`},
	})
}
