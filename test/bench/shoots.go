package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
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
func createShoot(ctx context.Context, c client.Client, namespace, name, seed string, failing ...gardencorev1beta1.ConditionType) error {
	shoot := fullShoot(namespace, name)
	if err := c.Create(ctx, shoot); err != nil {
		return err
	}
	patch := client.MergeFrom(shoot.DeepCopy())
	shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions(failing...)
	shoot.Status.TechnicalID, shoot.Status.SeedName = "shoot--"+namespace+"--"+name, &seed
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded, Progress: 100,
		Description: "The Shoot has been reconciled.", LastUpdateTime: metav1.Now(),
	}
	return c.Status().Patch(ctx, shoot, patch)
}

const (
	roll  = `[{"op":"replace","path":"/spec/provider/workers/1/machine/image/version","value":"2.%d.0"}]`
	scale = `[{"op":"replace","path":"/spec/provider/workers/1/maximum","value":%d}]`
	// gardenlet reports progress far more often than a change of health.
	progress = `{"status":{"lastOperation":{"progress":%d}}}`
)

// onlySeed has all Shoots of the part shoot.
const onlySeed = "a"

// gatedReport has a sound result for each timed Shoot in the namespace "gated", a finding for "at-risk", and as many
// others as make a seed of the full garden.
func gatedReport() *releasesv1alpha1.SeedReport {
	const shootsPerSeed = 140
	names := []string{"gated", "ungated", "status", "at-risk"}
	for i := range cpuShoots {
		names = append(names, cpuShoot(i))
	}
	var results []preflight.Result
	for _, name := range names {
		results = append(results, resultFor(client.ObjectKey{Namespace: "gated", Name: name}, name == "at-risk"))
	}
	for i := len(results); i < shootsPerSeed; i++ {
		results = append(results, resultFor(client.ObjectKey{Namespace: "elsewhere", Name: fmt.Sprint("s", i)}, i%5 == 0))
	}
	return reportOf(onlySeed, results)
}

// awaitShootVerdicts has each admission deny a bad update, and healthgate quote the seed's finding.
func awaitShootVerdicts(ctx context.Context, s *cluster) error {
	var warned warnings
	c, err := warned.client(s.Config)
	if err := errors.Join(err, createShoot(ctx, s.Client, "gated", "at-risk", onlySeed)); err != nil {
		return err
	}
	err = awaitDenial(ctx, string(v1alpha1.RuleDrainBlocked), func() error {
		return errors.Join(c.Patch(ctx, fixture.Shoot("gated", "at-risk"), patch(fmt.Sprintf(roll, 7)), client.DryRunAll), warned.err())
	})
	for namespace, denial := range map[string]string{"gated": "unhealthy-upgrade", "policy": rivalsDenial, "gatekeeper": rivalsDenial, "empty": "empty.bench.example"} {
		name := map[bool]string{false: "ill", true: "deny-me"}[namespace == "empty"]
		err = errors.Join(err, createShoot(ctx, s.Client, namespace, name, onlySeed, gardencorev1beta1.ShootAPIServerAvailable), awaitDenial(ctx, denial, func() error {
			return s.Client.Patch(ctx, fixture.Shoot(namespace, name), patch(minorUpgrade), client.DryRunAll)
		}))
	}
	return err
}

func (b *bench) shootUpdates(ctx context.Context) (err error) {
	s, err := b.start(ctx, "shoot", gardenRole, (*sandbox.Sandbox).AddGardenAPIs)
	if err != nil {
		return err
	}
	defer s.Stop()
	gatekeeper, err := addGatekeeper(ctx, s)
	if err != nil {
		return err
	}
	stop, err := keepReports(ctx, s, gatedReport())
	if err != nil {
		return err
	}
	// A result that is missing or stale would bring a warning, and so fail the run.
	var warned warnings
	defer func() { err = errors.Join(err, stop(), warned.err()) }()
	c, err := warned.client(s.Config)
	err = errors.Join(err, addUngated(ctx, s, "bare", "policy", "gatekeeper"), s.EnsureNamespace(ctx, "gated"), addEmptyWebhooks(ctx, s, shoots), apply(ctx, s, admissionPolicy))
	for i := range cpuShoots {
		err = errors.Join(err, createShoot(ctx, s.Client, "gated", cpuShoot(i), onlySeed), createShoot(ctx, s.Client, "gatekeeper", cpuShoot(i), onlySeed))
	}
	if err = errors.Join(err, awaitShootVerdicts(ctx, s)); err == nil && !b.skipped["latency"] {
		err = b.shootLatency(ctx, s, c)
	}
	if err == nil && !b.skipped["cpu"] {
		err = b.updateCPU(ctx, s, c, gatekeeper)
	}
	return err
}

func (b *bench) shootLatency(ctx context.Context, s *cluster, c client.Client) (err error) {
	// These namespaces have a webhook that must have left this annotation.
	marks := map[string]string{"annotated": "request", "one-patch": "request", "gated": v1alpha1.AnnotationRollout}
	var arms []arm
	add := func(name, namespace, change string) {
		objectName := strings.ReplaceAll(name, "_", "-")
		err = errors.Join(err, createShoot(ctx, s.Client, namespace, objectName, onlySeed))
		var shoot *gardencorev1beta1.Shoot
		arms = append(arms, arm{name: name, prepare: func(ctx context.Context, round int) (func() error, error) {
			shoot = fixture.Shoot(namespace, objectName)
			update := patch(fmt.Sprintf(change, 7+round%2))
			if change == progress {
				return func() error { return c.Status().Patch(ctx, shoot, update) }, nil
			}
			return func() error { return c.Patch(ctx, shoot, update) }, nil
		}, settle: func(context.Context) error {
			if mark := marks[namespace]; mark != "" && change == roll && shoot.Annotations[mark] == "" {
				return fmt.Errorf("the Shoot lacks the annotation %q", mark)
			}
			return nil
		}})
	}
	for _, namespace := range []string{"bare", "empty", "annotated", "policy", "gatekeeper", "gated"} {
		add(namespace, namespace, roll)
	}
	add("one_patch", "one-patch", roll)
	add("bare_again", "bare", roll)
	add("bare_scale", "bare", scale)
	add("ungated", "gated", scale)
	add("bare_status", "bare", progress)
	add("status", "gated", progress)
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
	b.figures.add("annotated_vs_empty", times["annotated"].median()/times["empty"].median())
	for _, other := range []string{"empty", "annotated", "one_patch", "gatekeeper"} {
		b.figures.add("shoot_vs_"+other, times["gated"].median()/times[other].median())
	}
	return nil
}
