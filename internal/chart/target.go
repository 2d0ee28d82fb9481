package chart

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Target is what a chart can learn of the cluster that it goes to.
type Target struct {
	// KubeVersion is Helm's own if it is empty. The chart's kubeVersion is then not checked.
	KubeVersion string
	// APIVersions has entries such as "apps/v1" and "apps/v1/Deployment". If it is nil, they are Helm's own.
	APIVersions []string
	// Config serves the function lookup, which finds nothing without it.
	Config *rest.Config
}

// Ask reads a cluster's version and APIs. An aggregated API whose server is down counts without its kinds, and is
// returned among the silent ones.
func Ask(ctx context.Context, config *rest.Config) (_ Target, silent []string, _ error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return Target{}, nil, err
	}
	version, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return Target{}, nil, err
	}
	_, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	failed, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return Target{}, nil, err
	}
	for gv := range failed {
		silent = append(silent, gv.String())
	}
	slices.Sort(silent)
	target := Target{KubeVersion: version.GitVersion, APIVersions: slices.Clone(silent), Config: config}
	for _, list := range lists {
		target.APIVersions = append(target.APIVersions, list.GroupVersion)
		for _, resource := range list.APIResources {
			target.APIVersions = append(target.APIVersions, list.GroupVersion+"/"+resource.Kind)
		}
	}
	return target, silent, nil
}

// Assume stands in for a cluster that cannot be asked. Helm's own list of APIs would not do, since it has no kinds and
// many removed versions. The stored payload's APIs count too, or an upgrade would delete the objects that depend on one.
func Assume(kubeVersion string, stored *Stored) (Target, error) {
	target := Target{KubeVersion: kubeVersion}
	capabilities, err := target.capabilities("")
	if err != nil {
		return Target{}, err
	}
	minor, err := strconv.Atoi(capabilities.KubeVersion.Minor)
	served := kinds.StableIn(minor)
	for gvk := range stored.kinds {
		if removedIn := kinds.RemovedIn(gvk); removedIn == 0 || removedIn > minor {
			served = append(served, gvk)
		}
	}
	for _, gvk := range served {
		target.APIVersions = append(target.APIVersions, apiNames(gvk)...)
	}
	return target, err
}

func apiNames(gvk schema.GroupVersionKind) []string {
	return []string{gvk.GroupVersion().String(), gvk.GroupVersion().String() + "/" + gvk.Kind}
}

// capabilities fails if the target's version is outside the chart's constraint, which may be empty.
func (t Target) capabilities(constraint string) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if t.APIVersions != nil {
		capabilities.APIVersions = t.APIVersions
	}
	// A template may range over them, and must give the same text each time.
	capabilities.APIVersions = slices.Compact(slices.Sorted(slices.Values(capabilities.APIVersions)))
	if t.KubeVersion == "" {
		return capabilities, nil
	}
	version, err := common.ParseKubeVersion(t.KubeVersion)
	if err != nil {
		return nil, fmt.Errorf("%q is no Kubernetes version such as 1.35.2", t.KubeVersion)
	}
	if constraint != "" && !chartutil.IsCompatibleRange(constraint, version.String()) {
		return nil, fmt.Errorf("its kubeVersion is %q, and the target runs Kubernetes %s", constraint, version.Version)
	}
	capabilities.KubeVersion = *version
	return capabilities, nil
}
