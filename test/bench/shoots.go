package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

var shoots = gardencorev1beta1.SchemeGroupVersion.WithResource("shoots")

const minorUpgrade = `{"spec":{"kubernetes":{"version":"` + fixture.NextMinor + `"}}}`

// fullShoot has three pools, and about what a Shoot in use has beside them.
func fullShoot(namespace, name string) *gardencorev1beta1.Shoot {
	shoot := fixture.Shoot(namespace, name)
	shoot.Labels = map[string]string{"shoot.gardener.cloud/status": "healthy", "provider.extensions.gardener.cloud/demo": "true", "networking.extensions.gardener.cloud/calico": "true"}
	shoot.Annotations = map[string]string{"gardener.cloud/created-by": "system:serviceaccount:" + namespace + ":robot"}
	shoot.Spec.Kubernetes.Kubelet = &gardencorev1beta1.KubeletConfig{KubeReserved: &gardencorev1beta1.KubeletConfigReserved{CPU: new(resource.MustParse("80m")), Memory: new(resource.MustParse("1Gi"))}}
	provider := &shoot.Spec.Provider
	provider.InfrastructureConfig = &runtime.RawExtension{Raw: []byte(`{"apiVersion":"demo.provider.example/v1","kind":"InfrastructureConfig","networks":{"vpc":{"cidr":"10.250.0.0/16"},` +
		`"zones":[{"name":"a","workers":"10.250.0.0/19"},{"name":"b","workers":"10.250.32.0/19"},{"name":"c","workers":"10.250.64.0/19"}]}}`)}
	provider.Workers = append(provider.Workers, *provider.Workers[0].DeepCopy())
	for i := range provider.Workers {
		pool := &provider.Workers[i]
		pool.Name, pool.Zones, pool.Maximum = fmt.Sprint("pool-", i), []string{"a", "b", "c"}, 6
		pool.Volume = &gardencorev1beta1.Volume{Type: new("ssd"), VolumeSize: "50Gi"}
	}
	return shoot
}

// createShoot also writes the status that gardenlet would.
func createShoot(ctx context.Context, c client.Client, namespace, name string, failing ...gardencorev1beta1.ConditionType) error {
	shoot := fullShoot(namespace, name)
	if err := c.Create(ctx, shoot); err != nil {
		return err
	}
	patch := client.MergeFrom(shoot.DeepCopy())
	shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions(failing...)
	shoot.Status.TechnicalID = "shoot--" + namespace + "--" + name
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded, Progress: 100,
		Description: "The Shoot has been reconciled.", LastUpdateTime: metav1.Now(),
	}
	return c.Status().Patch(ctx, shoot, patch)
}

func (b *bench) shootLatency(ctx context.Context) error {
	s, err := b.start(ctx, "shoot", "garden", (*sandbox.Sandbox).AddGardenAPIs)
	if err != nil {
		return err
	}
	defer s.Stop()
	gatekeeper, err := addGatekeeper(ctx, s)
	if err != nil {
		return err
	}
	err = errors.Join(addUngated(ctx, s, "bare", "policy", "gatekeeper"), s.EnsureNamespace(ctx, "gated"), addEmptyWebhooks(ctx, s, shoots), apply(ctx, s, admissionPolicy))
	for namespace, denial := range map[string]string{"gated": "unhealthy-upgrade", "policy": rivalsDenial, "gatekeeper": rivalsDenial, "empty": "empty.bench.example"} {
		name := map[bool]string{false: "ill", true: "deny-me"}[namespace == "empty"]
		err = errors.Join(err, createShoot(ctx, s.Client, namespace, name, gardencorev1beta1.ShootAPIServerAvailable), awaitDenial(ctx, denial, func() error {
			return s.Client.Patch(ctx, fixture.Shoot(namespace, name), patch(minorUpgrade), client.DryRunAll)
		}))
	}

	var arms []arm
	add := func(name, namespace, change string, subresource bool) {
		objectName := strings.ReplaceAll(name, "_", "-")
		err = errors.Join(err, createShoot(ctx, s.Client, namespace, objectName))
		arms = append(arms, arm{name: name, prepare: func(ctx context.Context, round int) (func() error, error) {
			shoot, change := fixture.Shoot(namespace, objectName), patch(fmt.Sprintf(change, 7+round%2))
			if subresource {
				return func() error { return s.Client.Status().Patch(ctx, shoot, change) }, nil
			}
			return func() error { return s.Client.Patch(ctx, shoot, change) }, nil
		}})
	}
	const (
		roll  = `[{"op":"replace","path":"/spec/provider/workers/1/machine/image/version","value":"2.%d.0"}]`
		scale = `[{"op":"replace","path":"/spec/provider/workers/1/maximum","value":%d}]`
		// gardenlet reports progress far more often than a change of health.
		progress = `{"status":{"lastOperation":{"progress":%d}}}`
	)
	for _, namespace := range []string{"bare", "empty", "annotated", "policy", "gatekeeper", "gated"} {
		add(namespace, namespace, roll, false)
	}
	add("bare_again", "bare", roll, false)
	add("bare_scale", "bare", scale, false)
	add("ungated", "gated", scale, false)
	add("bare_status", "bare", progress, true)
	add("status", "gated", progress, true)
	if err != nil {
		return err
	}

	times, err := interleave(ctx, b.samples, arms...)
	if err != nil {
		return err
	}
	b.reportTimes("shoot_", times)
	b.figures.add("bare_vs_bare", times["bare_again"].median()/times["bare"].median())
	b.figures.add("ungated_vs_bare", times["ungated"].median()/times["bare_scale"].median())
	b.figures.add("status_vs_bare", times["status"].median()/times["bare_status"].median())
	b.figures.add("shoot_vs_empty", times["gated"].median()/times["empty"].median())
	b.figures.add("annotated_vs_empty", times["annotated"].median()/times["empty"].median())
	b.figures.add("shoot_vs_annotated", times["gated"].median()/times["annotated"].median())
	b.figures.add("shoot_vs_gatekeeper", times["gated"].median()/times["gatekeeper"].median())
	return b.reviewCPU(ctx, s, gatekeeper)
}

func (b *bench) fullGarden(ctx context.Context) error {
	s, err := b.start(ctx, "garden", "garden", (*sandbox.Sandbox).AddGardenAPIs)
	if err != nil {
		return err
	}
	defer s.Stop()
	const perProject = 10
	say("Making %d Shoots", b.shoots)
	err = inParallel(ctx, 8, 0, b.shoots/perProject, func(ctx context.Context, project int) error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("garden-", project)}}
		err := s.Client.Create(ctx, namespace)
		for i := 0; i < perProject && err == nil; i++ {
			err = createShoot(ctx, s.Client, namespace.Name, fmt.Sprint("s", i))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := b.restart(ctx, s, "garden_", "Shoot", b.shoots); err != nil {
		return err
	}
	return b.atRest(ctx, s, "garden_", b.idle/8)
}
