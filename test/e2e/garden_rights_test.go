package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// asAccount returns a client that acts as a ServiceAccount.
func (e env) asAccount(namespace, name string) client.Client {
	e.Helper()
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + name
	c, err := client.New(config, client.Options{Scheme: sandbox.Scheme, Mapper: e.Client.RESTMapper()})
	e.must(err)
	return c
}

// awaitRefused repeats a request until it fails with these words, since a new admission policy takes a moment.
func (e env) awaitRefused(words string, request func() error) {
	e.Helper()
	e.eventually(func() error {
		if err := request(); err == nil || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("there is no refusal with %q", words), err)
		}
		return nil
	})
}

func TestASeedsAccountWritesOnlyItsOwnReportAndNoTenantGetsItsRights(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	ctx := t.Context()
	labelled := func(namespace, name string) *corev1.ServiceAccount {
		return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"healthgate.dev/seed": "true"}}}
	}
	report := func(namespace string) *releasesv1alpha1.SeedReport {
		return &releasesv1alpha1.SeedReport{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: releasesv1alpha1.SeedReportName},
			Spec:       releasesv1alpha1.SeedReportSpec{RenewTime: metav1.Now()},
		}
	}
	const own, other, notOwn = "seed-own", "seed-other", "only by the account healthgate of its own namespace"
	e.must(errors.Join(e.EnsureNamespace(ctx, own), e.EnsureNamespace(ctx, other), e.Client.Create(ctx, labelled(own, "healthgate"))))

	// gardener-controller-manager binds the role.
	seed, mine, theirs := e.asAccount(own, "healthgate"), report(own), report(other)
	e.eventually(func() error { return seed.List(ctx, &releasesv1alpha1.ReleaseList{}) })
	e.must(errors.Join(seed.List(ctx, &v1alpha1.HealthGatePolicyList{}), seed.Create(ctx, mine)))
	e.eventually(func() error {
		return errors.Join(seed.Get(ctx, client.ObjectKeyFromObject(mine), mine), seed.Update(ctx, mine))
	})
	e.expectText(fmt.Sprint(seed.Create(ctx, theirs)), notOwn)
	e.expectText(fmt.Sprint(seed.Create(ctx, report(e.ns))), notOwn)
	e.must(e.Client.Create(ctx, theirs))
	e.awaitRefused(notOwn, func() error {
		return errors.Join(e.Client.Get(ctx, client.ObjectKeyFromObject(theirs), theirs), seed.Update(ctx, theirs))
	})
	for request, err := range map[string]error{
		`update resource "seedreports/status"`: seed.Status().Update(ctx, mine),
		`delete resource "seedreports"`:        seed.Delete(ctx, mine),
		`list resource "shoots"`:               seed.List(ctx, &gardencorev1beta1.ShootList{}),
		`update resource "healthgatepolicies"`: seed.Update(ctx, thePolicy()),
	} {
		e.expectText(fmt.Sprint(err), "cannot "+request)
	}

	// Gardener would bind each of these accounts too.
	const tenant, notASeeds = "extension-shoot--a--b", "only for the account healthgate in a seed's namespace"
	e.expectText(fmt.Sprint(e.Client.Create(ctx, labelled(own, "other"))), notASeeds)
	e.expectText(fmt.Sprint(e.Client.Create(ctx, labelled(e.ns, tenant))), notASeeds)
	e.kubectl(0, "", "create", "serviceaccount", tenant)
	e.expectText(e.kubectl(1, "", "label", "serviceaccount", tenant, "healthgate.dev/seed=true"), notASeeds)

	// One that has the role nevertheless still cannot write.
	e.kubectl(0, "", "create", "clusterrolebinding", e.ns, "--clusterrole=healthgate-seed", "--serviceaccount="+e.ns+":"+tenant)
	e.awaitRefused(notOwn, func() error { return e.asAccount(e.ns, tenant).Create(ctx, report(e.ns)) })
}

func TestTheRightToRetryAShootAllowsNoOtherChange(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	ctx, shoot, url := t.Context(), e.quietShoot("a"), fmt.Sprint("url: https://127.0.0.1:", e.Healthgate.Port)
	healthgate := e.asAccount(sandbox.HealthgateNamespace, "healthgate")
	send := func(patch string, opts ...client.PatchOption) error {
		return healthgate.Patch(ctx, shoot, client.RawPatch(patchType(patch), []byte(patch)), opts...)
	}
	operation := func(name string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{"gardener.cloud/operation":%q}}}`, name)
	}
	setState := func(state string) {
		e.patchStatus(shoot, `{"status":{"lastOperation":{"type":"Reconcile","state":"`+state+`","description":"a","lastUpdateTime":"2026-01-01T00:00:00Z"}}}`)
	}
	e.expectText(fmt.Sprint(send(operation("retry"))), `cannot patch resource "shoots"`)
	e.must(e.Install(ctx, url, "retryFailedShoots: true"))
	defer func() { e.must(e.Install(ctx, url)) }()

	const spec, metadata, annotations = "may not change a Shoot's spec", "labels, finalizers or owners", "only with gardener.cloud/operation=retry"
	for _, state := range []string{"Succeeded", "Failed"} {
		setState(state)
		for patch, refusal := range map[string]string{
			`{"spec":{"purpose":"testing"}}`: spec,
			`{"spec":{"purpose":"testing"},"metadata":{"annotations":{"gardener.cloud/operation":"retry"}}}`: spec,
			// With this setting a change of the spec raises no generation.
			`{"spec":{"maintenance":{"confineSpecUpdateRollout":true}}}`:                                     spec,
			`{"metadata":{"labels":{"a":"b"}}}`:                                                              metadata,
			`{"metadata":{"finalizers":["a.example/b"]}}`:                                                    metadata,
			`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"a","uid":"a"}]}}`: metadata,
			`{"metadata":{"annotations":{"shoot.gardener.cloud/ignore":"true"}}}`:                            annotations,
			`{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":null}}}`:                     annotations,
			// On a Shoot that has not failed, gardener-apiserver consumes this one just as it does a retry.
			operation("reconcile"): annotations,
			operation("maintain"):  annotations,
		} {
			e.awaitRefused(refusal, func() error { return send(patch, client.DryRunAll) })
		}
	}

	viaStatus := func(patch string) error {
		return healthgate.Status().Patch(ctx, shoot, client.RawPatch(patchType(patch), []byte(patch)), client.DryRunAll)
	}
	e.expectText(fmt.Sprint(viaStatus(operation("maintain"))), "only annotations under healthgate.dev/")
	e.expectText(fmt.Sprint(viaStatus(`{"metadata":{"labels":{"a":"b"}}}`)), metadata)
	e.must(viaStatus(`{"metadata":{"annotations":{"healthgate.dev/health":"unknown"}},"status":{"constraints":null}}`))

	// A new extension for all Shoots makes Gardener add a label with the next update, whoever sends it.
	registration := e.put(manifest("core.gardener.cloud/v1beta1", "ControllerRegistration", "", e.ns, "spec: {resources: [{kind: Extension, type: "+e.ns+", autoEnable: [shoot]}]}"))
	defer func() { e.must(e.Client.Delete(ctx, registration)) }()
	generation := shoot.Generation
	e.eventually(func() error {
		if e.must(send(operation("retry"), client.DryRunAll)); shoot.Labels["extensions.extensions.gardener.cloud/"+e.ns] == "" {
			return errors.New("Gardener has not seen the extension yet")
		}
		return nil
	})
	if e.must(send(operation("retry"))); shoot.Generation != generation+1 {
		t.Errorf("the retry has left the generation at %d", shoot.Generation)
	}
	// The Shoot may have been retried by someone else a moment before.
	setState("Processing")
	e.must(send(operation("retry")))
}
