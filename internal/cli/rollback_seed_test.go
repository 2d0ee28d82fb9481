package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// recordingSeed is a fake API server on which each patch of a ManagedResource's spec gets the gate's verdict and
// records. It has no live workloads, so health is what a test reports.
type recordingSeed struct {
	*testing.T
	client.Client
	// direct passes by the gate.
	direct client.WithWatch
	now    time.Time
	user   string
	// beforePatch may fail a request. It may be nil.
	beforePatch func(namespace string) error
}

func newRecordingSeed(t *testing.T) *recordingSeed {
	t.Helper()
	s := &recordingSeed{T: t, direct: fake.NewClientBuilder().WithScheme(lookup.Scheme).Build(), now: acceptance.Now, user: "ada"}
	s.Client = interceptor.NewClient(s.direct, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.CreateOption) error {
			obj.SetGeneration(1)
			obj.SetCreationTimestamp(metav1.NewTime(s.now))
			return c.Create(ctx, obj)
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, options ...client.PatchOption) error {
			if mr, ok := obj.(*resourcesv1alpha1.ManagedResource); ok {
				if err := s.admit(ctx, mr); err != nil {
					return err
				}
			}
			return c.Patch(ctx, obj, patch, options...)
		},
	})
	return s
}

func (s *recordingSeed) env() *guard.Env {
	cluster := lookup.Cluster{Reader: s.direct, Self: plan.Unreachable(errors.New("there is no target"))}
	return &guard.Env{Cluster: cluster, Policy: policy.InForce(nil), Now: s.now, User: s.user}
}

func (s *recordingSeed) admit(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) error {
	if s.beforePatch != nil {
		if err := s.beforePatch(mr.Namespace); err != nil {
			return err
		}
	}
	old := s.addon(mr.Namespace)
	if equality.Semantic.DeepEqual(old.Spec, mr.Spec) {
		return nil
	}
	review := managedresource.Kind.Review(s.env(), old, mr)
	if verdict := review.Judge(ctx); !verdict.Allowed() {
		return errors.New("the webhook denied the request: " + verdict.Denial())
	}
	stamp := review.Stamp(ctx)
	metav1.SetMetaDataAnnotation(&mr.ObjectMeta, v1alpha1.AnnotationRollout, string(must(json.Marshal(stamp))))
	metav1.SetMetaDataAnnotation(&mr.ObjectMeta, v1alpha1.AnnotationHistory, review.History(ctx, stamp).Encode(func([]byte) string { return "signed" }))
	mr.Generation = old.Generation + 1
	return nil
}

func (s *recordingSeed) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func addonIn(namespace string) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: "addon"}
}

func (s *recordingSeed) addon(namespace string) *resourcesv1alpha1.ManagedResource {
	s.Helper()
	mr := &resourcesv1alpha1.ManagedResource{}
	s.check(s.direct.Get(s.Context(), addonIn(namespace), mr))
	return mr
}

// edit changes the ManagedResource while the gate is away.
func (s *recordingSeed) edit(namespace string, change func(*resourcesv1alpha1.ManagedResource)) {
	s.Helper()
	mr := s.addon(namespace)
	spec := mr.Spec.DeepCopy()
	if change(mr); !equality.Semantic.DeepEqual(*spec, mr.Spec) {
		mr.Generation++
	}
	s.check(s.direct.Update(s.Context(), mr))
}

func dnsManifest(tag string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: dns}, spec: {selector: {matchLabels: {app: dns}},
  template: {metadata: {labels: {app: dns}}, spec: {containers: [{name: main, image: "registry.example/dns:%s"}]}}}}`, tag)
}

func settingsManifest(value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: " + value + "}}"
}

// ship applies a payload with the library, and lets an hour pass. outcome is the status of ResourcesHealthy, or empty if
// the resource manager does not get to it. It returns the name of the Secret.
func (s *recordingSeed) ship(namespace string, outcome gardencorev1beta1.ConditionStatus, documents ...string) string {
	s.Helper()
	var manifests managedresources.Manifests
	for _, document := range documents {
		s.check(manifests.AddRaw("test", []byte("# YAML\n"+document)))
	}
	bundle := must(managedresources.Build(addonIn(namespace), manifests, managedresources.ForSeed(namespace)))
	must(managedresources.Apply(s.Context(), s.Client, bundle))
	if s.now = s.now.Add(time.Hour); outcome != "" {
		s.report(namespace, outcome)
	}
	return bundle.Secrets[0].Name
}

func (s *recordingSeed) report(namespace string, outcome gardencorev1beta1.ConditionStatus) {
	s.Helper()
	s.edit(namespace, func(mr *resourcesv1alpha1.ManagedResource) {
		mr.Status.ObservedGeneration = mr.Generation
		mr.Status.Conditions = []gardencorev1beta1.Condition{{Type: resourcesv1alpha1.ResourcesApplied, Status: "True"}, {Type: resourcesv1alpha1.ResourcesHealthy, Status: outcome}}
	})
}

func (s *recordingSeed) secret(namespace, name string) *corev1.Secret {
	s.Helper()
	secret := &corev1.Secret{}
	s.check(s.direct.Get(s.Context(), client.ObjectKey{Namespace: namespace, Name: name}, secret))
	return secret
}

// run calls the part of a command that follows its connection, and ends as Run does.
func (s *recordingSeed) run(stdin string, command func(*options) error) result {
	var stdout, stderr bytes.Buffer
	exitCode := exitFine
	switch err := command(&options{IOStreams: genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &stdout, ErrOut: &stderr}, now: s.now}); {
	case errors.Is(err, errNegative):
		exitCode = exitNegative
	case err != nil:
		exitCode = exitBadInput
		fmt.Fprintln(&stderr, "error:", err)
	}
	return result{stdout.String(), stderr.String(), exitCode}
}

func (s *recordingSeed) expect(got result, exitCode int, parts ...string) {
	s.Helper()
	if got.ExitCode != exitCode {
		s.Errorf("want the exit code %d, got %+v", exitCode, got)
	}
	for _, part := range parts {
		if !strings.Contains(got.Stdout+got.Stderr, part) {
			s.Errorf("%q is not in:\n%s%s", part, got.Stdout, got.Stderr)
		}
	}
}

func (s *recordingSeed) expectOn(namespace, secret string) {
	s.Helper()
	if refs := s.addon(namespace).Spec.SecretRefs; len(refs) != 1 || refs[0].Name != secret {
		s.Errorf("%s has the Secrets %v, not %s", namespace, refs, secret)
	}
}
