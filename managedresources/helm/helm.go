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
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/healthgate/healthgate/internal/chart"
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
	// APIVersions are those of .Capabilities, such as "apps/v1" and "apps/v1/Deployment". By default they are Helm's.
	APIVersions []string
	// HelmSemantics treats hooks, helm.sh/resource-policy and crds/ as "kubectl healthgate apply --chart" does, and fails
	// if KubeVersion is set and outside the chart's kubeVersion. A hook's Job or Pod is then named after its content, so
	// it runs again when that changes, and once when this is turned on.
	HelmSemantics bool
}

// Render returns the chart's CRDs and templates, less the hooks that neither an install nor an upgrade would run.
// Other hooks become ordinary objects, unless HelmSemantics is set. Errors name the file and the line.
func Render(ctx context.Context, release Release) (managedresources.Manifests, error) {
	fail := func(err error) (managedresources.Manifests, error) {
		return managedresources.Manifests{}, fmt.Errorf("chart %s: %w", release.Chart, err)
	}
	in, err := load(release)
	if err != nil {
		return fail(err)
	}
	if release.HelmSemantics {
		manifests, err := chart.Template(ctx, in)
		if err != nil {
			return fail(err)
		}
		return manifests, nil
	}
	files, err := renderFiles(ctx, in)
	if err != nil {
		return fail(err)
	}
	return installedIn(files)
}

func load(release Release) (chart.Input, error) {
	loaded, err := loader.Load(release.Chart)
	values := loader.MergeMaps(nil, release.Values)
	for name, image := range release.Images {
		values = loader.MergeMaps(values, map[string]any{"images": map[string]any{name: image}})
	}
	return chart.Input{
		Chart: loaded, Name: release.Name, Namespace: release.Namespace, Values: values,
		Target: chart.Target{KubeVersion: release.KubeVersion, APIVersions: release.APIVersions},
	}, err
}

func installedIn(files map[string]string) (manifests managedresources.Manifests, _ error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		// The whole file comes first, so that an error has its line in there.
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

// isInstalled takes an object's hook events. A Job that cleans up on deletion must not run when it is applied.
func isInstalled(events string) bool {
	events = strings.ToLower(events)
	return events == "" || strings.Contains(events, "-install") || strings.Contains(events, "-upgrade")
}

// renderFiles adds nothing to .Capabilities, not even the APIs of crds/, which would change the payloads of existing callers.
func renderFiles(ctx context.Context, in chart.Input) (map[string]string, error) {
	if err := chart.ResolveDependencies(in.Chart, in.Values); err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	if in.Target.APIVersions != nil {
		capabilities.APIVersions = in.Target.APIVersions
	}
	if in.Target.KubeVersion != "" {
		version, err := common.ParseKubeVersion(in.Target.KubeVersion)
		if err != nil {
			return nil, err
		}
		capabilities.KubeVersion = *version
	}
	top, err := commonutil.ToRenderValues(in.Chart, in.Values, common.ReleaseOptions{Name: in.Name, Namespace: in.Namespace, Revision: 1, IsInstall: true}, capabilities)
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, in.Chart, top)
	if err != nil {
		return nil, err
	}
	for _, crd := range in.Chart.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	return files, nil
}
