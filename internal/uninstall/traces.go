package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/status"
)

// unwanted are the annotations that healthgate's programs write. Those by which people configure it stay.
var unwanted = map[string]string{
	v1alpha1.AnnotationHealth: "", v1alpha1.AnnotationRollout: "", v1alpha1.AnnotationSeedConditions: "", v1alpha1.AnnotationSettledVersions: "",
	v1alpha1.AnnotationOverrideUntil: "", v1alpha1.AnnotationOverrideReason: "",
}

func (s *sweep) removeTraces(ctx context.Context) error {
	var errs []error
	clean := func(role roles.Role, gvk schema.GroupVersionKind) {
		if s.roles.Has(role) {
			errs = append(errs, s.each(ctx, gvk, func(obj *unstructured.Unstructured) error { return s.clean(ctx, obj) }))
		}
	}
	clean(roles.Garden, kinds.Shoot)
	clean(roles.Seed, kinds.ManagedResource)
	for _, kind := range policy.ExtensionKinds {
		clean(roles.Seed, extensionsv1alpha1.SchemeGroupVersion.WithKind(kind))
	}
	clean(roles.Remediation, extensionsv1alpha1.SchemeGroupVersion.WithKind("Cluster"))
	return errors.Join(errs...)
}

func (s *sweep) clean(ctx context.Context, obj *unstructured.Unstructured) error {
	// Every one of these kinds has its conditions where a Shoot has them.
	var read struct {
		Status struct {
			Conditions  []gardencorev1beta1.Condition `json:"conditions"`
			Constraints []gardencorev1beta1.Condition `json:"constraints"`
		} `json:"status"`
	}
	if err := kinds.Unmarshal(obj, &read); err != nil {
		return s.note(obj.GetKind(), obj, "", err)
	}
	conditions, constraints := read.Status.Conditions, read.Status.Constraints
	inStatus, inMetadata := status.Report{}.Patch("conditions", conditions, true), status.PatchAnnotations(obj.GetAnnotations(), unwanted)
	if obj.GroupVersionKind() == kinds.Shoot {
		var shoot gardencorev1beta1.Shoot
		shoot.Annotations, shoot.Status.Conditions = obj.GetAnnotations(), conditions
		own, _ := status.WithSeedConditions(&shoot, nil)
		// A Shoot's status subresource takes annotations too, and needs no right to change the spec.
		inStatus, inMetadata = slices.Concat(status.PatchConditions("conditions", conditions, own), status.Report{}.Patch("constraints", constraints, true), inMetadata), nil
	}
	if len(inStatus)+len(inMetadata) == 0 {
		return nil
	}
	return s.note(obj.GetKind(), obj, "cleaned", status.Write(ctx, s.client, obj, inStatus, inMetadata))
}

// each goes through a kind page by page, if it is served.
func (s *sweep) each(ctx context.Context, gvk schema.GroupVersionKind, do func(*unstructured.Unstructured) error) error {
	const pageSize = 250
	var errs []error
	for next := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		if err := s.client.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil && !meta.IsNoMatchError(err) {
			errs = append(errs, fmt.Errorf("listing %s: %w", gvk.GroupKind(), err))
		}
		for i := range page.Items {
			errs = append(errs, do(&page.Items[i]))
		}
		if next = page.GetContinue(); next == "" {
			return errors.Join(errs...)
		}
	}
}
