package lookup

import (
	"context"
	"testing"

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
