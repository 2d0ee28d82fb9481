package preflight_test

import (
	"slices"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/internal/preflight"
)

func TestGardenerConstraint(t *testing.T) {
	for status, want := range map[string]string{
		`constraints: [{type: MaintenancePreconditionsSatisfied, status: "False", message: "a). Do\nthis."}]`: `is False ("a). Do this"). Fix the webhook`,
		`constraints: [{type: CRDsWithProblematicConversionWebhooks, status: "False", reason: Found}]`:        `is False ("Found"). Migrate`,
		`constraints: [{type: CACertificateValiditiesAcceptable, status: "False"}]`:                           "Rotate",
		`lastOperation: {type: Reconcile, state: Failed}`:                                                     "Reconcile, has failed",
		`lastOperation: {type: Reconcile, state: Processing}`:                                                 "still running",
		`lastOperation: {type: Reconcile, state: Error}`:                                                      "still running",

		``: "",
		`lastOperation: {type: Reconcile, state: Succeeded}`:                        "",
		`constraints: [{type: MaintenancePreconditionsSatisfied, status: "True"}]`:  "",
		`constraints: [{type: MaintenancePreconditionsSatisfied, status: Unknown}]`: "",
		`constraints: [{type: HibernationPossible, status: "False"}]`:               "",
	} {
		var shoot gardencorev1beta1.Shoot
		if err := yaml.UnmarshalStrict([]byte("{"+status+"}"), &shoot.Status); err != nil {
			t.Fatal(err)
		}
		failed, running := preflight.OperationOf(&shoot)
		got := slices.Concat(preflight.ConstraintsOf(&shoot), failed, running)
		if len(got) != min(len(want), 1) || len(got) > 0 && !strings.Contains(got[0].Message, want) || (len(running) > 0) != (want == "still running") {
			t.Errorf("%s: got %+v", status, got)
		}
	}
}
