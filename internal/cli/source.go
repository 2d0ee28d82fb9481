package cli

import (
	"context"
	"errors"
	"fmt"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/chart"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// source holds the flags with which apply and diff are told a payload.
type source struct {
	*options
	files        []string
	chart, class string
	classIsSet   func() bool
	helm         *chartFlags
}

func newSource(o *options, cmd *cobra.Command) *source {
	s := &source{options: o, classIsSet: func() bool { return cmd.Flags().Changed("class") }, helm: newChartFlags()}
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "File, folder or - with the objects")
	flags.StringVar(&s.chart, "chart", "", "A Helm chart: a folder, a .tgz file, or oci://HOST/REPOSITORY[:VERSION]")
	flags.AddFlagSet(s.helm.set)
	flags.StringVar(&s.class, "class", "", `"seed", or "" for the namespace's shoot (default that of the stored ManagedResource, else the shoot)`)
	return s
}

func (s *source) note(format string, args ...any) {
	s.notef("%s", text.OneLine(fmt.Sprintf(format, args...)))
}

// proposal is a payload that has been built, and nothing of which is written yet.
type proposal struct {
	*managedresources.Bundle
	conn *connection
	// stored is nil if there is no such ManagedResource.
	stored *resourcesv1alpha1.ManagedResource
}

// propose takes the command's argument.
func (s *source) propose(ctx context.Context, arg string) (*proposal, error) {
	name, err := managedResourceName(arg)
	if err != nil {
		return nil, err
	}
	if (len(s.files) == 0) == (s.chart == "") {
		return nil, errors.New("give either -f, or --chart with any --values and --set")
	}
	if err := s.helm.check(s.chart); err != nil {
		return nil, err
	}
	// Bad input is reported before the cluster is asked anything.
	var (
		manifests managedresources.Manifests
		input     chart.Input
	)
	if s.chart == "" {
		manifests, err = s.readFiles()
	} else {
		input, err = s.readChart(ctx)
	}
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

	key, options := client.ObjectKey{Namespace: p.conn.namespace, Name: name}, s.optionsFor(p.conn.namespace, p.stored)
	if s.chart == "" {
		p.Bundle, err = managedresources.Build(key, manifests, options)
	} else {
		p.Bundle, err = s.buildChart(ctx, p, key, input, options)
	}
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

func (s *source) readFiles() (manifests managedresources.Manifests, _ error) {
	empty := true
	err := s.eachObject(s.files, func(obj files.Object) error {
		if empty = false; chart.DeletesItself(obj.Unstructured) {
			s.note("%s: Job %q has ttlSecondsAfterFinished, so the resource manager will create it again each time that it is deleted", obj.Origin, obj.GetName())
		}
		return manifests.Add(nil, obj.Unstructured)
	})
	if err == nil && empty {
		err = fmt.Errorf("%s: %w", s.files[0], managedresources.ErrEmpty)
	}
	return manifests, err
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
