package lookup

import (
	"context"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestTheWatchAnswersForANamespaceThatCannotBeReadInTime(t *testing.T) {
	withMode := func(mode string) client.Reader {
		return fake.NewClientBuilder().WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"mode": mode}}}).
			WithInterceptorFuncs(interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return c.Get(ctx, key, into)
			}}).Build()
	}
	cluster := Cluster{Reader: withMode("current"), Watched: withMode("watched")}
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	if labels, err := cluster.NamespaceLabels(t.Context(), "a"); labels["mode"] != "current" {
		t.Errorf("in time: %v, %v", labels, err)
	}
	if labels, err := cluster.NamespaceLabels(ended, "a"); labels["mode"] != "watched" {
		t.Errorf("too late: %v, %v", labels, err)
	}
	if _, err := cluster.NamespaceLabels(ended, "new"); err == nil {
		t.Error("a namespace that the watch has not seen yet counts as having no mode")
	}
}

func TestTheWatchMaySayThatAShootIsAwakeButNotThatItHibernates(t *testing.T) {
	const awake, hibernated, absent = `{}`, `{"spec":{"hibernation":{"enabled":true}}}`, ""
	for name, c := range map[string]struct {
		watched, current string
		hibernates, read bool
	}{
		"awake":                 {watched: awake, current: awake},
		"hibernated":            {watched: hibernated, current: hibernated, hibernates: true, read: true},
		"just woken up":         {watched: hibernated, current: awake, read: true},
		"not yet in the watch":  {watched: absent, current: hibernated, hibernates: true, read: true},
		"without any Cluster":   {watched: absent, current: absent, read: true},
		"only about to go down": {watched: awake, current: hibernated},
	} {
		with := func(shoot string) *fake.ClientBuilder {
			builder := fake.NewClientBuilder().WithScheme(Scheme)
			if shoot == absent {
				return builder
			}
			cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
			cluster.Spec.Shoot.Raw = []byte(shoot)
			return builder.WithObjects(cluster)
		}
		read := false
		current := with(c.current).WithInterceptorFuncs(interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			read = true
			return c.Get(ctx, key, into)
		}})
		if got := (Cluster{Reader: current.Build(), Watched: with(c.watched).Build()}).hibernates(t.Context(), "a"); got != c.hibernates || read != c.read {
			t.Errorf("%s: hibernates is %t, and the Cluster was read: %t", name, got, read)
		}
	}
}
