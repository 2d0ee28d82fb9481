package managedresource

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestServiceOrphaned(t *testing.T) {
	service := func(spec string) string { return guardtest.Object("v1 Service", "front", "spec: {"+spec+"}") }
	front, named := service("selector: {app: api}, ports: [{port: 80}]"), service("selector: {app: api}, ports: [{port: 80, targetPort: http}]")
	plain, serving := api("", "", ""), api("", "", "ports: [{name: http, containerPort: 80}]")
	elsewhere := service("selector: {app: server}, ports: [{port: 80}]")
	pod := func(labels string) string { return guardtest.Object("v1 Pod", "p, labels: {"+labels+"}", "") }
	tiered := func(manifest string) string {
		return strings.Replace(manifest, "{labels: {app: api", "{labels: {tier: web, app: api", 1)
	}
	job := guardtest.Object("batch/v1 Job", "backup", "spec: {template: {metadata: {labels: {app: api}}, spec: {containers: [{name: main, image: a}]}}}")
	const lost = `warn service-orphaned: Service "front" selects the pods of Deployment "api", and after this update it selects none`

	judgeVariants(t, imageBump, []variant{
		{"another selector", both(from(front, plain), to(elsewhere, plain)), lost},
		{"a removed workload", both(from(front, plain), besides(pod("app: api")), to(front)), lost},
		{"only a Job is left", both(from(front, plain, job), to(front, job)), `warn service-orphaned: selects none`},
		{"only an ended pod is left", both(from(front, plain), besides(pod("role: leader")+"status: {phase: Succeeded}"), to(service("selector: {role: leader}"), plain)), lost},
		{"a Service of a Job", both(from(front, job), to(service("selector: {app: api}, ports: [{port: 81}]"), job)), ""},
		{"a lost label", both(from(tiered(plain)), besides(service("selector: {tier: web}"), pod("app: api, tier: web")), to(plain)), lost},
		{"somebody else's pods", both(from(front), besides(plain), to(elsewhere)), lost},
		{"an injected label", both(from(service("selector: {team: a}"), plain), to(service("selector: {team: a}"), plain), func(r *scenario) {
			r.old.Spec.InjectLabels = map[string]string{"team": "a"}
		}), lost},
		{"both removed", both(from(front, plain, deployment("other", "1")), to(deployment("other", "1"))), ""},
		{"both renamed", both(from(front, plain), to(elsewhere, workloadNamed("server", "", "", ""))), ""},
		{"pods from elsewhere", both(from(front, plain), besides(workloadNamed("server", "", "", "")), to(elsewhere, plain)), ""},
		{"a label that an operator sets", both(from(front, plain), besides(pod("app: api, role: leader")), to(service("selector: {role: leader}"), plain)), ""},
		{"scaling to zero", both(from(front, plain), to(front, api("replicas: 0", "", ""))), ""},
		{"a new Service", both(from(plain), to(elsewhere, plain)), ""},
		{"one that had no pods", both(from(elsewhere, plain), to(service("selector: {app: third}"), plain)), ""},
		{"one that gives up its selector", both(from(front, plain), to(service("ports: [{port: 80}]"), plain)), ""},
		{"a lost port", both(from(named, serving), to(named, plain)), `warn service-orphaned: targets the port "http"`},
		{"a wrong port", both(from(front, plain), to(named, plain)), `warn service-orphaned: targets the port "http"`},
		{"another protocol", both(from(named, serving), to(named, strings.Replace(serving, "80}", "80, protocol: UDP}", 1))), `warn service-orphaned: "http"`},
		{"a port that both get", both(from(front, plain), to(named, serving)), ""},
		{"a port that was missing", both(from(named, tiered(plain)), to(named, plain)), ""},
		{"Services that cannot be listed", both(from(tiered(plain)), to(plain), unreadable("Service")), "warn service-orphaned: could not check the Services"},
	})
}
