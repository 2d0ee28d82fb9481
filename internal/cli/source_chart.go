package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/spf13/pflag"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/chart"
	"github.com/healthgate/healthgate/internal/chart/oci"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/managedresources"
)

// chartFlags are those that go only with --chart.
type chartFlags struct {
	set *pflag.FlagSet

	valueFiles, settings, stringSettings []string
	version, namespace, kubeVersion      string
	apiVersions                          []string
	createNamespace, plainHTTP           bool
}

func newChartFlags() *chartFlags {
	f := &chartFlags{set: pflag.NewFlagSet("chart", pflag.ContinueOnError)}
	f.set.StringArrayVar(&f.valueFiles, "values", nil, "File with values for the chart")
	f.set.StringArrayVar(&f.settings, "set", nil, "KEY=VALUE for the chart, as for helm")
	f.set.StringArrayVar(&f.stringSettings, "set-string", nil, "KEY=VALUE for the chart, where the value is always text")
	f.set.StringVar(&f.version, "chart-version", "", "The version, or a range of them, of an oci:// chart (default its tag, else the highest)")
	f.set.BoolVar(&f.plainHTTP, "plain-http", false, "Pull an oci:// chart without TLS")
	f.set.StringVar(&f.namespace, "chart-namespace", "", "The chart's .Release.Namespace (default the last one, else the ManagedResource's for the class seed, else kube-system)")
	f.set.BoolVar(&f.createNamespace, "create-namespace", false, "Create the chart's namespace in the target if it is missing. It is never deleted")
	f.set.StringVar(&f.kubeVersion, "kube-version", "", "The Kubernetes version to render for (default the target's)")
	f.set.StringSliceVar(&f.apiVersions, "api-versions", nil, "APIs to render for besides the target's, as GROUP/VERSION or GROUP/VERSION/KIND")
	return f
}

// check takes the value of --chart.
func (f *chartFlags) check(location string) (err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && location == "" {
			err = fmt.Errorf("--%s goes only with --chart", flag.Name)
		}
	})
	_, versionErr := version.ParseGeneric(f.kubeVersion)
	switch {
	case err != nil:
		return err
	case (f.version != "" || f.plainHTTP) && !oci.IsReference(location):
		return errors.New("--chart-version and --plain-http go only with an oci:// chart")
	case f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0:
		return fmt.Errorf("--chart-namespace %q is no valid name for a namespace", f.namespace)
	case f.kubeVersion != "" && versionErr != nil:
		return fmt.Errorf("--kube-version %q is no version such as 1.35.2", f.kubeVersion)
	default:
		return nil
	}
}

// values merges in Helm's order: files, --set, --set-string.
func (f *chartFlags) values() (map[string]any, error) {
	values := map[string]any{}
	for _, file := range f.valueFiles {
		more, err := readValues(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		values = loader.MergeMaps(values, more)
	}
	for _, setting := range f.settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
	}
	for _, setting := range f.stringSettings {
		if err := strvals.ParseIntoString(setting, values); err != nil {
			return nil, fmt.Errorf("--set-string: %w", err)
		}
	}
	return values, nil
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

func (s *source) readChart(ctx context.Context) (in chart.Input, err error) {
	if in.Values, err = s.helm.values(); err != nil {
		return in, err
	}
	if in.Chart, err = s.loadChart(ctx); err != nil {
		return in, fmt.Errorf("chart %s: %w", s.chart, err)
	}
	return in, nil
}

func (s *source) loadChart(ctx context.Context) (*chartv2.Chart, error) {
	switch {
	case oci.IsReference(s.chart):
		pulled, err := oci.Pull(ctx, s.chart, oci.Options{Version: s.helm.version, PlainHTTP: s.helm.plainHTTP})
		if err != nil {
			return nil, err
		}
		s.note("pulled %s, digest %s", pulled.Reference, pulled.Digest)
		return loader.LoadArchive(bytes.NewReader(pulled.Archive))
	case strings.Contains(s.chart, "://"):
		return nil, errors.New(`only a folder, a .tgz file and oci:// are supported; fetch it with "helm pull" first`)
	default:
		return loader.Load(s.chart)
	}
}

// buildChart makes an upgrade of the stored ManagedResource, or an install if there is none in that target.
func (s *source) buildChart(ctx context.Context, p *proposal, key client.ObjectKey, in chart.Input, options managedresources.Options) (_ *managedresources.Bundle, err error) {
	stored := &chart.Stored{}
	if p.stored != nil && ptr.Deref(p.stored.Spec.Class, "") == options.Class {
		if stored, err = chart.ReadStored(ctx, p.conn, p.stored); err != nil {
			return nil, err
		}
	}
	usual := metav1.NamespaceSystem
	if options.Class == v1beta1constants.SeedResourceManagerClass {
		usual = key.Namespace
	}
	last, isGuess := stored.Namespace()
	in.Name, in.Namespace = key.Name, cmp.Or(s.helm.namespace, last, usual)
	if isGuess && s.helm.namespace == "" {
		s.note("the stored payload is no revision of a chart that is on record, so the chart goes to the namespace %q. --chart-namespace names another", in.Namespace)
	}
	if in.Target, err = s.chartTarget(ctx, p.conn, options.Class, stored); err != nil {
		return nil, err
	}

	revision, err := chart.Build(ctx, chart.Request{
		Input: in, Key: key, Options: options, Stored: stored, GivenAPIs: s.helm.apiVersions,
		CreateNamespace: s.helm.createNamespace, NamespaceExists: s.helm.createNamespace && hasNamespace(ctx, in.Target, in.Namespace),
	})
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", s.chart, err)
	}
	for _, note := range revision.Notes {
		s.note("%s", note)
	}
	return revision.Bundle, nil
}
