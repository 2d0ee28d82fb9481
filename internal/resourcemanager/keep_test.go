package resourcemanager

import (
	"strings"
	"testing"
)

func TestRequestKeepsLiveValues(t *testing.T) {
	const (
		preserveReplicas = "metadata: {annotations: {resources.gardener.cloud/preserve-replicas: 'true'}}, "
		created          = "metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}, "
		local            = "spec: {type: LoadBalancer, externalTrafficPolicy: Local"
	)
	for name, c := range map[string]struct{ kind, live, manifest, path, want string }{
		"status":             {"Widget", "status: {from: live}", "status: {from: manifest}", "status.from", "live"},
		"no status":          {"Widget", "status: {}", "status: {from: manifest}", "status", "null"},
		"not the spec":       {"Widget", "spec: {replicas: 5}", "spec: {}", "spec", "{}"},
		"no unknown fields":  {"Deployment", "", "spec: {future: 1}", "spec.future", "null"},
		"stated replicas":    {"Deployment", "spec: {replicas: 5}", "spec: {replicas: 0}", "spec.replicas", "0"},
		"unstated replicas":  {"Deployment", "spec: {replicas: 5}", "spec: {}", "spec.replicas", "5"},
		"preserved replicas": {"StatefulSet", "spec: {replicas: 5}", preserveReplicas + "spec: {replicas: 1}", "spec.replicas", "5"},
		"claim templates":    {"StatefulSet", created + "spec: {}", "spec: {volumeClaimTemplates: [{}]}", "spec.volumeClaimTemplates", "null"},
		"new claim templates": {"StatefulSet", "", "spec: {volumeClaimTemplates: [{}]}", "spec.volumeClaimTemplates",
			"[{metadata: {labels: {" + managedBy + ": gardener}}, spec: {resources: {}}, status: {}}]"},
		"a Job's selector": {"Job", "spec: {selector: {matchLabels: {a: live}}}", "spec: {}", "spec.selector.matchLabels.a", "live"},
		"a Job's pod labels": {"Job", "spec: {template: {metadata: {labels: {a: live, b: live}}}}", "spec: {template: {metadata: {labels: {b: new}}}}",
			"spec.template.metadata.labels", "{a: live, b: new, " + managedBy + ": gardener}"},
		"secrets":      {"ServiceAccount", "secrets: [{name: live}]", "secrets: [{name: new}]", "secrets", "[{name: live}]"},
		"pull secrets": {"ServiceAccount", "secrets: []", "imagePullSecrets: [{name: new}]", "imagePullSecrets", "null"},

		"cluster IP":           {"Service", "spec: {clusterIP: 10.0.0.1}", "spec: {clusterIP: 10.0.0.2}", "spec", "{type: ClusterIP, clusterIP: 10.0.0.1}"},
		"turning headless":     {"Service", "spec: {clusterIP: 10.0.0.1}", "spec: {clusterIP: None}", "spec.clusterIP", "None"},
		"to ExternalName":      {"Service", "spec: {clusterIP: 10.0.0.1}", "spec: {type: ExternalName}", "spec.clusterIP", "null"},
		"from ExternalName":    {"Service", "spec: {type: ExternalName}", "spec: {clusterIP: 10.0.0.2}", "spec.clusterIP", "10.0.0.2"},
		"load balancer IP":     {"Service", "spec: {loadBalancerIP: 192.0.2.1}", "spec: {type: LoadBalancer}", "spec.loadBalancerIP", "192.0.2.1"},
		"health check port":    {"Service", local + ", healthCheckNodePort: 30009}", local + "}", "spec.healthCheckNodePort", "30009"},
		"no health check port": {"Service", local + ", healthCheckNodePort: 30009}", "spec: {type: LoadBalancer}", "spec.healthCheckNodePort", "null"},
		"no node ports":        {"Service", "spec: {ports: [{port: 1, nodePort: 30001}]}", "spec: {ports: [{port: 1}]}", "spec.ports", "[{port: 1, targetPort: 0}]"},
		"node ports by number or name, unless stated": {"Service",
			"spec: {ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30002}, {name: c, port: 3, nodePort: 30003}]}",
			"spec: {type: NodePort, ports: [{name: z, port: 1}, {name: b, port: 9}, {name: c, port: 3, nodePort: 31000}]}", "spec.ports",
			"[{name: z, port: 1, nodePort: 30001, targetPort: 0}, {name: b, port: 9, nodePort: 30002, targetPort: 0}, {name: c, port: 3, nodePort: 31000, targetPort: 0}]"},
	} {
		t.Run(name, func(t *testing.T) {
			apply := Apply{Spec: &spec{}, Live: object(t, c.kind, c.live), Manifest: object(t, c.kind, c.manifest)}
			checkRequest(t, apply, strings.Split(c.path, "."), c.want)
		})
	}
}

func TestRequestKeepsAnAutoscalersReplicas(t *testing.T) {
	live, manifest := object(t, "Deployment", "spec: {replicas: 5}"), object(t, "Deployment", "spec: {replicas: 1}")
	checkRequest(t, Apply{Spec: &spec{}, Live: live, Manifest: manifest, Autoscaled: true}, []string{"spec", "replicas"}, "5")
}

func TestRequestKeepsPartsOfEveryPodTemplate(t *testing.T) {
	const (
		live = `{metadata: {annotations: {kubectl.kubernetes.io/restartedAt: noon, other: live}},
			spec: {containers: [{name: main, resources: {requests: {cpu: '2', ephemeral-storage: 2Gi}, limits: {memory: 2Gi}}}]}}`
		stated    = "[{name: sidecar, resources: {}}, {name: main, resources: {requests: {cpu: '1', memory: 1Gi}}}]"
		preserved = "[{name: sidecar, resources: {}}, {name: main, resources: {requests: {cpu: '2', memory: 1Gi}, limits: {memory: 2Gi}}}]"
	)
	for kind, path := range map[string]string{
		"Deployment": "spec.template", "StatefulSet": "spec.template", "DaemonSet": "spec.template", "Job": "spec.template",
		"CronJob": "spec.jobTemplate.spec.template",
	} {
		t.Run(kind, func(t *testing.T) {
			nest := func(template string) string {
				return strings.ReplaceAll(path, ".", ": {") + ": " + template + strings.Repeat("}", strings.Count(path, "."))
			}
			apply := Apply{Spec: &spec{}, Live: object(t, kind, nest(live)), Manifest: object(t, kind, nest("{spec: {containers: "+stated+"}}"))}
			checkRequest(t, apply, strings.Split(path+".metadata.annotations", "."), "{kubectl.kubernetes.io/restartedAt: noon}")
			checkRequest(t, apply, strings.Split(path+".spec.containers", "."), stated)

			apply.Manifest.SetAnnotations(map[string]string{"resources.gardener.cloud/preserve-resources": "true"})
			checkRequest(t, apply, strings.Split(path+".spec.containers", "."), preserved)
		})
	}
}
