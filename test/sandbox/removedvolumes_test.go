package sandbox

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconversion "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/features"

	"github.com/healthgate/healthgate/internal/preflight"
)

// This is not in test/e2e, where Kubernetes' feature gates would join gardenlet's in the one global registry.
func TestEachRemovedVolumeIsSoInKubernetes(t *testing.T) {
	gates := map[string]featuregate.Feature{"gitRepo": features.GitRepoVolumeDriver}
	for _, row := range preflight.RemovedVolumes {
		t.Run(fmt.Sprintf("%s in 1.%d", row.Source, row.Minor), func(t *testing.T) {
			gate, isGated := gates[row.Source]
			if row.Gate != "" && row.Gate != string(gate) {
				t.Fatalf("its gate is %q, not %q", gate, row.Gate)
			}
			if !isGated {
				if got, want := warningsOn(t, row.Source), fmt.Sprintf("non-functional in v1.%d+", row.Minor); !strings.Contains(got, want) {
					t.Errorf("the API server does not say %q, but %q", want, got)
				}
				return
			}
			// A row that names the gate is for when it goes off, and one that does not for when it is locked.
			stages := feature.DefaultMutableFeatureGate.GetAllVersioned()[gate]
			i := slices.IndexFunc(stages, func(s featuregate.FeatureSpec) bool { return !s.Default && s.LockToDefault == (row.Gate == "") })
			if i < 0 || stages[i].Version.String() != fmt.Sprintf("1.%d", row.Minor) {
				t.Errorf("the stages of %s are %+v", gate, stages)
			}
		})
	}
}

// warningsOn returns those of the API server on a pod with a volume of that source.
func warningsOn(t *testing.T, source string) string {
	t.Helper()
	var external corev1.Pod
	if err := json.Unmarshal(fmt.Appendf(nil, `{"spec":{"volumes":[{%q:{}}]}}`, source), &external); err != nil {
		t.Fatal(err)
	}
	var pod core.Pod
	if err := coreconversion.Convert_v1_Pod_To_core_Pod(&external, &pod, nil); err != nil {
		t.Fatal(err)
	}
	return strings.Join(podapi.GetWarningsForPod(t.Context(), &pod, nil), "\n")
}
