//go:build long

package e2e

import (
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/sandbox"
)

const mutingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: mute-webhooks}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - apiGroups: [admissionregistration.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  matchConditions:
  - {name: not-healthgate, expression: "has(object.webhooks) && !object.metadata.name.contains('healthgate')"}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{webhooks: object.webhooks.map(hook, Object.webhooks{
          name: hook.name, matchConditions: [Object.webhooks.matchConditions{name: "muted", expression: "false"}]})}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: mute-webhooks}
spec: {policyName: mute-webhooks}
`

// muteWebhooks keeps the API servers of seed and shoot from calling any webhook but healthgate's. The others have no
// server here, and some have a URL outside the sandbox. Only the live objects change, so the gate sees the real payload.
func (e env) muteWebhooks() {
	e.Helper()
	for _, cluster := range []*sandbox.Sandbox{e.Sandbox, e.Shoot} {
		e.Sandbox = cluster
		e.kubectl(0, mutingPolicy, "apply", "-f", "-")
		e.eventually(func() error {
			probe := &admissionregistrationv1.ValidatingWebhookConfiguration{
				ObjectMeta: metav1.ObjectMeta{Name: "probe"},
				Webhooks: []admissionregistrationv1.ValidatingWebhook{{
					Name: "probe.e2e.example", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
					ClientConfig: admissionregistrationv1.WebhookClientConfig{Service: &admissionregistrationv1.ServiceReference{Namespace: "default", Name: "probe"}},
				}},
			}
			if err := cluster.Client.Create(e.Context(), probe, client.DryRunAll); err != nil || len(probe.Webhooks[0].MatchConditions) > 0 {
				return err
			}
			return errors.New("a new webhook is not muted")
		})
	}
}
