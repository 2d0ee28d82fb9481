// Package chart turns a Helm chart into a payload. It gives revisions and hooks the meaning that they have in Helm, as
// far as the resource manager can.
package chart

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// Input is a chart, and what to render it with.
type Input struct {
	// Chart loses the subcharts that Values turn off.
	Chart *chartv2.Chart
	// Name and Namespace are those of .Release.
	Name, Namespace string
	Values          map[string]any
	Target          Target
}

// Template returns a payload that serves for an install and for an upgrade, so it has the hooks of both. As with helm
// template, .Release.IsInstall is true, and only the templates put objects into the namespace.
func Template(ctx context.Context, in Input) (managedresources.Manifests, error) {
	r, err := newRenderer(in)
	if err != nil {
		return managedresources.Manifests{}, err
	}
	p := &payload{revision: firstRevision, stored: &Stored{}, alsoUpgrades: true}
	err = r.renderInto(ctx, p)
	return p.manifests, err
}

// renderer renders one Input for any revision.
type renderer struct {
	Input
	capabilities *common.Capabilities
	// crds holds the files of the folders crds/, which are no templates.
	crds files
}

// ResolveDependencies drops the subcharts that the values turn off. It fails for a missing one, since Helm would render
// without it, and the resource manager would then delete its objects.
func ResolveDependencies(chart *chartv2.Chart, values map[string]any) error {
	for _, dependency := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(present *chartv2.Chart) bool { return present.Name() == dependency.Name }) {
			return fmt.Errorf("its dependency %q is not in charts/", dependency.Name)
		}
	}
	return chartutil.ProcessDependencies(chart, values)
}

func newRenderer(in Input) (*renderer, error) {
	if err := ResolveDependencies(in.Chart, in.Values); err != nil {
		return nil, err
	}
	capabilities, err := in.Target.capabilities(in.Chart.Metadata.KubeVersion)
	if err != nil {
		return nil, err
	}
	r := &renderer{Input: in, capabilities: capabilities, crds: files{}}
	for _, crd := range in.Chart.CRDObjects() {
		r.crds[crd.Filename] = string(crd.File.Data)
	}
	if err := r.crds.check(); err != nil {
		return nil, err
	}
	// Helm installs these before it renders, so the templates see their APIs.
	for _, obj := range r.crds.objects() {
		definition, _ := kinds.DefinitionIn(obj)
		for _, version := range definition.Versions {
			if version.Served {
				capabilities.APIVersions = append(capabilities.APIVersions, apiNames(definition.GroupKind().WithVersion(version.Name))...)
			}
		}
	}
	return r, nil
}

func (r *renderer) renderInto(ctx context.Context, p *payload) error {
	templates, err := r.render(ctx, p.revision, p.isInstall())
	if err != nil {
		return err
	}
	var asInstall files
	if p.stored.hasLastingHooks && !p.isInstall() {
		// A template may put its hook behind .Release.IsInstall. A chart may also refuse a second install, which is no fault.
		asInstall, _ = r.render(ctx, p.revision, true)
	}
	return p.fill(r.crds, templates, asInstall)
}

func (r *renderer) render(ctx context.Context, revision int, isInstall bool) (files, error) {
	release := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: revision, IsInstall: isInstall, IsUpgrade: !isInstall}
	top, err := commonutil.ToRenderValues(r.Chart, r.Values, release, r.capabilities)
	if err != nil {
		return nil, err
	}
	var helm engine.Engine
	if r.Target.Config != nil {
		helm = engine.New(r.Target.Config)
	}
	rendered, err := helm.RenderWithContext(ctx, r.Chart, top)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(rendered, func(name, _ string) bool { return path.Base(name) == "NOTES.txt" })
	if err := files(rendered).check(); err != nil {
		return nil, err
	}
	return rendered, nil
}

// files holds YAML by file name.
type files map[string]string

// check applies the limits of a payload to each file, and gives the line of a fault in the rendered text.
func (f files) check() error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := new(managedresources.Manifests).AddRaw(name+" as rendered", []byte(f[name])); err != nil {
			return err
		}
	}
	return nil
}

// objects yields each object with its file's name, and expands lists. It parses one document at a time, since all of them
// together can take fifty times the memory of their text.
func (f files) objects() iter.Seq2[string, *unstructured.Unstructured] {
	return func(yield func(string, *unstructured.Unstructured) bool) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			for doc := range documents.Split([]byte(f[name])) {
				if doc.Tokens() > documents.MaxTokens {
					continue
				}
				obj, _ := doc.Parse()
				for _, item := range expand(obj) {
					if !yield(name, item) {
						return
					}
				}
			}
		}
	}
}

func expand(obj *unstructured.Unstructured) (items []*unstructured.Unstructured) {
	switch {
	case obj == nil:
	case strings.HasSuffix(obj.GetKind(), "List") && obj.IsList() && (obj.GetName() == "" || obj.GetKind() == "List"):
		_ = obj.EachListItem(func(item runtime.Object) error { // check reports an item that is no object.
			items = append(items, expand(item.(*unstructured.Unstructured))...)
			return nil
		})
	case obj.GetName() != "":
		items = append(items, obj)
	}
	return items
}
