package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/sandbox"
)

const dependenciesHealthy = "DependenciesHealthy"

// deploymentCheck attaches to the ManagedResources of a namespace, or of all.
func deploymentCheck(namespace, name string) v1alpha1.Check {
	return v1alpha1.Check{
		Name: name, ConditionType: dependenciesHealthy, AttachTo: v1alpha1.Attachment{Kind: "ManagedResource", Namespace: namespace},
		Object:     &v1alpha1.CheckedObject{APIVersion: "apps/v1", Kind: "Deployment", Name: name},
		ErrorCodes: []v1alpha1.ErrorCodeMapping{{Pattern: "missing|could not be read", Code: "ERR_INFRA_DEPENDENCIES"}},
	}
}

// setChecks leaves everything to the watches.
func (e env) setChecks(checks ...v1alpha1.Check) {
	e.Helper()
	policy := syncingEvery(time.Hour)
	policy.Checks = checks
	e.must(e.SetPolicy(e.Context(), policy))
}

func TestAFalseCheckHoldsARestart(t *testing.T) {
	e := onShared(t, noGrace)
	e.ship(e.deployment("api", "1"))
	e.setChecks(deploymentCheck(e.ns, "db"))

	c := e.awaitCondition(dependenciesHealthy, "False", fmt.Sprintf(`Deployment "db" in namespace %q is missing`, e.ns))
	if !slices.Equal(c.Codes, []gardencorev1beta1.ErrorCode{"ERR_INFRA_DEPENDENCIES"}) {
		t.Errorf("got %+v", c)
	}
	o := e.rollOut(e.deployment("api", "2"))
	e.expect(o, "dependency-unhealthy", "")
	e.expectText(o.denial, `restarts Deployment "api" while DependenciesHealthy has been False`, "ERR_INFRA_DEPENDENCIES")
	e.expectAdmitted(e.tryRollOut(e.deployment("api", "2"), e.deployment("db", "1")))

	e.kubectl(0, e.deployment("db", "1"), "create", "-f", "-")
	if c := e.awaitCondition(dependenciesHealthy, "True"); len(c.Codes) > 0 {
		t.Errorf("the codes have not cleared: %+v", c)
	}
	e.expectAdmitted(e.rollOut(e.deployment("api", "2")))

	e.setChecks()
	e.awaitCondition(dependenciesHealthy, absent)
	e.awaitCondition("ResourcesApplied", "True")
}

func TestChecksOfEverySort(t *testing.T) {
	e := onShared(t, noGrace).forShoot()
	e.ship(e.deployment("api", "1"))
	check := func(typ string, edit func(*v1alpha1.Check)) v1alpha1.Check {
		c := deploymentCheck(e.ns, "api")
		c.Name, c.ConditionType = typ, typ
		edit(&c)
		return c
	}
	e.kubectl(0, service(e.ns, "lb", "{type: LoadBalancer, ports: [{port: 80}]}"), "create", "-f", "-")
	e.setChecks(
		check("InSeed", func(*v1alpha1.Check) {}),
		check("InShoot", func(c *v1alpha1.Check) { c.Object.Target, c.Object.Namespace = "shoot", e.ns }),
		check("Nodes", func(c *v1alpha1.Check) { c.Object, c.Nodes = nil, &v1alpha1.CheckedNodes{} }),
		check("Other", func(c *v1alpha1.Check) { c.Object, c.ManagedResource = nil, "other" }),
		check("NotHere", func(c *v1alpha1.Check) { c.Precondition = `shoot.spec.provider.type == "aws"` }),
		check("Here", func(c *v1alpha1.Check) {
			c.Precondition = `cluster.spec.shoot.spec.provider.type == "demo" && object.metadata.name == "addon"`
		}),
		check("Unserved", func(c *v1alpha1.Check) { c.Object.APIVersion = "nowhere.example/v1" }),
		check("Slow", func(c *v1alpha1.Check) {
			c.Object, c.ProgressingThreshold = &v1alpha1.CheckedObject{APIVersion: "v1", Kind: "Service", Name: "lb"}, &metav1.Duration{Duration: 3 * time.Second}
		}),
	)
	e.awaitCondition("Slow", "Progressing")
	for typ, status := range map[string]string{
		"InSeed": "False", "InShoot": "True", "Nodes": "True", "Other": "False", "NotHere": "True", "Here": "False", "Slow": "False",
	} {
		e.awaitCondition(typ, status)
	}
	if c := e.awaitCondition("Unserved", "Unknown", "could not be read"); len(c.Codes) > 0 {
		t.Errorf("a check that could not run has codes: %+v", c)
	}
}

func TestAChecksMishapLeavesTheOthersWhole(t *testing.T) {
	e := onShared(t, noGrace).forShoot()
	e.ship(e.deployment("api", "1"))
	api := health.ObjectProbe(appsv1.SchemeGroupVersion.WithKind("Deployment"), e.key("api"), nil)
	codes := func(string) []gardencorev1beta1.ErrorCode {
		return []gardencorev1beta1.ErrorCode{"ERR_INFRA_DEPENDENCIES"}
	}
	forbidden := rest.CopyConfig(e.Config)
	forbidden.Impersonate.UserName = "nobody"
	nobody, err := client.New(forbidden, client.Options{Mapper: e.Client.RESTMapper()})
	e.must(err)

	results := health.Runner{
		Seed: e.Client, Shoot: func(context.Context) (client.Reader, error) { return e.Shoot.Client, nil }, Concurrency: 1, Timeout: 3 * time.Second,
	}.Run(t.Context(), health.Subject{Object: e.managedResource()}, []health.Check{
		{ConditionType: "A", Probe: func(context.Context, client.Reader) (health.Status, error) {
			<-t.Context().Done()
			return health.Status{}, nil
		}},
		{ConditionType: "B", Probe: func(context.Context, client.Reader) (health.Status, error) { panic("a bug") }},
		{ConditionType: "C", ErrorCodes: codes, Probe: func(ctx context.Context, _ client.Reader) (health.Status, error) { return api(ctx, nobody) }},
		{ConditionType: "D", ErrorCodes: codes, Probe: api},
		{ConditionType: "E", ErrorCodes: codes, Probe: api, Target: health.TargetShoot},
	}, time.Now())

	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprint(r.ConditionType, " ", r.Status, r.Codes))
	}
	if want := []string{"A Unknown[]", "B Unknown[]", "C Unknown[]", "D False[ERR_INFRA_DEPENDENCIES]", "E True[]"}; !slices.Equal(got, want) {
		t.Errorf("got %+v", results)
	}
}

func TestChecksOnExtensionResources(t *testing.T) {
	e := onShared(t, noGrace)
	controlPlane := func(name, typ string) func() []gardencorev1beta1.Condition {
		obj := &extensionsv1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: name}}
		obj.Spec.Type, obj.Spec.Region = typ, "north"
		e.must(e.Client.Create(t.Context(), obj))
		return func() []gardencorev1beta1.Condition {
			e.must(e.Client.Get(t.Context(), e.key(name), obj))
			return obj.Status.Conditions
		}
	}
	ours, otherType, taken := controlPlane("ours", "demo"), controlPlane("other-type", "aws"), controlPlane("taken", "demo")
	e.kubectl(0, "", "patch", "controlplane/taken", "--subresource=status", "--type=merge", "-p", `{"status":{"conditions":[{"type":"ControlPlaneHealthy",
		"status":"True","reason":"HealthCheckSuccessful","message":"theirs","lastTransitionTime":"2026-01-01T00:00:00Z","lastUpdateTime":"2026-01-01T00:00:00Z"}]}}`)
	check := func(typ, apiVersion string) v1alpha1.Check {
		c := deploymentCheck(e.ns, "csi")
		c.Name, c.ConditionType, c.Object.APIVersion, c.Precondition = typ, typ, apiVersion, `object.spec.region == "north"`
		c.AttachTo.Kind, c.AttachTo.Type = "ControlPlane", "demo"
		return c
	}
	e.setChecks(check("ControlPlaneHealthy", "apps/v1"), check("SystemComponentsHealthy", "nowhere.example/v1"), check("Free", "apps/v1"))

	e.awaitIn(ours, "ControlPlaneHealthy", "False", `"csi"`)
	e.awaitIn(ours, "SystemComponentsHealthy", absent)
	e.awaitIn(taken, "Free", "False")
	e.awaitIn(taken, "ControlPlaneHealthy", "True", "theirs")
	e.awaitIn(otherType, "Free", absent)

	e.kubectl(0, e.deployment("csi", "1"), "create", "-f", "-")
	e.awaitIn(ours, "ControlPlaneHealthy", "True")

	e.setChecks()
	e.awaitIn(ours, "ControlPlaneHealthy", absent)
	e.awaitIn(taken, "Free", absent)
	e.awaitIn(taken, "ControlPlaneHealthy", "True", "theirs")
}

func TestCustomHealthMakesAKindAWorkload(t *testing.T) {
	policy := syncingEvery(time.Second)
	policy.CustomHealth = []v1alpha1.CustomHealth{{APIVersion: "custom.example/v1", Kind: "Widget", Failed: "object.size == 0", Current: "object.size > 0"}}
	e := onShared(t, policy)
	payload := func(api, size string) []string {
		return []string{widgets("custom.example", "integer"), e.deployment("api", api), manifest("custom.example/v1", "Widget", e.ns, "w", "size: "+size)}
	}
	e.create(payload("1", "0")...)
	e.awaitApplied()
	e.awaitDeployment("api", health.Healthy)
	e.awaitCondition(workloadsHealthy, "False", `Widget "w"`, `"failed" is true`)
	e.expectText(e.kubectl(1, "", "healthgate", "health", "widgets.custom.example/w"), "Unhealthy")

	e.expect(e.rollOut(payload("2", "0")...), "unhealthy-rollout", "")
	e.expectAdmitted(e.rollOut(payload("2", "1")...))
	e.awaitCondition(workloadsHealthy, "True")
}

func TestABadExpressionNeverComesIntoForce(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.setChecks(deploymentCheck(e.ns, "db"))
	e.awaitPolicy(v1alpha1.ConditionValid, metav1.ConditionTrue, "")

	const badExpression = `[{"op":"add","path":"/spec/checks/0/precondition","value":"object.("},{"op":"replace","path":"/spec/checks/0/conditionType","value":"New"}]`
	e.expectText(e.patch(thePolicy(), badExpression).denial, "spec.checks[0].precondition", "Syntax error")
	e.expectText(e.patch(thePolicy(), `[{"op":"add","path":"/spec/checks/0/errorCodes/0/pattern","value":"("}]`).denial, "errorCodes[0].pattern")

	// It slips in while the server is down, and the last good policy outlives the restart.
	e.must(e.Healthgate.Stop())
	e.expectAdmitted(e.patch(thePolicy(), badExpression))
	e.must(e.AddHealthgate(t.Context()))
	e.awaitPolicy(v1alpha1.ConditionValid, metav1.ConditionFalse, "spec.checks[0].precondition")
	e.create()
	e.awaitCondition(dependenciesHealthy, "False")

	e.patch(thePolicy(), `{"spec":{"mode":"off"}}`)
	e.must(e.AwaitGate(t.Context(), false))
}
