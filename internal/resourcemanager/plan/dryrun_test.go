package plan

import (
	"context"
	"errors"
	"fmt"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/managedresources"
)

// busyTarget has one object, which somebody writes to after each of the first reads.
type busyTarget struct {
	Target
	writes int
	// deletes makes the last write a deletion.
	deletes      bool
	needsVersion bool

	reads int
}

func (t *busyTarget) Kind(context.Context, schema.GroupVersionKind) (Kind, error) {
	return Kind{Served: true}, nil
}

func (t *busyTarget) version() string { return fmt.Sprint(min(t.reads, t.writes)) }
func (t *busyTarget) isGone() bool    { return t.deletes && t.reads >= t.writes }

func (t *busyTarget) Get(_ context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	if t.isGone() {
		return nil, nil
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(ref.GroupVersionKind)
	live.SetResourceVersion(t.version())
	t.reads++
	return live, nil
}

func (t *busyTarget) DryRun(_ context.Context, obj *unstructured.Unstructured, create bool) ([]string, error) {
	return nil, t.answer(obj, create)
}

func (t *busyTarget) answer(obj *unstructured.Unstructured, create bool) error {
	switch version := obj.GetResourceVersion(); {
	case create:
		return nil
	case t.isGone():
		return apierrors.NewNotFound(schema.GroupResource{}, "a")
	case version == "" && t.needsVersion:
		return apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "")})
	case version != "" && version != t.version():
		return apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("it has been modified"))
	default:
		return nil
	}
}

func TestADryRunOutlastsOtherWriters(t *testing.T) {
	const budget, widget = "apiVersion: policy/v1\nkind: PodDisruptionBudget", "apiVersion: a.example/v1\nkind: Widget"
	for name, c := range map[string]struct {
		kind     string
		target   busyTarget
		answered bool
	}{
		"writes without end":             {"apiVersion: apps/v1\nkind: Deployment", busyTarget{writes: 1000}, true},
		"a deletion":                     {"apiVersion: apps/v1\nkind: Deployment", busyTarget{writes: 1, deletes: true}, true},
		"a kind that needs the version":  {budget, busyTarget{writes: 6, needsVersion: true}, true},
		"a custom kind":                  {widget, busyTarget{writes: 6, needsVersion: true}, true},
		"the version, and no end either": {budget, busyTarget{writes: 1000, needsVersion: true}, false},
	} {
		secret := func(context.Context, string) (*corev1.Secret, error) {
			return &corev1.Secret{Data: map[string][]byte{"a": []byte(c.kind + "\nmetadata: {name: a}")}}, nil
		}
		mr := &resourcesv1alpha1.ManagedResource{Spec: resourcesv1alpha1.ManagedResourceSpec{SecretRefs: []corev1.LocalObjectReference{{Name: "a"}}}}
		lease := load.Memory.Lease(load.Review, "a")
		d := New(t.Context(), NewReader(secret, &c.target, nil, lease), nil, mr).DryRuns(t.Context())[0]
		lease.Close()
		if d.Answered != c.answered || apierrors.IsConflict(d.Err) == c.answered || len(d.Refusals) > 0 {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}
