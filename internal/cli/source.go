package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/managedresources"
	"github.com/healthgate/healthgate/managedresources/helm"
)

// source holds the flags with which apply and diff are told a payload.
type source struct {
	*options
	files, valueFiles, settings  []string
	chart, chartNamespace, class string
	classIsSet                   func() bool
}

func newSource(o *options, cmd *cobra.Command) *source {
	s := &source{options: o, classIsSet: func() bool { return cmd.Flags().Changed("class") }}
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "File, folder or - with the objects")
	flags.StringVar(&s.chart, "chart", "", "Folder or archive of a Helm chart")
	flags.StringArrayVar(&s.valueFiles, "values", nil, "File with values for the chart")
	flags.StringArrayVar(&s.settings, "set", nil, "KEY=VALUE for the chart, as for helm")
	flags.StringVar(&s.chartNamespace, "chart-namespace", "", "The chart's .Release.Namespace (default the ManagedResource's for the class seed, else kube-system)")
	flags.StringVar(&s.class, "class", "", `"seed", or "" for the namespace's shoot (default that of the stored ManagedResource, else the shoot)`)
	return s
}

// proposal is a payload that has been built, and nothing of which is written yet.
type proposal struct {
	*managedresources.Bundle
	conn *connection
	// stored is nil if there is no such ManagedResource.
	stored *resourcesv1alpha1.ManagedResource
}

func (s *source) propose(ctx context.Context, name string) (*proposal, error) {
	if (len(s.files) == 0) == (s.chart == "") || s.chart == "" && len(s.valueFiles)+len(s.settings) > 0 {
		return nil, errors.New("give either -f, or --chart with any --values and --set")
	}
	// Bad input is reported before the cluster is asked anything.
	manifests, values, err := s.readFiles()
	if err != nil {
		return nil, err
	}
	p := &proposal{}
	if p.conn, err = s.connect(); err != nil {
		return nil, err
	}
	if p.stored, err = lookup.Get[resourcesv1alpha1.ManagedResource](ctx, p.conn, p.conn.namespace, name); err != nil {
		return nil, err
	}

	options := s.optionsFor(p.conn.namespace, p.stored)
	if s.chart != "" {
		namespace := metav1.NamespaceSystem
		if options.Class == v1beta1constants.SeedResourceManagerClass {
			namespace = p.conn.namespace
		}
		if manifests, err = helm.Render(ctx, helm.Release{Chart: s.chart, Name: name, Namespace: cmp.Or(s.chartNamespace, namespace), Values: values}); err != nil {
			return nil, err
		}
	}
	p.Bundle, err = managedresources.Build(client.ObjectKey{Namespace: p.conn.namespace, Name: name}, manifests, options)
	return p, err
}

// optionsFor takes Gardener's conventions for a new ManagedResource. A stored one keeps its settings, because another
// class would delete its objects and other labels would restart its pods.
func (s *source) optionsFor(namespace string, stored *resourcesv1alpha1.ManagedResource) managedresources.Options {
	if stored != nil && (!s.classIsSet() || s.class == ptr.Deref(stored.Spec.Class, "")) {
		return managedresources.Options{
			Class: ptr.Deref(stored.Spec.Class, ""), InjectLabels: stored.Spec.InjectLabels, PrefixSecrets: true,
			ForceOverwriteLabels: ptr.Deref(stored.Spec.ForceOverwriteLabels, false), ForceOverwriteAnnotations: ptr.Deref(stored.Spec.ForceOverwriteAnnotations, false),
		}
	}
	switch s.class {
	case "":
		return managedresources.ForShoot("")
	case v1beta1constants.SeedResourceManagerClass:
		return managedresources.ForSeed(namespace)
	default:
		return managedresources.Options{Class: s.class, PrefixSecrets: true}
	}
}

func (s *source) readFiles() (manifests managedresources.Manifests, values map[string]any, _ error) {
	empty := true
	err := s.eachObject(s.files, func(obj files.Object) error {
		empty = false
		return manifests.Add(nil, obj.Unstructured)
	})
	if err != nil {
		return manifests, nil, err
	}
	if len(s.files) > 0 && empty {
		return manifests, nil, fmt.Errorf("%s: %w", s.files[0], managedresources.ErrEmpty)
	}

	values = map[string]any{}
	for _, file := range s.valueFiles {
		more, err := readValues(file)
		if err != nil {
			return manifests, nil, fmt.Errorf("%s: %w", file, err)
		}
		values = loader.MergeMaps(values, more)
	}
	for _, setting := range s.settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return manifests, nil, fmt.Errorf("--set: %w", err)
		}
	}
	return manifests, values, nil
}

func readValues(file string) (map[string]any, error) {
	raw, err := os.ReadFile(file) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	text, err := files.PlainText(raw)
	if err != nil {
		return nil, err
	}
	// Helm's own errors count lines from the start of each document.
	for doc := range documents.Split(text) {
		if _, err := doc.Parse(); err != nil {
			return nil, err
		}
	}
	return loader.LoadValues(bytes.NewReader(text))
}

// env returns the cluster as it would be once the Secrets are written, and its policy.
func (s *source) env(ctx context.Context, p *proposal) (*guard.Env, error) {
	cluster, err := p.conn.cluster()
	if err != nil {
		return nil, err
	}
	secrets := make([]files.Object, len(p.Secrets))
	for i, secret := range p.Secrets {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
		if err != nil {
			return nil, err
		}
		secrets[i].Unstructured = &unstructured.Unstructured{Object: content}
	}
	cluster.Reader = files.New(secrets, p.conn.namespace, cluster.Reader)
	policy, err := s.loadPolicy(ctx, "", p.conn)
	return &guard.Env{Cluster: cluster, Policy: policy, Now: s.now}, err
}
