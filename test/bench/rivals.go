package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/healthgate/healthgate/test/sandbox"
)

// Both rivals have the simple upgrade rule: no new minor version while a condition is False.
const rivalsDenial = "the Shoot is not healthy"

const admissionPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: upgrades}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: policy}}
    resourceRules: [{apiGroups: [core.gardener.cloud], apiVersions: [v1beta1], resources: [shoots], operations: [UPDATE]}]
  validations:
  - message: ` + rivalsDenial + `
    expression: >-
      int(object.spec.kubernetes.version.split(".")[1]) <= int(oldObject.spec.kubernetes.version.split(".")[1]) ||
      !oldObject.?status.?conditions.orValue([]).exists(c, c.status == "False")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: upgrades}
spec: {policyName: upgrades, validationActions: [Deny]}
`

const constraintTemplate = `
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: healthyupgrade}
spec:
  crd: {spec: {names: {kind: HealthyUpgrade}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package healthyupgrade

      minor(shoot) = to_number(split(shoot.spec.kubernetes.version, ".")[1])

      violation[{"msg": "` + rivalsDenial + `"}] {
        minor(input.review.object) > minor(input.review.oldObject)
        input.review.oldObject.status.conditions[_].status == "False"
      }
`

const constraint = `
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: HealthyUpgrade
metadata: {name: shoots}
spec:
  match: {kinds: [{apiGroups: [core.gardener.cloud], kinds: [Shoot]}]}
`

func apply(ctx context.Context, s *cluster, manifests string) error {
	return await(ctx, time.Minute, func() error {
		output, exitCode, err := s.Kubectl(ctx, manifests, "apply", "-f", "-")
		if exitCode != 0 {
			return errors.New(output)
		}
		return err
	})
}

// addGatekeeper puts it in front of the Shoots in the namespace "gatekeeper".
func addGatekeeper(ctx context.Context, s *cluster) (*rival, error) {
	const name, namespace = "gatekeeper", "gatekeeper-system"
	source, err := s.BuildGuest(ctx, os.Stdout, name, "github.com/open-policy-agent/gatekeeper/v3", "test", "bench", name)
	if err != nil {
		return nil, err
	}
	// Of its manifests this takes the CRDs alone.
	_, crdErr := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{Paths: []string{filepath.Join(source, "deploy", "gatekeeper.yaml")}, MaxTime: time.Minute})
	unused, portErr := sandbox.FreePort()
	if err := errors.Join(crdErr, portErr, s.EnsureNamespace(ctx, namespace)); err != nil {
		return nil, err
	}
	r, err := startRival(ctx, s, name, []string{"POD_NAMESPACE=" + namespace}, []string{
		"--operation=webhook", "--operation=generate", "--debug-use-fake-pod", "--disable-cert-rotation", "--health-addr=0",
		// Its Prometheus exporter would listen on every interface. This one only sends, to nowhere.
		"--metrics-backend=opentelemetry", fmt.Sprint("--otlp-endpoint=127.0.0.1:", unused), "--otlp-metric-interval=24h",
	})
	if err != nil {
		return nil, err
	}
	return r, errors.Join(apply(ctx, s, constraintTemplate), apply(ctx, s, constraint), r.register(ctx, name, "", "/v1/admit", shoots))
}
