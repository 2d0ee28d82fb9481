package managedresource

import (
	"cmp"
	"regexp"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/configuration"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// gardenlet puts the first two labels on an extension's ManagedResource, and the others on those of kube-proxy.
const (
	labelRegistration = "controllerregistration-name"
	labelInstallation = "controllerinstallation-name"
	labelPool         = "pool-name"
	labelVersion      = "kubernetes-version"
)

// randomSuffix is what the API server adds to a generateName.
var randomSuffix = regexp.MustCompile(`^-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

// componentOf returns what ManagedResources of the same purpose are called in every cluster. It takes from a name only
// what a label accounts for, since the shape of a name does not tell a pool or a random suffix from a word.
func componentOf(mr *resourcesv1alpha1.ManagedResource) string {
	return cmp.Or(extensionOf(mr), poolOf(mr).trim(mr.Name))
}

// extensionOf returns the name of the ControllerRegistration that the ManagedResource installs, if any.
func extensionOf(mr *resourcesv1alpha1.ManagedResource) string {
	registration := mr.Labels[labelRegistration]
	if suffix, ok := strings.CutPrefix(mr.Name, registration); mr.Labels[labelInstallation] == mr.Name || ok && randomSuffix.MatchString(suffix) {
		return registration
	}
	return ""
}

// pool is the worker pool and Kubernetes version that something is made for. Either may be empty.
type pool struct{ name, version string }

func poolOf(mr *resourcesv1alpha1.ManagedResource) pool {
	return pool{mr.Labels[labelPool], mr.Labels[labelVersion]}
}

// poolOfWorkload returns the pool that a DaemonSet selects, or else that of its ManagedResource.
func poolOfWorkload(mr *resourcesv1alpha1.ManagedResource, obj *managedresources.Object) pool {
	p := poolOf(mr)
	if obj.Ref().GroupKind() == kinds.DaemonSet {
		selector, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "template", "spec", "nodeSelector")
		p = pool{cmp.Or(selector[v1beta1constants.LabelWorkerPool], p.name), cmp.Or(selector[v1beta1constants.LabelWorkerKubernetesVersion], p.version)}
	}
	return p
}

// trim makes "kube-proxy" of "kube-proxy-POOL-vVERSION".
func (p pool) trim(name string) string {
	if p.version != "" {
		name = strings.TrimSuffix(name, "-v"+p.version)
	}
	if p.name != "" {
		name = strings.TrimSuffix(name, "-"+p.name)
	}
	return name
}

func (p pool) names() configuration.Names {
	return configuration.Names{{Text: p.name, Role: "pool", Chosen: true}, {Text: p.version, Role: "version", Chosen: true}}
}

// aliasOf returns what a workload is called in every cluster, or nothing if that is its name.
func aliasOf(mr *resourcesv1alpha1.ManagedResource, obj *managedresources.Object) string {
	alias := poolOfWorkload(mr, obj).trim(cmp.Or(runOf(obj), obj.GetName()))
	if extension := extensionOf(mr); extension != "" {
		alias = strings.Replace(alias, mr.Name, extension, 1)
	}
	if alias == obj.GetName() {
		return ""
	}
	return text.Shorten(alias)
}

// ownNames returns the names that a payload has where those of other clusters have theirs. shoot may be nil.
func ownNames(mr *resourcesv1alpha1.ManagedResource, shoot *gardencorev1beta1.Shoot) configuration.Names {
	// A control plane's namespace is the Shoot's technical ID.
	names := append(poolOf(mr).names(), configuration.Name{Text: mr.Namespace, Role: "namespace", Chosen: !strings.Contains(mr.Namespace, "-")})
	if extension := extensionOf(mr); extension != "" && extension != mr.Name {
		names = append(names, configuration.Name{Text: mr.Name, Role: "installation"})
	}
	if shoot == nil {
		return names
	}
	project := strings.TrimPrefix(shoot.Namespace, v1beta1constants.GardenNamespace+"-")
	if parts := strings.Split(mr.Namespace, "--"); len(parts) == 3 {
		project = parts[1] // A project's namespace need not be named after it.
	}
	if dns := shoot.Spec.DNS; dns != nil && dns.Domain != nil {
		names = append(names, configuration.Name{Text: *dns.Domain, Role: "domain"})
	}
	return append(names,
		configuration.Name{Text: string(shoot.UID), Role: "uid"},
		// The internal domain has both, which would be ambiguous for a Shoot that is named like its project.
		configuration.Name{Text: shoot.Name + "." + project, Role: "shoot.project"},
		configuration.Name{Text: shoot.Name, Role: "shoot", Chosen: true},
		configuration.Name{Text: project, Role: "project", Chosen: true},
		configuration.Name{Text: shoot.Namespace, Role: "project-namespace", Chosen: true},
	)
}
