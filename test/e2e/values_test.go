package e2e

import (
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

var valueSeed = flag.Uint64("value-seed", 1, "Seed of the values that messages must not give away")

// fill puts a random digit in the place of each §, and a random letter in that of each ¤.
func fill(r *rand.Rand, template string) string {
	return strings.Map(func(c rune) rune {
		switch c {
		case '§':
			return '1' + r.Int32N(9)
		case '¤':
			return 'g' + r.Int32N(20) // These are no hexadecimal digits.
		default:
			return c
		}
	}, template)
}

// secretName is a hash of the payload.
var secretName = regexp.MustCompile(`Secret "addon-\w+"`)

// expectSameAnswer fills in a document twice, and returns the gate's answer, which must be the same for both. A search
// for the values would miss those that the API server has split, rounded or converted.
func (e env) expectSameAnswer(r *rand.Rand, template string) string {
	e.Helper()
	first, second := fill(r, template), fill(r, template)
	for second == first {
		second = fill(r, template)
	}
	answer := func(document string) (text string) {
		e.eventually(func() error {
			if text = secretName.ReplaceAllString(e.tryRollOut(document).text(), "the Secret"); strings.Contains(text, "could not check") {
				return errors.New(text)
			}
			return nil
		})
		return text
	}
	a, b := answer(first), answer(second)
	if a != b {
		e.Errorf("the answer depends on the values in:\n%s\n%s\n%s", template, a, b)
	}
	return a
}

const gadgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.values.example}
spec:
  group: values.example
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {type: integer, maximum: 10}
          tier: {type: string, enum: [gold, silver]}
          since: {type: string, format: date-time}
          word: {type: string, x-kubernetes-validations: [{rule: "false", messageExpression: "'not ' + self.substring(1, 7).upperAscii()"}]}
`

func TestADenialDoesNotDependOnThePayloadsValues(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{}).forShoot()
	_, _, err := e.Shoot.Kubectl(t.Context(), gadgets, "apply", "-f", "-")
	e.must(err)
	defer func() {
		_, _, err := e.Shoot.Kubectl(t.Context(), gadgets, "delete", "-f", "-")
		e.must(err)
	}()
	e.ship(manifest("v1", "ConfigMap", e.ns, "unused", "  annotations: {resources.gardener.cloud/mode: Ignore}"))

	const pod = "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"
	var (
		cronJob = func(spec string) string {
			return manifest("batch/v1", "CronJob", e.ns, "a", "spec: {"+spec+", jobTemplate: {spec: {"+pod+"}}}")
		}
		job       = func(spec string) string { return manifest("batch/v1", "Job", e.ns, "a", "spec: {"+spec+", "+pod+"}") }
		container = func(field string) string { return e.deployment("api", "1") + "        " + field + "\n" }
		gadget    = func(body string) string { return manifest("values.example/v1", "Gadget", e.ns, "a", body) }
		ipBlock   = func(block string) string {
			return manifest("networking.k8s.io/v1", "NetworkPolicy", e.ns, "a", "spec: {podSelector: {}, egress: [{to: [{ipBlock: "+block+"}]}]}")
		}
	)
	e.eventually(func() error {
		if o := e.tryRollOut(gadget("size: 1")); o.text() != "\n" {
			return errors.New(o.text())
		}
		return nil
	})
	r := rand.New(rand.NewPCG(*valueSeed, 0))
	for _, c := range []struct{ document, want string }{
		{cronJob(`schedule: "§§§§ * * * *"`), "spec.schedule is invalid (has a number outside the range of its place)"},
		{cronJob(`schedule: "0 ¤¤¤¤¤¤ * * *"`), "spec.schedule is invalid (has a part that is no number"},
		{cronJob(`schedule: "§§§  §§§ *"`), "spec.schedule is invalid (must have five parts)"},
		{cronJob(`schedule: "@every §§§¤¤¤¤"`), "spec.schedule is invalid (has a duration that does not parse)"},
		{cronJob(`schedule: "TZ=¤¤¤¤/¤¤¤¤ 0 0 * * *"`), "spec.schedule is invalid ("},
		{cronJob(`schedule: "0 0 * * *", timeZone: ¤¤¤¤/¤¤¤¤`), "spec.timeZone is invalid (is no known time zone)"},
		{container("resources: {limits: {memory: §§§.5Gi}, requests: {memory: 9Ti}}"), "requests is invalid (must not exceed the limit)"},
		{container("resources: {limits: {cpu: 0.§§§}, requests: {cpu: 2}}"), "requests is invalid (must not exceed the limit)"},
		{container("resources: {limits: {a.example/b: §§§000}, requests: {a.example/b: 1}}"), "requests is invalid (must equal the limit)"},
		{container("resources: {limits: {cpu: -0.§§§}}"), "limits[cpu] is invalid (must not be negative)"},
		{container("ports: [{containerPort: 7§§§§}]"), "containerPort is invalid (must be from 1 to 65535)"},
		{container("imagePullPolicy: ¤¤¤¤¤¤"), `is not supported (must be one of "Always", "IfNotPresent", "Never")`},
		{container(`imagePullPolicy: "AdmissionPolicy '¤¤¤¤¤¤'"`), "imagePullPolicy is not supported"},
		{container("volumeMounts: [{name: ¤¤¤¤¤¤, mountPath: /a}]"), "volumeMounts[0].name names something that does not exist"},
		{job("completionMode: Indexed, completions: 1§§, backoffLimitPerIndex: 1, maxFailedIndexes: 2§§"), "spec.maxFailedIndexes is invalid"},
		{job("completionMode: Indexed, completions: 1§§, successPolicy: {rules: [{succeededIndexes: '0,2§§'}]}"), "succeededIndexes is invalid"},
		{ipBlock(`{cidr: "2001:db8:§§§§::/48", except: ["2001:db8::/32"]}`), "except[0] is invalid (must lie within cidr)"},
		{service(e.ns, "a", "{clusterIP: '2001:DB8:0::§§§§', ports: [{port: 80}]}"), "spec."},
		{service(e.ns, "a", "{clusterIP: 192.0.2.1§§, ports: [{port: 80}]}"), "is invalid (is outside the cluster's range)"},
		{manifest("discovery.k8s.io/v1", "EndpointSlice", e.ns, "a", "addressType: IPv6\nendpoints: [{addresses: ['2001:DB8:0::§§§§']}]"), "(must be in canonical form)"},
		{manifest("v1", "LimitRange", e.ns, "a", "spec: {limits: [{type: Pod, min: {cpu: 1.§§§}, max: {cpu: 0.§§§}}]}"), "min[cpu] is invalid"},
		{manifest("v1", "Secret", e.ns, "a", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '{¤¤¤¤'}"), "data[.dockerconfigjson] is invalid"},
		{strings.NewReplacer("values.example", "other.example", "gold, silver]", "¤¤¤¤¤¤], default: a").Replace(gadgets), "default is not supported"},
		{gadget("size: §§§§"), "size is invalid (must be at most 10)"},
		{gadget("tier: ¤¤¤¤¤¤"), `tier is not supported (must be one of "gold", "silver")`},
		{gadget("since: §§§¤¤¤"), "since has the wrong type (must be of the type date-time)"},
		{gadget("word: ¤¤¤¤¤¤¤¤"), "word is invalid"},
	} {
		e.expectText(e.expectSameAnswer(r, c.document), "object-invalid: ", c.want, "To go ahead anyway")
	}
	// Kubernetes refuses such a CIDR from 1.36 on, and only warns of it before.
	want := []string{"object-invalid: ", "cidr is invalid (must be the first address of its network)", "To go ahead anyway"}
	if e.minorOfKubernetes() < 36 {
		want = []string{"api-warning: ", "cidr is not in canonical form"}
	}
	e.expectText(e.expectSameAnswer(r, ipBlock("{cidr: 192.0.2.1§§/8}")), want...)
}
