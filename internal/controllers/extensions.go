package controllers

import (
	"context"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
)

// addExtensions follows a kind even if no check attaches to it, since a check that is gone may have left a condition.
func (s *set) addExtensions(gvk schema.GroupVersionKind) error {
	r := &refresher[*unstructured.Unstructured]{
		set: s,
		newObject: func() *unstructured.Unstructured {
			obj := &unstructured.Unstructured{}
			obj.SetGroupVersionKind(gvk)
			return obj
		},
		newList: func() client.ObjectList {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
			return list
		},
		kind: gvk.Kind,
		plan: planExtension,
	}
	controller, err := r.builder(strings.ToLower(gvk.Kind)).Build(r)
	if err == nil {
		r.followSeed(controller, nil)
	}
	return err
}

func planExtension(ctx context.Context, g *gate.Gate, obj *unstructured.Unstructured) (plan, error) {
	checks := g.Policy.ChecksOf(obj.GetKind(), obj)
	var extension struct {
		Status *struct {
			Conditions []gardencorev1beta1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := kinds.Unmarshal(obj, &extension); err != nil {
		return plan{}, err
	}
	var present []gardencorev1beta1.Condition
	if extension.Status != nil {
		present = extension.Status.Conditions
	}
	report := status.OfExtension(ctx, g, obj, present)
	return plan{status: report.Patch("conditions", present, extension.Status != nil), recheck: report.Recheck, idle: len(checks) == 0}, nil
}
