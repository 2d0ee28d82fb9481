package rollback

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/managedresources"
)

func TestWarningsNameHooksAndGardenersWriter(t *testing.T) {
	const (
		plain    = "# YAML\n{apiVersion: batch/v1, kind: Job, metadata: {name: a}}"
		hook     = "# YAML\n{apiVersion: batch/v1, kind: Job, metadata: {name: seed-1-abc, annotations: {helm.sh/hook: post-install, healthgate.dev/run-of: seed}}}"
		operator = "gardener-operator writes this ManagedResource, and its next reconciliation undoes the rollback, unless the gate holds the release. " +
			"Withdraw the release at its source"
	)
	ofChart := func(s *Subject) { s.Annotations[v1alpha1.AnnotationChart] = "[]" }
	ofOperator := func(s *Subject) {
		s.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "gardener-operator", FieldsV1: metav1.NewFieldsV1(`{"f:spec": {}}`)}}
	}
	for name, c := range map[string]struct {
		manifest string
		edit     func(*Subject)
		want     string
	}{
		"a chart with a hook": {hook, ofChart, `unlike a rollback by Helm, this runs the chart's hooks of revision 1 again: Job "seed"`},
		"a chart without":     {plain, ofChart, ""},
		"no image to block":   {plain, ofOperator, operator},
		"an image": {plain, func(s *Subject) {
			ofOperator(s)
			s.History.Current().Images = []history.Image{{To: "dns:2"}}
		}, operator + ", or run: kubectl healthgate releases block --image 'dns:2' --reason TEXT"},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			seed, key := fake.NewClientBuilder().WithScheme(lookup.Scheme).Build(), client.ObjectKey{Namespace: "a", Name: "addon"}
			var manifests managedresources.Manifests
			must(manifests.AddRaw("test", []byte(c.manifest)))
			bundle, err := managedresources.Build(key, manifests, managedresources.ForShoot(""))
			must(err)
			_, err = managedresources.Apply(t.Context(), seed, bundle)
			must(err)
			s, err := Read(t.Context(), seed, key)
			must(err)
			s.History.Add(history.Revision{}, health.Healthy)
			c.edit(s)
			target, err := s.Prepare(t.Context(), s.History.Find(1))
			must(err)
			if got := strings.Join(s.Warnings(target), "\n"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
