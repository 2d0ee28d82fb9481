package validation

import (
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func TestOnlyASchemaThatIsLiveIsLeftOut(t *testing.T) {
	const crd = `{"spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"enum": [1, 2.5, "a"], "maximum": %d}}}]}}`
	payloadWith := func(maximum int) *unstructured.Unstructured {
		var sent unstructured.Unstructured
		if err := yaml.Unmarshal(fmt.Appendf(nil, crd, maximum), &sent.Object); err != nil {
			t.Fatal(err)
		}
		return &sent
	}
	var live unstructured.Unstructured
	if err := utiljson.Unmarshal(fmt.Appendf(nil, crd, 3), &live.Object); err != nil {
		t.Fatal(err)
	}
	for maximum, stays := range map[int]bool{3: false, 4: true} {
		sent := payloadWith(maximum)
		if reduced := withoutLiveSchemas(sent, &live); reflect.DeepEqual(reduced, sent) != stays {
			t.Errorf("with the maximum %d it becomes %v", maximum, reduced)
		}
		if !reflect.DeepEqual(sent, payloadWith(maximum)) {
			t.Errorf("the payload has been changed to %v", sent)
		}
	}
}
