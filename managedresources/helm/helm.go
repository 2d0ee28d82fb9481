// Package helm renders a Helm chart into a payload. It is apart from package managedresources so that programs
// without charts need not link Helm.
package helm

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/healthgate/healthgate/internal/chart"
	"github.com/healthgate/healthgate/managedresources"
)

// Release is a chart, and what to render it with.
type Release struct {
	// Chart is a folder or an archive.
	Chart string
	// Name and Namespace are those of .Release. As with helm template, only the templates put objects into it.
	Name, Namespace string
	// Values overrule the chart's own.
	Values map[string]any
	// Images overrule the entries of .Values.images, which is where Gardener's charts look for image references.
	Images map[string]string
	// KubeVersion is that of .Capabilities, and must satisfy the chart's kubeVersion. By default it is Helm's, which
	// need not.
	KubeVersion string
	// APIVersions are those of .Capabilities, such as "apps/v1" and "apps/v1/Deployment". By default they are Helm's.
	APIVersions []string
}

// Render returns the chart's CRDs and templates for an install, with the hooks that an install or an upgrade would run.
// A hook's Job or Pod is named after its content, so it runs again when that changes. Errors name the file and the line.
func Render(ctx context.Context, release Release) (managedresources.Manifests, error) {
	manifests, err := render(ctx, release)
	if err != nil {
		return managedresources.Manifests{}, fmt.Errorf("chart %s: %w", release.Chart, err)
	}
	return manifests, nil
}

func render(ctx context.Context, release Release) (managedresources.Manifests, error) {
	loaded, err := loader.Load(release.Chart)
	if err != nil {
		return managedresources.Manifests{}, err
	}
	values := loader.MergeMaps(nil, release.Values)
	for name, image := range release.Images {
		values = loader.MergeMaps(values, map[string]any{"images": map[string]any{name: image}})
	}
	return chart.Template(ctx, chart.Input{
		Chart: loaded, Name: release.Name, Namespace: release.Namespace, Values: values,
		Target: chart.Target{KubeVersion: release.KubeVersion, APIVersions: release.APIVersions},
	})
}
