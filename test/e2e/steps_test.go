package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// addon is the name of each test's ManagedResource.
const addon = "addon"

// outcome is what a client sees of the gate.
type outcome struct {
	denial   string
	warnings []string
}

func (o *outcome) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	o.warnings = append(o.warnings, text)
}

var ruleAtStart = regexp.MustCompile(`(?m)^([a-z]+(?:-[a-z]+)+): `)

func rulesIn(text string) []string {
	var rules []string
	for _, match := range ruleAtStart.FindAllStringSubmatch(text, -1) {
		rules = append(rules, match[1])
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

func (o *outcome) denied() []string { return rulesIn(o.denial) }
func (o *outcome) warned() []string { return rulesIn(strings.Join(o.warnings, "\n")) }
func (o *outcome) text() string     { return o.denial + "\n" + strings.Join(o.warnings, "\n") }

// clientFor returns a client whose warnings go to the outcome.
func (e env) clientFor(o *outcome) client.Client {
	e.Helper()
	config := rest.CopyConfig(e.Config)
	config.WarningHandler, config.WarningHandlerWithContext = nil, o
	c, err := client.New(config, client.Options{Scheme: sandbox.Scheme, Mapper: e.Client.RESTMapper()})
	e.must(err)
	return c
}

// send makes a request. Any error but a denial by healthgate fails the test.
func (e env) send(request func(client.Client) error) *outcome {
	e.Helper()
	o := &outcome{}
	if err := request(e.clientFor(o)); err != nil {
		var denied bool
		if _, o.denial, denied = strings.Cut(err.Error(), `.healthgate.dev" denied the request: `); !denied {
			e.Fatal(err)
		}
	}
	return o
}

// lastRulesRanOut matches the warning of a rule that only gets the time which the dry runs leave. A busy machine may
// leave none.
var lastRulesRanOut = regexp.MustCompile(`^(pods-refused|service-orphaned|drain-blocked): could not check .*: time ran out\.$`)

// expect takes rule IDs separated by blanks.
func (e env) expect(o *outcome, denied, warned string) {
	e.Helper()
	if slices.ContainsFunc(o.warnings, lastRulesRanOut.MatchString) {
		e.Logf("leaving out the warnings that time ran out:%s", o.text())
		o.warnings = slices.DeleteFunc(o.warnings, lastRulesRanOut.MatchString)
	}
	if !slices.Equal(o.denied(), strings.Fields(denied)) || !slices.Equal(o.warned(), strings.Fields(warned)) || strings.Contains(o.text(), "pass unchecked") {
		e.Fatalf("want denials [%s] and warnings [%s], got:\n%s", denied, warned, o.text())
	}
}

func (e env) expectAdmitted(o *outcome) {
	e.Helper()
	e.expect(o, "", "")
}

func (e env) expectText(text string, parts ...string) {
	e.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			e.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (e env) deployment(name, tag string) string { return fixture.Deployment(e.ns, name, tag) }

func (e env) key(name string) client.ObjectKey { return client.ObjectKey{Namespace: e.ns, Name: name} }

func (e env) writeSecret(documents ...string) string {
	e.Helper()
	secret := fixture.Secret(e.ns, addon, documents...)
	e.must(client.IgnoreAlreadyExists(e.Client.Create(e.Context(), secret)))
	return secret.Name
}

// create makes the ManagedResource with that payload.
func (e env) create(documents ...string) *outcome {
	e.Helper()
	mr := fixture.ManagedResource(e.ns, addon, e.writeSecret(documents...))
	if e.inShoot {
		mr.Spec.Class = nil
	}
	return e.send(func(c client.Client) error { return c.Create(e.Context(), mr) })
}

// rollOut gives it a new payload.
func (e env) rollOut(documents ...string) *outcome {
	e.Helper()
	return e.patch(fixture.ManagedResource(e.ns, addon), pointTo(e.writeSecret(documents...)))
}

// tryRollOut does the same as a dry run.
func (e env) tryRollOut(documents ...string) *outcome {
	e.Helper()
	return e.patch(fixture.ManagedResource(e.ns, addon), pointTo(e.writeSecret(documents...)), client.DryRunAll)
}

func pointTo(secret string) string {
	return fmt.Sprintf(`{"spec":{"secretRefs":[{"name":%q}]}}`, secret)
}

// patchType takes a list for a JSON patch, and anything else for a merge patch.
func patchType(patch string) types.PatchType {
	if strings.HasPrefix(patch, "[") {
		return types.JSONPatchType
	}
	return types.MergePatchType
}

func (e env) patch(obj client.Object, patch string, opts ...client.PatchOption) *outcome {
	e.Helper()
	return e.send(func(c client.Client) error {
		return c.Patch(e.Context(), obj, client.RawPatch(patchType(patch), []byte(patch)), opts...)
	})
}

func (e env) managedResource() *resourcesv1alpha1.ManagedResource {
	e.Helper()
	var mr resourcesv1alpha1.ManagedResource
	e.must(e.Client.Get(e.Context(), e.key(addon), &mr))
	return &mr
}

// ship creates the ManagedResource and waits until it is healthy.
func (e env) ship(documents ...string) {
	e.Helper()
	e.expectAdmitted(e.create(documents...))
	e.awaitAddon(health.Healthy)
}

// shipAndSettle also waits for healthgate's last write. The API server retries a request that meets a write, and a test
// that counts would then see it twice.
func (e env) shipAndSettle(documents ...string) {
	e.Helper()
	e.ship(documents...)
	e.awaitAnnotation(e.managedResource(), "healthy")
}

func (e env) awaitAddon(want health.State) {
	e.Helper()
	e.await(e.Client, resourcesv1alpha1.SchemeGroupVersion.String(), "ManagedResource", addon, want)
}

func (e env) awaitDeployment(name string, want health.State) {
	e.Helper()
	e.await(e.target().Client, appsv1.SchemeGroupVersion.String(), "Deployment", name, want)
}

func (e env) await(c client.Client, apiVersion, kind, name string, want health.State) {
	e.Helper()
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	e.eventually(func() error {
		if err := c.Get(e.Context(), e.key(name), obj); err != nil {
			return err
		}
		if status := health.Of(obj, time.Now()); status.State != want {
			return fmt.Errorf("%s %q is %s, not %s: %s", kind, name, status.State, want, status.Message)
		}
		return nil
	})
}

// awaitApplied waits until the resource manager has applied the current spec.
func (e env) awaitApplied() {
	e.Helper()
	e.eventually(func() error {
		mr := e.managedResource()
		if c := applied(mr); mr.Status.ObservedGeneration != mr.Generation || c.Status != gardencorev1beta1.ConditionTrue {
			return fmt.Errorf("generation %d is not applied: %s", mr.Generation, c.Message)
		}
		return nil
	})
}

func applied(mr *resourcesv1alpha1.ManagedResource) gardencorev1beta1.Condition {
	return health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied)
}

// crash breaks a Deployment's pods from outside.
func (e env) crash(name string) {
	e.Helper()
	e.must(e.target().SetPodsWorking(e.Context(), e.ns, name, false))
	e.awaitDeployment(name, health.Unhealthy)
}

func (e env) recover(name string) {
	e.Helper()
	e.must(e.target().SetPodsWorking(e.Context(), e.ns, name, true))
	e.awaitDeployment(name, health.Healthy)
}

func (e env) stampOn(obj client.Object) v1alpha1.Rollout {
	e.Helper()
	var rollout v1alpha1.Rollout
	e.must(json.Unmarshal([]byte(obj.GetAnnotations()[v1alpha1.AnnotationRollout]), &rollout))
	return rollout
}

func (e env) read(path ...string) []byte {
	e.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	e.must(err)
	return content
}

func (e env) kubectl(wantExitCode int, stdin string, args ...string) string {
	e.Helper()
	output, exitCode, err := e.Kubectl(e.Context(), stdin, append(args, "-n", e.ns)...)
	e.must(err)
	if exitCode != wantExitCode {
		e.Fatalf("kubectl %q exited with %d, not %d:\n%s", args, exitCode, wantExitCode, output)
	}
	return output
}

// metric returns the value of a series, written as on the metrics page, or 0 if there is none yet.
func (e env) metric(series string) int {
	e.Helper()
	return e.metricOf(e.Healthgate, series)
}

func (e env) metricsPage() string {
	e.Helper()
	page, err := e.Healthgate.Metrics(e.Context())
	e.must(err)
	return page
}

func (e env) metricOf(replica *sandbox.Healthgate, series string) int {
	e.Helper()
	page, err := replica.Metrics(e.Context())
	e.must(err)
	_, rest, found := strings.Cut(page, "\n"+series+" ")
	if !found {
		return 0
	}
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.Atoi(line)
	e.must(err)
	return value
}

// calls counts the requests that have left the API server for a route.
func (e env) calls(route string) int {
	e.Helper()
	return e.metric(fmt.Sprintf(`controller_runtime_webhook_requests_total{code="200",webhook=%q}`, route))
}

// events returns healthgate's Events in the namespace.
func (e env) events() []corev1.Event {
	e.Helper()
	var events corev1.EventList
	e.must(e.Client.List(e.Context(), &events, client.InNamespace(e.ns), client.MatchingFields{"reportingComponent": "healthgate"}))
	return events.Items
}

func (e env) awaitEvent(reason string) corev1.Event {
	e.Helper()
	var found corev1.Event
	e.eventually(func() error {
		for _, found = range e.events() {
			if found.Reason == reason {
				return nil
			}
		}
		return fmt.Errorf("there is no Event %s", reason)
	})
	return found
}

// audited returns the last value of one of healthgate's audit annotations, by namespace.
func (e env) audited(key string) map[string]string {
	e.Helper()
	log, err := os.Open(e.LogFile("audit"))
	e.must(err)
	defer log.Close()
	values := map[string]string{}
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var event auditv1.Event
		// The last line may be half written.
		if json.Unmarshal(lines.Bytes(), &event) == nil {
			if value, ok := event.Annotations["managedresources.healthgate.dev/"+key]; ok {
				values[event.ObjectRef.Namespace] = value
			}
		}
	}
	e.must(lines.Err())
	return values
}
