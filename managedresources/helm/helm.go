// Package helm renders a Helm chart into a payload. It is apart from package managedresources so that programs
// without charts need not link Helm.
package helm

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/healthgate/healthgate/internal/documents"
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
	// KubeVersion is that of .Capabilities. By default it is Helm's.
	KubeVersion string
}

// Render returns the chart's CRDs and templates, less the hooks that neither an install nor an upgrade would run.
// Other hooks become ordinary objects. Errors name the file and the line.
func Render(ctx context.Context, release Release) (managedresources.Manifests, error) {
	var manifests managedresources.Manifests
	files, err := render(ctx, release)
	if err != nil {
		return manifests, fmt.Errorf("chart %s: %w", release.Chart, err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		// Parse the whole file first, so that an error gives its line in the rendered file.
		if err := new(managedresources.Manifests).AddRaw(name+" as rendered", []byte(files[name])); err != nil {
			return managedresources.Manifests{}, err
		}
		for doc := range documents.Split([]byte(files[name])) {
			if obj, _ := doc.Parse(); obj != nil && isInstalled(obj.GetAnnotations()["helm.sh/hook"]) {
				if err := manifests.Add(nil, obj); err != nil {
					return managedresources.Manifests{}, fmt.Errorf("%s: %w", name, err)
				}
			}
		}
	}
	return manifests, nil
}

// isInstalled reports whether an object with these hook events belongs in the payload. Hooks for other events stay out,
// or a Job that cleans up on deletion would run as soon as it is applied.
func isInstalled(events string) bool {
	events = strings.ToLower(events)
	return events == "" || strings.Contains(events, "-install") || strings.Contains(events, "-upgrade")
}

func render(ctx context.Context, release Release) (map[string]string, error) {
	chart, err := loader.Load(release.Chart)
	if err != nil {
		return nil, err
	}
	// Helm would render without a missing dependency, and the resource manager would then delete that chart's objects.
	for _, dependency := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(present *chartv2.Chart) bool { return present.Name() == dependency.Name }) {
			return nil, fmt.Errorf("its dependency %q is not in charts/", dependency.Name)
		}
	}
	values := loader.MergeMaps(nil, release.Values)
	for name, image := range release.Images {
		values = loader.MergeMaps(values, map[string]any{"images": map[string]any{name: image}})
	}
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}

	capabilities := common.DefaultCapabilities.Copy()
	if release.KubeVersion != "" {
		version, err := common.ParseKubeVersion(release.KubeVersion)
		if err != nil {
			return nil, err
		}
		capabilities.KubeVersion = *version
	}
	top, err := commonutil.ToRenderValues(chart, values, common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: true}, capabilities)
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, chart, top)
	if err != nil {
		return nil, err
	}
	for _, crd := range chart.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	return files, nil
}
