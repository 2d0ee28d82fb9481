package managedresource

import resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

// componentOf returns what ManagedResources of the same purpose are called in every cluster.
func componentOf(mr *resourcesv1alpha1.ManagedResource) string { return mr.Name }
