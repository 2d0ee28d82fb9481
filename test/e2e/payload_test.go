package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/test/fixture"
)

func TestADenialIsReportedEverywhere(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.shipAndSettle(e.deployment("api", "1"))
	const denials = `healthgate_decisions_total{action="deny",dry_run="false",rule="payload-undecodable"}`
	before := e.metric(denials)

	secret := e.writeSecret(fixture.WithTypo(e.deployment("api", "2")))
	output := e.kubectl(1, "", "patch", "mr/addon", "--type=merge", "-p", pointTo(secret))

	e.expectText(output, "payload-undecodable", secret, `key "data.yaml", document 1, line 8`, `delete the live Deployment "api"`,
		"ERR_CONFIGURATION_PROBLEM", "kubectl healthgate override mr/addon -n "+e.ns)
	event := e.awaitEvent("RolloutDenied")
	if event.InvolvedObject.UID != e.managedResource().UID || event.Action != "payload-undecodable" {
		t.Errorf("the Event is not about the ManagedResource and the rule: %+v", event)
	}
	if got := e.metric(denials); got != before+1 {
		t.Errorf("the metric went from %d to %d", before, got)
	}
	e.eventually(func() error {
		if got := e.audited("deny")[e.ns]; got != "payload-undecodable" {
			return fmt.Errorf("the audit annotation is %q", got)
		}
		return nil
	})
	e.awaitDeployment("api", health.Healthy)
}

func TestKubectlShowsWarnings(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	output := e.kubectl(0, "", "patch", "mr/addon", "--type=merge", "-p", pointTo("later"))
	e.expectText(output, `Warning: secret-missing: Secret "later" does not exist yet`)
}

func TestADryRunGetsTheSameVerdictAndWritesNothing(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.shipAndSettle(e.deployment("api", "1"))
	var before, after appsv1.Deployment
	e.must(e.Client.Get(t.Context(), e.key("api"), &before))

	typo := fixture.WithTypo(e.deployment("api", "2"))
	e.expect(e.tryRollOut(typo), "payload-undecodable", "")
	e.expectAdmitted(e.tryRollOut(e.deployment("api", "2"), e.deployment("new", "1")))

	e.must(e.Client.Get(t.Context(), e.key("api"), &after))
	if mr := e.managedResource(); mr.Generation != 1 || mr.Annotations[v1alpha1.AnnotationRollout] != "" || after.Generation != before.Generation {
		t.Errorf("the dry runs changed something: %+v", mr.ObjectMeta)
	}
	e.kubectl(1, "", "get", "deployment/new")

	// Events are sent in order, so one from the dry runs would be there before this one.
	e.expect(e.patch(e.managedResource(), pointTo("later")), "", "secret-missing")
	e.awaitEvent("RolloutWarned")
	if events := e.events(); len(events) != 1 {
		t.Errorf("the dry runs left Events: %+v", events)
	}
}

func TestPayloadRulesApplyOnCreation(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	o := e.create(fixture.WithTypo(e.deployment("api", "1")))
	e.expect(o, "payload-undecodable", "")
	e.expectText(o.denial, "To create it anyway")
	e.expect(e.create(service(e.ns, "api", "{ports: [{port: 70000}]}")), "object-invalid", "")
}

func manifest(apiVersion, kind, namespace, name, body string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %s\n%s\n", apiVersion, kind, name, namespace, body)
}

func service(namespace, name, spec string) string {
	return manifest("v1", "Service", namespace, name, "spec: "+spec)
}

func widgets(group, sizeType string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", `""`, "widgets."+group, `spec:
  group: `+group+`
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: `+sizeType+`}}}}}`)
}

// Each of these fails a naive dry run. The test then shows that the resource manager does apply it.
func TestWhatTheResourceManagerCanApplyIsAdmitted(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	recreate := func(manifest string) string {
		return strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {resources.gardener.cloud/delete-on-invalid-update: 'true'}\n", 1)
	}
	for name, update := range map[string]func(e env) (before, after []string, warned string){
		"a node port moves to another Service": func(e env) ([]string, []string, string) {
			const spec = "{type: NodePort, ports: [{port: 80, nodePort: 30101}]}"
			return []string{service(e.ns, "old", spec)}, []string{service(e.ns, "new", spec)}, "object-invalid"
		},
		"a CRD changes with its object": func(e env) ([]string, []string, string) {
			return []string{widgets("a.example", "integer"), manifest("a.example/v1", "Widget", e.ns, "w", "size: 1")},
				[]string{widgets("a.example", "string"), manifest("a.example/v1", "Widget", e.ns, "w", "size: big")}, "object-invalid"
		},
		"an object comes with its CRD and its Namespace": func(e env) ([]string, []string, string) {
			return nil, []string{
				manifest("b.example/v1", "Widget", e.ns+"-new", "w", "size: 1"), widgets("b.example", "integer"),
				manifest("v1", "Namespace", `""`, e.ns+"-new", ""), service(e.ns+"-new", "api", "{ports: [{port: 80}]}"),
			}, ""
		},
		"a Service names another cluster IP": func(e env) ([]string, []string, string) {
			return []string{service(e.ns, "api", "{ports: [{port: 80}]}")}, []string{service(e.ns, "api", "{clusterIP: 127.64.9.9, ports: [{port: 80}]}")}, ""
		},
		"an immutable selector changes in an object that may be recreated": func(e env) ([]string, []string, string) {
			return []string{e.deployment("api", "1")}, []string{recreate(strings.ReplaceAll(e.deployment("api", "1"), "app: api", "app: other"))}, ""
		},
		"the invalid replica count belongs to an autoscaler": func(e env) ([]string, []string, string) {
			scaler := manifest("autoscaling/v2", "HorizontalPodAutoscaler", e.ns, "api", "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}")
			return []string{scaler, e.deployment("api", "1")}, []string{scaler, strings.Replace(e.deployment("api", "1"), "replicas: 2", "replicas: -1", 1)}, ""
		},
		"a label is a number": func(e env) ([]string, []string, string) {
			return nil, []string{strings.Replace(e.deployment("api", "1"), "metadata:\n", "metadata:\n  labels: {version: 1}\n", 1)}, ""
		},
		"an invalid object is ignored": func(e env) ([]string, []string, string) {
			return nil, []string{manifest("v1", "Service", e.ns, "api", "  annotations: {resources.gardener.cloud/mode: Ignore}\nspec: {ports: [{port: 70000}]}")}, ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := shared.in(t)
			before, after, warned := update(e)
			e.expectAdmitted(e.create(before...))
			e.awaitApplied()
			e.expect(e.rollOut(after...), "", warned)
			e.awaitApplied()
		})
	}
}

func TestARecreatedObjectMustBeValidItself(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	const recreate = "  annotations: {resources.gardener.cloud/delete-on-invalid-update: 'true'}\n"
	e.ship(manifest("v1", "Service", e.ns, "api", recreate+"spec: {ports: [{port: 80}]}"))
	e.expect(e.rollOut(manifest("v1", "Service", e.ns, "api", recreate+"spec: {ports: [{port: 70000}]}")), "object-invalid", "")
}

func TestANodePortThatStaysTakenIsDenied(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	const spec = "{type: NodePort, ports: [{port: 80, nodePort: 30102}]}"
	e.ship(service(e.ns, "old", spec))
	e.expect(e.rollOut(service(e.ns, "old", spec), service(e.ns, "new", spec)), "object-invalid", "")
}

func TestInjectedLabelsThatChangeAJobAreDenied(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(manifest("batch/v1", "Job", e.ns, "migrate", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: m, image: m}]}}}"))
	e.expect(e.patch(e.managedResource(), `{"spec":{"injectLabels":{"team":"a"}}}`), "immutable-field", "")
}

func TestARefusalByAnAdmissionPolicyOnlyWarns(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	e.kubectl(0, manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", `""`, e.ns, `spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]}
  validations: [{expression: "object.metadata.namespace != '`+e.ns+`'"}]
---`)+manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", `""`, e.ns,
		"spec: {policyName: "+e.ns+", validationActions: [Deny]}"), "create", "-f", "-")

	var o *outcome
	e.eventually(func() error {
		if o = e.tryRollOut(e.deployment("api", "1"), service(e.ns, "api", "{ports: [{port: 80}]}")); o.text() == "\n" {
			return errors.New("the admission policy is not in force")
		}
		return nil
	})
	e.expect(o, "", "object-invalid")
	e.expectText(o.text(), "admission policy '"+e.ns+"' refuses it")
}

func TestNoValueOfAPayloadIsGivenAway(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	const marker = "S3CR3T"
	good := e.deployment("api", "1")
	e.ship(good)
	documents := []string{
		strings.Replace(good, "replicas: 2", "replicas: "+marker, 1),
		strings.Replace(good, "replicas: 2", "replicas: *"+marker, 1),
		strings.Replace(good, "replicas: 2", "replicas: !!int "+marker, 1),
		strings.ReplaceAll(good, "app: api", "app: "+marker),
		strings.Replace(good, "name: main", "name: "+marker, 1),
		good + "        imagePullPolicy: " + marker + "\n",
		good + "        volumeMounts: [{name: " + marker + ", mountPath: /a}]\n",
		good + "        resources: {limits: {cpu: " + marker + "}}\n",
		good + "--- " + marker + "\n",
		manifest("v1", "Secret", e.ns, "s", "data: {a: '"+marker+"!'}"),
		manifest("v1", "Secret", e.ns, "s", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: "+marker+"}"),
		service(e.ns, "api", "{ports: [{port: 80, targetPort: "+marker+"}], externalIPs: ["+marker+"]}"),
	}
	for _, document := range documents {
		if o := e.rollOut(document); o.denial == "" || strings.Contains(o.text(), marker) {
			t.Errorf("want a denial without the value for:\n%s\ngot:\n%s", document, o.text())
		}
	}
	e.awaitEvent("RolloutDenied")

	// Once they are let through, the resource manager quotes the values in its own conditions.
	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn}))
	written, quoted := map[string]string{}, false
	var admitted []env
	for _, document := range documents {
		c := e.in(t)
		// Some are wrong only as an update.
		if o := c.create(strings.ReplaceAll(document, e.ns, c.ns)); len(o.warnings) > 0 {
			admitted, written["a warning"] = append(admitted, c), written["a warning"]+o.text()
		}
	}
	for _, c := range admitted {
		quoted = strings.Contains(c.awaitCondition("ResourcesApplied", "False").Message, marker) || quoted
		c.awaitAnnotation(c.managedResource(), "unhealthy")
		mr := c.managedResource()
		written["a condition or annotation"] += fmt.Sprint(status.OwnConditions(mr.Status.Conditions), mr.Annotations)
		written["an Event"] += fmt.Sprint(c.events())
		e.must(e.Client.Delete(t.Context(), mr))
	}
	log, logErr := os.ReadFile(e.LogFile("healthgate"))
	metrics, err := e.Healthgate.Metrics(t.Context())
	e.must(errors.Join(logErr, err))
	written["the log"], written["a metric"], written["the Event of a denial"] = string(log), metrics, fmt.Sprint(e.events())
	for where, text := range written {
		if strings.Contains(text, marker) {
			t.Errorf("the value is in %s", where)
		}
	}
	if !quoted {
		t.Error("the resource manager quoted nothing, so nothing could have leaked")
	}
}

func TestAnAliasBombIsDeniedAndTheServerKeepsServing(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	// It stands for a gigabyte. With more aliases, a busy server with the race detector would not measure it in time.
	bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]\n"
	e.expect(e.create(bomb), "payload-too-large", "")
	e.ship(e.deployment("api", "1"))
}

func TestAnUnknownTargetIsJudgedWithoutIt(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	mr := fixture.ManagedResource(e.ns, addon, e.writeSecret(e.deployment("api", "1")))
	mr.Spec.Class = new("other")
	e.expectAdmitted(e.send(func(c client.Client) error { return c.Create(t.Context(), mr) }))

	e.expect(e.rollOut(fixture.WithTypo(e.deployment("api", "1"))), "payload-undecodable", "")
	e.expectAdmitted(e.rollOut(service(e.ns, "api", "{ports: [{port: 70000}]}")))
}
