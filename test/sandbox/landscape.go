package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Landscape is a garden and its seeds. Each has its own API server, and a healthgate that Gardener's own code installs
// from one Extension.
type Landscape struct {
	Garden *Sandbox
	Seeds  []*Sandbox

	// runtime has the garden's pods.
	runtime  *Sandbox
	operator *gardenOperator
}

// LandscapeValues are the Extension's values for the chart, in YAML.
type LandscapeValues struct{ Garden, Seeds string }

// SeedNames are those of a Landscape's Seeds, in their order.
var SeedNames = []string{"seed-1", "seed-2"}

// StartLandscape returns once healthgate is called in the garden and on both seeds. The context bounds only that: the
// landscape runs until Stop. The name is that of its log folder, which has a folder for each cluster.
func StartLandscape(ctx context.Context, programs Programs, name string, progress io.Writer, values LandscapeValues) (_ *Landscape, err error) {
	l := &Landscape{Seeds: make([]*Sandbox, len(SeedNames))}
	defer func() {
		if err != nil {
			l.Stop()
		}
	}()
	fmt.Fprintln(progress, "Starting the garden, its runtime cluster and two seeds")
	if err := l.startClusters(ctx, programs, name); err != nil {
		return nil, err
	}
	fmt.Fprintln(progress, "Installing the Extension")
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	if err := l.Install(ctx, values); err != nil {
		return nil, err
	}
	for _, seed := range l.Seeds {
		seed.reportOnInstallation(ctx)
	}
	fmt.Fprintln(progress, "Starting healthgate in the garden and on each seed")
	for _, cluster := range l.guarded() {
		cluster.keepVolumesFresh(ctx)
	}
	if err := each(ctx, l.guarded(), (*Sandbox).AddHealthgate); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Landscape) startClusters(ctx context.Context, programs Programs, name string) error {
	group, ctx := errgroup.WithContext(ctx)
	start := func(into **Sandbox, cluster string, parts ...Part) {
		group.Go(func() (err error) {
			*into, err = Start(ctx, programs, filepath.Join(name, cluster), io.Discard, parts...)
			return err
		})
	}
	start(&l.Garden, "garden", (*Sandbox).AddGarden, (*Sandbox).startControllerManager)
	start(&l.runtime, "runtime", (*Sandbox).AddSeedAPIs, (*Sandbox).AddControllers, (*Sandbox).addRuntimeSystem)
	for i, seed := range SeedNames {
		start(&l.Seeds[i], seed, (*Sandbox).AddSeedAPIs, (*Sandbox).AddControllers)
	}
	return group.Wait()
}

// connect gives each cluster its part in the landscape.
func (l *Landscape) connect(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		l.operator, err = l.Garden.becomeVirtual(ctx, l.runtime)
		return err
	})
	for i, name := range SeedNames {
		group.Go(func() error {
			return errors.Join(
				l.Garden.registerSeed(ctx, name),
				l.Seeds[i].becomeSeed(ctx, name, l.Garden.Client, l.Garden.Config),
				l.Seeds[i].requestTokens(ctx, l.Garden, gardenerutils.ComputeGardenNamespace(name), resourcesv1alpha1.ResourceManagerClassGarden),
			)
		})
	}
	return group.Wait()
}

// Install applies the Extension with these values, and returns once every cluster has the chart and its tokens. A server
// that runs already keeps its arguments until RestartHealthgate.
func (l *Landscape) Install(ctx context.Context, values LandscapeValues) error {
	ext, err := l.Garden.extension([]string{values.Seeds}, []string{values.Garden})
	if err != nil {
		return err
	}
	if err := l.operator.apply(ctx, ext); err != nil {
		return err
	}
	if err := each(ctx, l.Seeds, (*Sandbox).applyInstallation); err != nil {
		return err
	}
	return each(ctx, append(slices.Clone(l.Seeds), l.runtime), (*Sandbox).awaitTokens)
}

// Remove deletes the Extension as gardener-operator and gardenlet do, and returns once all of it is gone. Each server
// gets SIGTERM when its Deployment is deleted.
func (l *Landscape) Remove(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.operator.remove(ctx) })
	group.Go(func() error { return each(ctx, l.Seeds, (*Sandbox).finishRemoval) })
	return group.Wait()
}

// StopGarden ends the garden's healthgate and both of its API servers. Its etcd stays.
func (l *Landscape) StopGarden() {
	// With SIGTERM it gives up its Lease, for which its successor would otherwise have to wait.
	_ = l.Garden.Healthgate.Stop() // A caller who cares can call Stop again, which returns the same.
	l.Garden.apiServer.kill()
	l.Garden.gardenerAPIServer.kill()
}

// StartGarden brings back what StopGarden has ended, on the same ports, and returns once healthgate is called.
func (l *Landscape) StartGarden(ctx context.Context) (err error) {
	garden := l.Garden
	if err := garden.RestartAPIServer(ctx); err != nil {
		return err
	}
	if garden.gardenerAPIServer, err = garden.relaunch(garden.gardenerAPIServer); err != nil {
		return err
	}
	if err := garden.awaitGardenAPIs(ctx); err != nil {
		return err
	}
	return garden.AddHealthgate(ctx)
}

// Stop ends all processes and deletes their state.
func (l *Landscape) Stop() {
	for _, cluster := range append(l.guarded(), l.runtime) {
		if cluster != nil {
			cluster.Stop()
		}
	}
}

// guarded returns the clusters that have a healthgate.
func (l *Landscape) guarded() []*Sandbox { return append(slices.Clone(l.Seeds), l.Garden) }

// keepVolumesFresh hands renewed tokens to the servers as a kubelet would, since a landscape may outlast the first ones.
func (s *Sandbox) keepVolumesFresh(ctx context.Context) {
	go wait.UntilWithContext(s.untilStop(ctx), func(ctx context.Context) {
		for _, replica := range s.Replicas() {
			_ = replica.RefreshVolumes(ctx) // The next round tries again.
		}
	}, time.Minute)
}

// each runs a part on several clusters at once.
func each(ctx context.Context, clusters []*Sandbox, part Part) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, cluster := range clusters {
		group.Go(func() error { return part(cluster, ctx) })
	}
	return group.Wait()
}
