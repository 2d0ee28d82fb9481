package managedresources

import (
	"cmp"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

// Options say how a ManagedResource is built.
type Options struct {
	// Class is empty for the namespace's shoot.
	Class string
	// Labels go on the ManagedResource, and InjectLabels on its objects and their pod templates.
	Labels, InjectLabels map[string]string
	// KeepObjects says whether the objects outlive the ManagedResource. If it is nil, an update leaves that as it is.
	KeepObjects *bool
	// ForceOverwriteLabels and ForceOverwriteAnnotations remove those that others have put on the objects.
	ForceOverwriteLabels, ForceOverwriteAnnotations bool
	// PrefixSecrets starts the Secrets' names with "managedresource-".
	PrefixSecrets bool
}

// ForShoot returns Gardener's conventions for a payload that goes to a shoot. origin is "gardener" if it is empty.
func ForShoot(origin string) Options {
	return Options{
		Labels:        map[string]string{"origin": cmp.Or(origin, "gardener")},
		InjectLabels:  map[string]string{v1beta1constants.ShootNoCleanup: "true"},
		PrefixSecrets: true,
	}
}

// ForSeed returns Gardener's conventions for a payload that stays in the seed, given the ManagedResource's namespace.
func ForSeed(namespace string) Options {
	options := Options{Class: v1beta1constants.SeedResourceManagerClass, Labels: map[string]string{}, PrefixSecrets: true}
	if !strings.HasPrefix(namespace, v1beta1constants.TechnicalIDPrefix) {
		options.Labels[v1beta1constants.GardenRole] = v1beta1constants.GardenRoleSeedSystemComponent
	}
	return options
}
