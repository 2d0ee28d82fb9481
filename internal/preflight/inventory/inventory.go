// Package inventory reads a cluster in pages, and keeps the little of it that the pre-flight rules look at.
package inventory

import (
	"context"
	"fmt"
	"io"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/text"
)

// Source is a running cluster, or files that stand for one.
type Source struct {
	// Reader must take Go types, and metadata alone.
	client.Reader
	// Server is nil for files.
	Server Server
	// Namespace, if set, is the only one whose workloads are read.
	Namespace string
	// Keep is told now and then about how many more bytes are kept. Its error ends the part. It may be nil.
	Keep func(bytes int) error
}

// Server is what only a running API server can tell.
type Server interface {
	// Minor is the Kubernetes 1.x whose APIs it serves.
	Minor() int
	// Listable returns the versions in which it lists a kind, the preferred one first.
	Listable(schema.GroupKind) []*meta.RESTMapping
	Metrics(context.Context) (io.ReadCloser, error)
}

// Cluster is all that the rules know of one.
type Cluster struct {
	// Minor is the control plane's Kubernetes 1.x, or 0 if files do not tell.
	Minor int
	Nodes []*Node
	// Pods are those that have not ended.
	Pods      []*Pod
	Workloads []*Workload
	Budgets   []*Budget
	Callers   []Caller
	// Namespaces holds their labels.
	Namespaces map[string]map[string]string
	Uses       []*Use
	Requested  []Requested
	// Unread has the first error for each part that could not be read whole.
	Unread map[Part]error
}

// Part is something that is read as one. Its text completes "could not check".
type Part string

// The parts.
const (
	Nodes       Part = "the nodes"
	Volumes     Part = "the persistent volumes"
	Pods        Part = "the pods"
	Templates   Part = "the workloads' pod templates"
	Budgets     Part = "the disruption budgets"
	Namespaces  Part = "the namespaces"
	Webhooks    Part = "the admission webhooks"
	Conversions Part = "the conversion webhooks"
	APIServices Part = "the APIServices"
	Writers     Part = "the managed fields"
	Metrics     Part = "the API server's metrics"
	Payloads    Part = "the ManagedResources"
)

// Kind returns the part's main kind. It is empty for one that is about no kind, or about many.
func (p Part) Kind() schema.GroupKind {
	return schema.ParseGroupKind(map[Part]string{
		Nodes: "Node", Volumes: "PersistentVolume", Pods: "Pod", Templates: "Deployment.apps", Budgets: "PodDisruptionBudget.policy", Namespaces: "Namespace",
		Webhooks: "ValidatingWebhookConfiguration.admissionregistration.k8s.io", Conversions: "CustomResourceDefinition.apiextensions.k8s.io",
		APIServices: "APIService.apiregistration.k8s.io", Payloads: "ManagedResource.resources.gardener.cloud",
	}[p])
}

// Ref names an object.
type Ref struct{ Kind, Namespace, Name string }

// Key is for the field Object of a finding.
func (r Ref) Key() string { return text.Key(r.Kind, r.Namespace, r.Name) }

// String is for a sentence.
func (r Ref) String() string {
	if r.Namespace == "" {
		return fmt.Sprintf("%s %q", text.Word(r.Kind), text.Shorten(r.Name))
	}
	return fmt.Sprintf("%s %q", text.Word(r.Kind), text.Shorten(r.Namespace)+"/"+text.Shorten(r.Name))
}

// Read goes on past a part that it cannot read.
func Read(ctx context.Context, from Source) *Cluster {
	// client-go logs an error for each page that is too large, although a smaller one follows.
	ctx = logr.NewContext(ctx, logr.Discard())
	r := &reader{
		Source: from, cluster: &Cluster{Namespaces: map[string]map[string]string{}, Unread: map[Part]error{}},
		nodes: map[string]*Node{}, volumes: map[client.ObjectKey]Volume{}, workloads: map[Ref]*Workload{},
		placements: map[string]*Placement{}, backends: map[service]Backends{}, manifests: map[string][]manifest{},
		inNamespace: map[string][]*Pod{}, byLabel: map[podLabel]map[string][]*Pod{},
	}
	if from.Server != nil {
		r.cluster.Minor = from.Server.Minor()
	}
	// A part may refer to those before it.
	for _, step := range []struct {
		part Part
		read func(context.Context) error
	}{
		{Nodes, r.readNodes}, {Volumes, r.readVolumes}, {Pods, r.readPods}, {Templates, r.readTemplates}, {Budgets, r.readBudgets},
		{Namespaces, r.readNamespaces}, {Webhooks, r.readWebhooks}, {Conversions, r.readConversions}, {APIServices, r.readAPIServices},
		{Metrics, r.readMetrics}, {Writers, r.readWriters},
	} {
		if err := step.read(ctx); err != nil {
			r.cluster.Unread[step.part] = err
		}
	}
	return r.cluster
}
