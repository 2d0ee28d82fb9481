package live

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/healthgate/healthgate/internal/kinds"
)

// listFrom asks a shoot that answers with the Deployments, and also tells whether it is being probed afterwards.
func listFrom(t *testing.T, items []appsv1.Deployment) (_ []runtime.Object, probed bool, _ error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/apis/apps/v1" {
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			_, _ = io.WriteString(w, `{"resources":[{"name":"deployments","kind":"Deployment","namespaced":true}]}`)
			return
		}
		if want := "/apis/apps/v1/namespaces/kube-system/deployments?labelSelector=resources.gardener.cloud%2Fmanaged-by&limit=100"; req.URL.String() != want {
			t.Errorf("the request is for %s", req.URL)
		}
		w.Header().Set("Content-Type", req.Header.Get("Accept"))
		// The client may hang up.
		_ = fromProtobuf.Encode(&appsv1.DeploymentList{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DeploymentList"}, Items: items}, w)
	}))
	defer server.Close()
	shoot, err := NewShoots(nil, ShootOptions{Timeout: keepUnused}).newClient("a", &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer shoot.breaker.close()
	listed, err := reader{shoot.Target}.ListManaged(t.Context(), kinds.Deployment.WithVersion("v1"), metav1.NamespaceSystem)
	return listed, shoot.breaker.stopProbes != nil, err
}

func TestAListOfManagedObjectsIsOnePage(t *testing.T) {
	items := make([]appsv1.Deployment, mostManaged+5)
	for i := range items {
		items[i].Name = fmt.Sprint("d", i)
	}
	listed, _, err := listFrom(t, items)
	if err != nil || len(listed) != mostManaged || listed[1].(*appsv1.Deployment).Name != "d1" {
		t.Errorf("got %d objects, and %v", len(listed), err)
	}
}

func TestAListThatIsTooLargeFailsAlone(t *testing.T) {
	var long, intricate appsv1.Deployment
	long.Annotations = map[string]string{"a": strings.Repeat("\xff", 4*mostManagedBytes)}
	intricate.Spec.Template.Spec.Containers = []corev1.Container{{Env: make([]corev1.EnvVar, 100_000)}}
	for name, item := range map[string]appsv1.Deployment{"as it is sent": long, "once it is decoded": intricate} {
		if listed, probed, err := listFrom(t, []appsv1.Deployment{item}); !errors.Is(err, errListTooLarge) || probed {
			t.Errorf("%s: got %d objects and %v, and probed is %t", name, len(listed), err, probed)
		}
	}
}
