package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

var ownCRDs = []string{"healthgatepolicies.healthgate.dev", "releases.healthgate.dev", "seedreports.healthgate.dev"}

// RemoveHealthgate kills the servers and deletes their installation and state, so that the next Install is a first
// one. Their log gets the given name.
func (s *Sandbox) RemoveHealthgate(ctx context.Context, log string) error {
	for _, replica := range s.Replicas() {
		replica.Kill()
	}
	for _, stop := range s.balancers {
		stop()
	}
	s.Healthgate, s.balancers, s.values = nil, nil, slices.Clone(s.initialValues)
	if err := os.Rename(s.LogFile("healthgate"), s.LogFile(log)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	name, own := metav1.ObjectMeta{Name: v1alpha1.ConfigurationName}, client.InNamespace(HealthgateNamespace)
	if err := errors.Join(
		client.IgnoreNotFound(s.Client.Delete(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: name})),
		client.IgnoreNotFound(s.Client.Delete(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: name})),
		s.Helm(ctx, "uninstall", "healthgate", "--no-hooks", "--ignore-not-found"),
		s.Client.DeleteAllOf(ctx, &corev1.Secret{}, own),
		s.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, own),
	); err != nil {
		return err
	}
	return s.apiServer.await(ctx, func(ctx context.Context) error {
		if err := s.deleteOwnCRDs(ctx); err != nil {
			return err
		}
		// This fails for as long as the API server still calls a webhook that fails closed.
		return s.probeSeed(ctx)
	})
}

// deleteOwnCRDs fails until they are gone, and their objects with them.
func (s *Sandbox) deleteOwnCRDs(ctx context.Context) error {
	var errs []error
	for _, name := range ownCRDs {
		err := s.Client.Delete(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}})
		if err == nil {
			err = fmt.Errorf("the CRD %s is still there", name)
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}

// DeleteObjects deletes what healthgate acts on: Shoots, Seeds, and every custom resource but its own. It drops
// their finalizers, so workloads may stay behind in their namespaces.
func (s *Sandbox) DeleteObjects(ctx context.Context) error {
	kinds := []schema.GroupVersionKind{
		seedmanagementv1alpha1.SchemeGroupVersion.WithKind("ManagedSeed"),
		gardencorev1beta1.SchemeGroupVersion.WithKind("Seed"),
		gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"),
	}
	// The schemas are large, so only the names are read.
	crds, err := s.listMetadata(ctx, apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if slices.Contains(ownCRDs, crd.Name) {
			continue
		}
		kind, err := s.Client.RESTMapper().KindFor(schema.ParseGroupResource(crd.Name).WithVersion(""))
		if err != nil {
			return err
		}
		kinds = append(kinds, kind)
	}
	return s.apiServer.await(ctx, func(ctx context.Context) error {
		var errs []error
		for _, kind := range kinds {
			errs = append(errs, s.deleteAll(ctx, kind))
		}
		return errors.Join(errs...)
	})
}

// deleteAll fails if an object may be left, because a controller can add its finalizer again.
func (s *Sandbox) deleteAll(ctx context.Context, kind schema.GroupVersionKind) error {
	objects, err := s.listMetadata(ctx, kind)
	if len(objects) == 0 {
		return err
	}
	dropFinalizers := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	var errs []error
	for _, obj := range objects {
		if kind.Kind == "Shoot" {
			errs = append(errs, client.IgnoreNotFound(s.allowDeletion(ctx, &obj)))
		}
		if len(obj.Finalizers) > 0 {
			errs = append(errs, client.IgnoreNotFound(s.Client.Patch(ctx, obj.DeepCopy(), dropFinalizers)))
		}
		errs = append(errs, client.IgnoreNotFound(s.Client.Delete(ctx, &obj, client.PropagationPolicy(metav1.DeletePropagationBackground))))
	}
	if objects, err = s.listMetadata(ctx, kind); len(objects) > 0 {
		err = fmt.Errorf("%s %q is still there", kind.Kind, objects[0].Name)
	}
	return errors.Join(append(errs, err)...)
}

// allowDeletion satisfies two admission plugins. One wants a Shoot's deletion confirmed, and the other protects
// gardenlet's finalizer while there is a last operation.
func (s *Sandbox) allowDeletion(ctx context.Context, shoot client.Object) error {
	patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}},"status":{"lastOperation":null}}`, v1beta1constants.ConfirmationDeletion)
	target := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: shoot.GetNamespace(), Name: shoot.GetName()}}
	return s.Client.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// listMetadata returns nothing for a kind that is not served.
func (s *Sandbox) listMetadata(ctx context.Context, kind schema.GroupVersionKind) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := s.Client.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items, nil
}
