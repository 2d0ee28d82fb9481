package e2e

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/healthgate/healthgate/test/sandbox"
)

// runManager runs another project's controllers in the test's process, until the test ends.
func (e env) runManager(options manager.Options, add func(manager.Manager) error) manager.Manager {
	e.Helper()
	options.Metrics, options.Controller.SkipNameValidation = metricsserver.Options{BindAddress: "0"}, new(true)
	mgr, err := manager.New(e.Config, options)
	e.must(err)
	e.must(add(mgr))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(e.Context()) }()
	e.Cleanup(func() { e.must(<-stopped) })
	return mgr
}

func TestARealHealthCheckWaitsForTheEndOfTheUpgrade(t *testing.T) {
	p := clusterAPI{version: "v1beta2"}
	m := machines{withAPIsOnly.takeTurn(t, (*sandbox.Sandbox).AddHealthgate), p}
	target := m.atRest()
	const since = `"message":"","reason":"Ready","status":"True","lastTransitionTime":"2026-01-01T00:00:00Z"`
	m.patchStatus(m.parse(p.object(m.env, "Cluster", m.ns, "")),
		`{"status":{"conditions":[{"type":"ControlPlaneInitialized",`+since+`},{"type":"InfrastructureReady",`+since+`}]}}`)

	m.start(m.env, 1)
	m.awaitState(paused, target)
	// The machine's node is gone, which calls for remediation at once.
	m.patchStatus(m.parse(p.object(m.env, "Machine", m.ns, "")), `{"status":{"nodeRef":{"name":"gone"}}}`)

	// The sandbox stands for the workload cluster too.
	scheme := runtime.NewScheme()
	m.must(errors.Join(clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme)))
	reader := m.runManager(manager.Options{Scheme: scheme}, func(mgr manager.Manager) error {
		workload := clustercache.NewFakeClusterCache(m.Client, m.key(m.ns), "machinehealthcheck-watchClusterNodes")
		return (&machinehealthcheck.Reconciler{Client: mgr.GetClient(), ClusterCache: workload}).SetupWithManager(t.Context(), mgr, controller.Options{})
	}).GetAPIReader()
	var (
		check   clusterv1.MachineHealthCheck
		machine clusterv1.Machine
	)
	await := func(what string, holds func() bool) {
		m.eventually(func() error {
			if m.must(errors.Join(reader.Get(t.Context(), client.ObjectKeyFromObject(target), &check), reader.Get(t.Context(), m.key(m.ns), &machine))); !holds() {
				return errors.New(what)
			}
			return nil
		})
	}
	remediated := func() bool {
		return meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition) != nil
	}
	await("the controller has looked", func() bool { return meta.IsStatusConditionTrue(check.Status.Conditions, clusterv1.PausedCondition) })
	if remediated() {
		t.Fatal("the machine was remediated during the upgrade")
	}

	m.finish(m.env, 1)
	await("the machine is remediated", remediated)
}
