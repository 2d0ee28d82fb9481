package configuration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/managedresources"
)

// pod returns a Deployment with that pod template.
func pod(template string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\nspec: {template: {" + template + "}}"
}

func container(fields string) string {
	return pod("spec: {containers: [{name: main, " + fields + "}]}")
}
func args(list string) string { return container("args: [" + list + "]") }

// mounted returns a Deployment and its ConfigMap. "|" stands for a line break.
func mounted(name, file string) string {
	return pod("spec: {volumes: [{name: config, configMap: {name: "+name+"}}]}") +
		fmt.Sprintf("\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {app.conf: %q}", name, strings.ReplaceAll(file, "|", "\n"))
}

func file(content string) string { return mounted("config", content) }

func decode(t testing.TB, manifests string) *managedresources.Payload {
	t.Helper()
	payload, err := managedresources.Decode(t.Context(), []*corev1.Secret{{Data: map[string][]byte{"data.yaml": []byte(manifests)}}}, managedresources.DecodeOptions{})
	if err != nil || len(payload.Defects) > 0 {
		t.Fatalf("%v %+v", err, payload)
	}
	return payload
}

// update is a change in a cluster, whose Shoot has the name shoot if that is set.
type update struct{ from, to, shoot string }

func (u update) change(t *testing.T) Change {
	t.Helper()
	before, after := decode(t, u.from), decode(t, u.to)
	return Compare(before, after, func() Names {
		return Names{{Text: u.shoot, Role: "shoot", Chosen: true}, {Text: "shoot--dev--" + u.shoot, Role: "namespace"}}
	}).Of(before.Objects[0], after.Objects[0], nil)
}

func TestWhatIsNoChangeOfConfigurationAsksForNoNames(t *testing.T) {
	secret := func(name, key string) string {
		return pod(fmt.Sprintf(`metadata: {annotations: {reference.resources.gardener.cloud/secret-%[2]s: %[1]s, checksum/secret: %[2]s}},
  spec: {volumes: [{name: %[1]s, secret: {secretName: %[1]s}}], containers: [{name: main, args: [--cert=/%[1]s/tls.crt]}]}`, name, key))
	}
	for name, u := range map[string]update{
		"an image":             {from: container("image: a"), to: container("image: b")},
		"an init image":        {from: pod("spec: {initContainers: [{name: i, image: a}]}"), to: pod("spec: {initContainers: [{name: i, image: b}]}")},
		"a rotated Secret":     {from: secret("tls-0123abcd", "a"), to: secret("tls-4567abcd-89abc", "b")},
		"a rotated CA":         {from: secret("ca", "a"), to: secret("ca-89abc", "b")},
		"a restart":            {from: pod(""), to: pod("metadata: {annotations: {gardener.cloud/restarted-at: a, kubectl.kubernetes.io/restartedAt: b}}")},
		"empty fields":         {from: container("image: a"), to: container("resources: {}, args: [], env: null")},
		"a renamed ConfigMap":  {from: mounted("c-0123abcd", "a"), to: mounted("c-4567abcd", "a")},
		"an unused ConfigMap":  {from: file("a"), to: file("a") + "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: b}}"},
		"the content of a key": {from: secret("s", "a"), to: secret("s", "a") + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: b}}"},
	} {
		before, after := decode(t, u.from), decode(t, u.to)
		names := func() Names { t.Errorf("%s: it asked for the names", name); return nil }
		if got := Compare(before, after, names).Of(before.Objects[0], after.Objects[0], nil); got != (Change{}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// All updates of a group must have one hash, and no two groups the same.
func TestTheSameChangeHasTheSameHashAndNoOtherDoes(t *testing.T) {
	const inArgs, inFile = "containers[main].args", "ConfigMap[config].data[app.conf]"
	env := func(list string) string { return container("env: [" + list + "]") }
	seen := map[string]string{}
	for name, group := range map[string]struct {
		fields  string
		updates []update
	}{
		"a flag is set": {inArgs, []update{
			{from: args("--v=1"), to: args("--v=2")},
			{from: args("--cidr=a, --v=3, --zone=b"), to: args("--cidr=a, --v=2, --zone=b")},
			{from: container("image: a"), to: container("image: b, args: [--v=2]")},
			{from: args("--v=1"), to: args("--v=2"), shoot: "main"},
		}},
		"to another value":    {inArgs, []update{{from: args("--v=1"), to: args("--v=3")}}},
		"a value of its own":  {inArgs, []update{{from: args("--v, '1'"), to: args("--v, '2'")}, {from: args("--a, --v, '3'"), to: args("--a, --v, '2'")}}},
		"as one argument":     {inArgs, []update{{from: args("--v, '1'"), to: args("--v 2")}}},
		"as a number":         {inArgs, []update{{from: args("--v, '1'"), to: args("--v, 2")}}},
		"of another flag":     {inArgs, []update{{from: args("--w, '1'"), to: args("--w, '2'")}}},
		"a flag is removed":   {inArgs, []update{{from: args("--a, --v=1"), to: args("--a")}, {from: args("--v=2"), to: container("image: a")}}},
		"one of two":          {inArgs, []update{{from: args("--v=1, --v=2"), to: args("--v=1")}}},
		"the other of two":    {inArgs, []update{{from: args("--v=1, --v=2"), to: args("--v=2")}}},
		"a new order":         {inArgs, []update{{from: args("a, b"), to: args("b, a")}}},
		"a commit":            {inArgs, []update{{from: args("--at=v-0123abcd"), to: args("--at=v-4567abcd")}}},
		"the Shoot's name":    {inArgs, []update{{from: args(""), to: args("--name=a.x"), shoot: "a"}, {from: args(""), to: args("--name=bc.x"), shoot: "bc"}}},
		"its placeholder":     {inArgs, []update{{from: args(""), to: args("--name=<shoot>.x")}}},
		"a word":              {inArgs, []update{{from: args(""), to: args("--m=broken")}, {from: args(""), to: args("--m=broken"), shoot: "broke"}}},
		"a Shoot called that": {inArgs, []update{{from: args(""), to: args("--m=broken"), shoot: "broken"}}},
		"a variable": {"containers[main].env[X].value", []update{
			{from: env("{name: X, value: a}"), to: env("{name: X, value: b}")},
			{from: env("{name: A, value: z}, {name: X, value: c}"), to: env("{name: A, value: z}, {name: X, value: b}")},
		}},
		"a variable is removed": {"containers[main].env[X]", []update{{from: env("{name: X, value: a}"), to: env("")}, {from: env("{name: X, valueFrom: {a: b}}"), to: env("")}}},
		"a sidecar":             {"containers[side]", []update{{from: args(""), to: pod("spec: {containers: [{name: main}, {name: side, image: a, args: [b]}]}")}}},
		"the namespace in a key": {`volumes["<namespace>"]`, []update{
			{from: pod(""), to: pod("spec: {volumes: [{name: shoot--dev--a}]}"), shoot: "a"},
			{from: pod(""), to: pod("spec: {volumes: [{name: shoot--dev--b}]}"), shoot: "b"},
		}},
		"odd keys":     {`metadata.labels["a,\n]"],metadata.labels[b/c]`, []update{{from: pod(""), to: pod(`metadata: {labels: {"a,\n]": x, b/c: x}}`)}}},
		"a toleration": {"tolerations", []update{{from: pod(""), to: pod("spec: {tolerations: [{key: a}]}")}, {from: pod("spec: {tolerations: [{key: b}]}"), to: pod("spec: {tolerations: [{key: b}, {key: a}]}")}}},
		"a line": {inFile, []update{
			{from: file("zone a|cache 30|end"), to: file("zone a|cache 60|end")},
			{from: file("id: 7|zone b|cache 10"), to: file("id: 7|zone b|cache 60")},
			{from: mounted("config-0123abcd", "zone c|end"), to: mounted("config-4567abcd", "zone c|cache 60|end")},
		}},
		"indented":        {inFile, []update{{from: file("zone a|end"), to: file("zone a|  cache 60|end")}}},
		"somewhere else":  {inFile, []update{{from: file("zone a|end"), to: file("zone a|end|cache 60")}}},
		"a block":         {inFile, []update{{from: file("a {|}|ip 1|b {|}"), to: file("a {|}|c {|}|ip 1|b {|}")}, {from: file("a {|}|ip 2"), to: file("a {|}|c {|}|ip 2")}}},
		"a single value":  {inFile, []update{{from: file("a"), to: file("c")}, {from: file("b"), to: file("c")}}},
		"too many lines":  {inFile, []update{{from: file("a"), to: file(strings.Repeat("a|", mostItems))}, {from: file("b|a"), to: file(strings.Repeat("a|", mostItems))}}},
		"a line has gone": {inFile, []update{{from: file("a|b|ip=1"), to: file("a|b")}, {from: file("ip=2|c|d"), to: file("c|d")}}},
	} {
		first := group.updates[0].change(t)
		for i, u := range group.updates {
			if got := u.change(t); got.Hash != first.Hash || got.Fields != group.fields {
				t.Errorf("%s, update %d: got %+v, want %s in %s", name, i, got, first.Hash, group.fields)
			}
		}
		if other, taken := seen[first.Hash]; taken {
			t.Errorf("%q has the hash of %q", name, other)
		}
		seen[first.Hash] = name
	}
}

// Replicas of two versions, and the stamps that they have stored, must agree.
func TestTheHashIsStable(t *testing.T) {
	if got := (update{from: args("--v=1"), to: args("--v=2")}).change(t).Hash; got != "12ec7fb5ec1d05c8" {
		t.Error(got)
	}
}

func TestFieldsAreBoundedAndSaySo(t *testing.T) {
	var labels []string
	for i := range 500 {
		labels = append(labels, fmt.Sprintf("l%d: a", i))
	}
	for _, template := range []string{
		"metadata: {labels: {" + strings.Join(labels, ", ") + "}}",
		"spec: " + strings.Repeat("{"+strings.Repeat("k", 500)+": ", 20) + "a" + strings.Repeat("}", 20),
	} {
		if got := (update{from: pod(""), to: pod(template)}).change(t).Fields; len(got) > longestFields || len(got) < longestFields/2 || !strings.HasSuffix(got, "...") {
			t.Errorf("%d bytes: %s", len(got), got)
		}
	}
}

// FuzzAlign checks that what is neither added nor removed is the same in both lists.
func FuzzAlign(f *testing.F) {
	for _, seed := range [][2]string{{"abc", "cab"}, {"aab", "aba"}, {"", "a"}, {"abab", "b"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		old, updated := strings.Split(a, ""), strings.Split(b, "")
		added, removed := align(old, updated)
		for _, i := range added {
			updated[i] = ""
		}
		for _, i := range removed {
			old[i] = ""
		}
		if strings.Join(old, "") != strings.Join(updated, "") {
			t.Errorf("kept %q and %q", old, updated)
		}
	})
}

func BenchmarkLargestConfigMap(b *testing.B) {
	content := strings.Repeat(strings.Repeat("some-key: ", 10)+"|", mostItems-2)
	before, after := decode(b, file(content+"a")), decode(b, file(content+"b"))
	b.ReportAllocs()
	for b.Loop() {
		Compare(before, after, func() Names { return nil }).Of(before.Objects[0], after.Objects[0], nil)
	}
}
