package managedresource

import (
	"errors"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestPodsRefused(t *testing.T) {
	namespace := func(level string) string {
		return guardtest.Object("v1 Namespace", "default, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	plain, onHost := api("", "", ""), api("", "hostNetwork: true", "")
	quota := func(spec, used string) string {
		return guardtest.Object("v1 ResourceQuota", "q", "spec: {"+spec+"}\nstatus: {used: {"+used+"}}")
	}
	sized := func(spec, cpu string) string { return api(spec, "", "resources: {requests: {cpu: "+cpu+"}}") }
	bumped := func(manifest string) string { return strings.Replace(manifest, "api:1", "api:2", 1) }
	two, full, roomy := sized("replicas: 2", "1"), quota("hard: {cpu: 2}", "cpu: 2"), quota("hard: {cpu: 3}", "cpu: 2")
	raised := strings.Replace(sized("replicas: 1", "1"), "name: api", "name: api, labels: {high-availability-config.resources.gardener.cloud/type: server}", 1)
	job := guardtest.Object("batch/v1 Job", "once", "spec: {template: {spec: {containers: [{name: main, image: a}]}}}")
	service := guardtest.Object("v1 Service", "api", "spec: {selector: {app: api}}")
	hook := func(more string) string {
		return guardtest.Object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", "w", "webhooks: [{name: w.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: api}}, "+
			"rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}], "+more+"}]")
	}
	hooked := func(configuration string) func(*scenario) {
		return both(from(plain, service), to(plain, service, configuration))
	}
	exempting := hook("objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}")
	exempt := strings.Replace(plain, "{labels: {app: api", "{labels: {exempt: a, app: api", 1)
	const refused = "warn pods-refused: "

	judgeVariants(t, imageBump, []variant{
		{"the host's network", both(from(plain), besides(namespace("baseline")), to(onHost)), refused + `level "baseline", which refuses the pods of Deployment "api" for host namespaces`},
		{"an open namespace", both(from(plain), to(onHost)), ""},
		{"an old violation", both(from(onHost), besides(namespace("baseline")), to(api("", "hostNetwork: true, hostPID: true", ""))), ""},
		{"a stricter namespace", both(from(namespace("privileged")), besides(onHost), to(namespace("baseline"))), refused + `Deployment "api"`},
		{"a namespace that opens too", both(from(namespace("baseline"), plain), to(namespace("privileged"), onHost)), ""},
		{"a new image, for which no namespace is read", both(from(onHost), to(bumped(onHost)), func(r *scenario) { r.Unreadable["default"] = errors.New("refused") }), ""},

		{"more replicas", both(from(two), besides(full), to(sized("replicas: 3", "1"))), refused + `ResourceQuota "q" would refuse pods of Deployment "api", because they would exceed its cpu`},
		{"more replicas that fit", both(from(two), besides(roomy), to(sized("replicas: 3", "1"))), ""},
		{"larger pods", both(from(two), besides(roomy), to(sized("replicas: 2", "1600m"))), refused + "they would exceed"},
		{"limits that stand for requests", both(from(two), besides(roomy), to(api("replicas: 2", "", "resources: {limits: {cpu: 2}}"))), refused + "they would exceed"},
		{"a rollout without room", both(from(two), besides(full), to(bumped(two))), refused + "starts a new pod before it stops an old one"},
		{"the same with replicas that Gardener raises", both(from(raised), editingLive(0, "replicas: 1", "replicas: 2"), besides(full), to(bumped(raised))), refused + "starts a new pod before"},
		{"a new quota beside a Job that has run", both(from(two, job), to(two, job, quota("hard: {cpu: 2, pods: 2}", ""))), ""},
		{"a new Job without a request", both(from(two), besides(roomy), to(two, job)), refused + "a container does not set cpu"},
		{"a rollout with room", both(from(two), besides(roomy), to(bumped(two))), ""},
		{"a rollout that stops a pod first", both(from(two), besides(full), to(bumped(sized("replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 1}}", "1")))), ""},
		{"a rollout that scales down", both(from(two), besides(full), to(bumped(sized("replicas: 1", "1")))), ""},
		{"a renamed workload", both(from(two), besides(full), to(strings.ReplaceAll(two, ": api", ": server"))), ""},
		{"a count of pods", both(from(two), besides(quota("hard: {pods: 2}", "pods: 2")), to(sized("replicas: 3", "1"))), refused + "its pods"},
		{"a quota for another class", both(from(two), besides(quota("hard: {pods: 0}, scopes: [PriorityClass]", "pods: 0")), to(bumped(two))), ""},
		{"a container without a request", both(from(two), besides(roomy), to(api("replicas: 2", "", ""))), refused + "a container does not set cpu"},
		{"a default request", both(from(two), besides(roomy, guardtest.Object("v1 LimitRange", "l", "spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}")), to(api("replicas: 2", "", ""))), ""},
		{"a new quota that is too small", both(from(two), to(two, quota("hard: {cpu: 1}", ""))), refused + "they would exceed"},
		{"a quota that is raised too", both(from(two, full), to(sized("replicas: 3", "1"), roomy)), ""},
		{"quotas that cannot be listed", both(from(two), to(bumped(two)), unreadable("ResourceQuota")), refused + `could not check whether namespace "default" admits`},
		{"a target that does not answer", both(from(two), to(bumped(two)), unreadable("ResourceQuota"), unreadable("api")), "warn unhealthy-rollout, warn object-invalid: in a dry run"},

		{"a webhook on its own pods", hooked(hook("")), refused + `webhook "w.example.com" of ValidatingWebhookConfiguration "w" fails closed`},
		{"one that fails open", hooked(hook("failurePolicy: Ignore")), ""},
		{"one that leaves out its namespace", hooked(hook("namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [default]}]}")), ""},
		{"one with conditions", hooked(hook("matchConditions: [{name: a, expression: 'false'}]")), ""},
		{"one on updates", hooked(strings.Replace(hook(""), "CREATE", "UPDATE", 1)), ""},
		{"pods that lose their exemption", both(from(exempt, service, exempting), to(plain, service, exempting)), refused + "fails closed"},
		{"one that did so before", both(from(plain, service, hook("")), to(bumped(plain), service, hook("timeoutSeconds: 1"))), ""},
	})
}
