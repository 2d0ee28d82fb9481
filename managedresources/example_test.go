package managedresources_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/managedresources"
)

// A controller ships two objects to a shoot on every reconciliation. Only the first one writes.
func ExampleApply() {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), resourcesv1alpha1.AddToScheme(scheme)); err != nil {
		log.Fatal(err)
	}
	seed := fake.NewClientBuilder().WithScheme(scheme).Build() // Stands for mgr.GetClient().

	var manifests managedresources.Manifests
	if err := errors.Join(
		manifests.Add(scheme, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "agent"}}),
		manifests.AddRaw("settings.yaml", []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: kube-system, name: agent}")),
	); err != nil {
		log.Fatal(err)
	}
	bundle, err := managedresources.Build(client.ObjectKey{Namespace: "shoot--demo--a", Name: "agent"}, manifests, managedresources.ForShoot("my-extension"))
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		fmt.Println(managedresources.Apply(context.Background(), seed, bundle))
	}
	// Output:
	// created <nil>
	// unchanged <nil>
}
