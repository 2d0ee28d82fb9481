// Package remediation decides which health checks of nodes are paused while their cluster upgrades. Its platforms'
// objects are read as unstructured, so that their versions do not bind healthgate's.
package remediation

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
)

// Platforms are all that are supported.
var Platforms = []*Platform{OpenShift, ClusterAPI, Gardener}

// Platform is one way of managing machines.
type Platform struct {
	// Name is in lower case, for routes and metrics.
	Name string
	// Group and Versions are those of the targets. The first version that is served is used.
	Group    string
	Versions []string
	// Targets are the kinds that get paused, in that order.
	Targets []Target
	// Sources are the kinds that show whether an upgrade is under way. An empty version means that of the targets.
	Sources []schema.GroupVersionKind
	// Switch is a CEL expression that selects the field or annotation that pauses a target, with %s for the object.
	Switch string

	optIn        func(v1alpha1.Remediation) bool
	strategy     pauseStrategy
	cluster      func(target *unstructured.Unstructured) string
	upgrade      func(context.Context, Scope) (Upgrade, error)
	downMachines func(context.Context, Scope) ([]downMachine, error)
	// exempt are the platform's own targets that are never paused.
	exempt []client.ObjectKey
}

// Target is a kind that can be paused.
type Target struct {
	Kind, Resource string
}

// Enabled reports whether the policy wants this platform paused.
func (p *Platform) Enabled(policy v1alpha1.PolicySpec) bool {
	return policy.Mode != v1alpha1.ModeOff && *policy.Remediation.Enabled && (p.optIn == nil || p.optIn(policy.Remediation))
}

// Upgrade says whether a cluster is upgrading.
type Upgrade struct {
	// Name is empty unless an upgrade is under way.
	Name string
	// Preparing is set while the upgrade works on something other than the machines.
	Preparing bool
	// Lingers is set if machines are still updating although no upgrade is under way. That prolongs an existing pause,
	// but starts none.
	Lingers bool
	// Remember, if set, saves what the platform needs in order to know the next upgrade.
	Remember func(context.Context, client.Writer) error
}

// Scope is the targets of one cluster in one namespace.
type Scope struct {
	*Platform
	client client.Client
	// version is that of the targets.
	version   string
	Namespace string
	// Cluster is empty on platforms that have one cluster per namespace.
	Cluster string
	Objects []*unstructured.Unstructured
}

// Scopes reads the targets in a namespace, and groups them by cluster. also is an object that may not be stored yet,
// or nil; its scope is returned even if it is empty.
func (p *Platform) Scopes(ctx context.Context, c client.Client, version, namespace string, also *unstructured.Unstructured) ([]Scope, error) {
	var scopes []Scope
	scopeOf := func(obj *unstructured.Unstructured) *Scope {
		cluster := p.ClusterOf(obj)
		i := slices.IndexFunc(scopes, func(s Scope) bool { return s.Cluster == cluster })
		if i < 0 {
			i, scopes = len(scopes), append(scopes, Scope{Platform: p, client: c, version: version, Namespace: namespace, Cluster: cluster})
		}
		return &scopes[i]
	}
	if also != nil {
		scopeOf(also)
	}
	for _, target := range p.Targets {
		objects, err := listOf(ctx, c, schema.GroupVersionKind{Group: p.Group, Version: version, Kind: target.Kind}, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			scope := scopeOf(obj)
			scope.Objects = append(scope.Objects, obj)
		}
	}
	return scopes, nil
}

// kind returns a kind in the group and version of the targets.
func (s Scope) kind(name string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: s.Group, Version: s.version, Kind: name}
}

// ClusterOf names the cluster that a target belongs to.
func (p *Platform) ClusterOf(target *unstructured.Unstructured) string {
	if p.cluster == nil {
		return ""
	}
	return p.cluster(target)
}

// listOf returns no objects and no error if the kind is not served.
func listOf(ctx context.Context, c client.Reader, gvk schema.GroupVersionKind, opts ...client.ListOption) ([]*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	if err := c.List(ctx, list, opts...); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing %ss: %w", gvk.Kind, err)
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// list reads objects into a type that has the fields of interest.
func list[T any](ctx context.Context, c client.Reader, gvk schema.GroupVersionKind, opts ...client.ListOption) ([]T, error) {
	objects, err := listOf(ctx, c, gvk, opts...)
	if err != nil {
		return nil, err
	}
	typed := make([]T, len(objects))
	for i, obj := range objects {
		if err := kinds.Unmarshal(obj, &typed[i]); err != nil {
			return nil, fmt.Errorf("reading %s %q: %w", gvk.Kind, obj.GetName(), err)
		}
	}
	return typed, nil
}

// get returns nil if there is no such object.
func get[T any](ctx context.Context, c client.Reader, gvk schema.GroupVersionKind, namespace, name string) (*T, error) {
	obj, typed := &unstructured.Unstructured{}, new(T)
	obj.SetGroupVersionKind(gvk)
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err == nil {
		err = kinds.Unmarshal(obj, typed)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s %q: %w", gvk.Kind, name, err)
	}
	return typed, nil
}

type condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}
