package plan

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAWarningIsPassedOnWithoutItsValues(t *testing.T) {
	const opaque = "gets a warning whose text may hold a value"
	endpoints := schema.GroupVersionKind{Version: "v1", Kind: "Endpoints"}
	for said, want := range map[string]string{
		`v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice`: "[apiVersion is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice]",
		`unknown field "spec.sise"`:                                                    "[spec.sise is an unknown field, which is dropped]",
		`unknown field "spec.env[0].value:S3CR3T"`:                                     "[spec.env[0].value is an unknown field, which is dropped]",
		`unknown field "spec.template.metadata"`:                                       "[]",
		`spec.volumes[0].rbd: deprecated in v1.28, non-functional in v1.31+`:           "[spec.volumes[0].rbd has had no effect since v1.31]",
		`spec.affinity.key: S3CR3T is deprecated since v1.14; use "a" instead`:         "[spec.affinity.key uses what is deprecated since v1.14]",
		`spec.trafficDistribution: "S3CR3T" is deprecated; use "a"`:                    "[spec.trafficDistribution is deprecated, or has a deprecated value]",
		`spec.hostAliases[1].ip: duplicate ip "S3CR3T"`:                                "[spec.hostAliases[1].ip is a duplicate]",
		`spec.a: S3CR3T is odd`:                                                        "[spec.a " + opaque + "]",
		`S3CR3T: is odd`:                                                               "[it " + opaque + "]",
		`the S3CR3T is deprecated`:                                                     "[it " + opaque + "]",
		`S3CR3T is deprecated`:                                                         "[it is deprecated, or has a deprecated value]",
		`Validation failed for ValidatingAdmissionPolicy 'p' with binding 'b': S3CR3T`: "[it fails the admission policy 'p']",
		`would violate PodSecurity "baseline:v1.33": hostPort (container "a), S3CR3T" uses hostPort 80), S3CR3T`: "[its pods violate the Pod Security level baseline (hostPort) " +
			"its pods violate the Pod Security level baseline]",
	} {
		if got := fmt.Sprint(warningsIn([]string{said, said}, endpoints)); got != want {
			t.Errorf("%s\nbecame %s", said, got)
		}
	}
}
