package live

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// maxPodsResponse bounds one page of a shoot's pods. Anyone in a shoot can make pods that a workload's selector matches.
const maxPodsResponse = 2 << 20

// podList holds what healthgate reads of pods. Parsed whole, a pod's spec can take forty times the size of its text.
type podList struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ListMeta `json:"metadata"`
	Items           []struct {
		Metadata struct {
			Name              string                  `json:"name"`
			Labels            map[string]string       `json:"labels,omitempty"`
			OwnerReferences   []metav1.OwnerReference `json:"ownerReferences,omitempty"`
			CreationTimestamp *metav1.Time            `json:"creationTimestamp,omitempty"`
			DeletionTimestamp *metav1.Time            `json:"deletionTimestamp,omitempty"`
		} `json:"metadata"`
		Spec struct {
			InitContainers []container `json:"initContainers,omitempty"`
			Containers     []container `json:"containers,omitempty"`
		} `json:"spec"`
		Status json.RawMessage `json:"status,omitempty"`
	} `json:"items"`
}

type container struct {
	Name  string `json:"name"`
	Image string `json:"image"`
}

// trimPods drops all else from an encoded list of pods.
func trimPods(encoded []byte) ([]byte, error) {
	var list podList
	if err := utiljson.Unmarshal(encoded, &list); err != nil {
		return nil, err
	}
	return json.Marshal(list)
}
