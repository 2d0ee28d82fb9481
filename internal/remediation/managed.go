package remediation

import (
	_ "embed"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

var (
	//go:embed managed/machinehealthcheck.yaml
	managedHealthCheck []byte
	//go:embed managed/prometheusrule.yaml
	managedAlert []byte
)

// ManagedObjects returns what healthgate keeps on OpenShift under remediation.managed.
func ManagedObjects() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, manifest := range [][]byte{managedHealthCheck, managedAlert} {
		obj := &unstructured.Unstructured{}
		utilruntime.Must(yaml.Unmarshal(manifest, &obj.Object))
		objects = append(objects, obj)
	}
	return objects
}
