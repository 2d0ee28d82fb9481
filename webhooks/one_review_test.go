package webhooks

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/rollout"
)

// mutate returns the object as the stamp hook leaves it, and whether the API server would skip the validating hook.
func mutate(t *testing.T, s *server, object string, dryRun bool) (patched string, skips bool) {
	t.Helper()
	body := strings.Replace(update(object), `"dryRun": false`, fmt.Sprint(`"dryRun": `, dryRun), 1)
	return applyPatch(t, object, post(t, s, mutatePath, body).Patch)
}

func applyPatch(t *testing.T, object string, encoded []byte) (patched string, skips bool) {
	t.Helper()
	if encoded != nil {
		patch, err := jsonpatch.DecodePatch(encoded)
		if err != nil {
			t.Fatal(err)
		}
		applied, err := patch.Apply([]byte(object))
		if err != nil {
			t.Fatal(err)
		}
		object = string(applied)
	}
	var old, updated resourcesv1alpha1.ManagedResource
	if json.Unmarshal([]byte(managedResource("", "old")), &old) != nil || json.Unmarshal([]byte(object), &updated) != nil {
		t.Fatal("not a ManagedResource:", object)
	}
	return object, rollout.HasPassed(&old, &updated)
}

func reviewsCounted(t *testing.T) float64 {
	t.Helper()
	return sumOf(t, "healthgate_reviews_total", "ManagedResource")
}

// sumOf adds up the series of a counter in which a label has that value.
func sumOf(t *testing.T, counter, value string) (total float64) {
	t.Helper()
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if family.GetName() == counter && label.GetValue() == value {
					total += series.GetCounter().GetValue()
				}
			}
		}
	}
	return total
}

func underPolicy(spec string) func(*testing.T, *server) {
	return func(t *testing.T, s *server) {
		t.Helper()
		objects, err := files.Read([]string{"-"}, strings.NewReader("apiVersion: healthgate.dev/v1alpha1\nkind: HealthGatePolicy\nmetadata: {name: default}\nspec: "+spec))
		if err != nil {
			t.Fatal(err)
		}
		s.Policies = &policy.Source{Reader: files.New(objects, "", nil)}
	}
}

const forged = `"healthgate.dev/rollout": "{\"passed\":\"7\"}"`

func TestOnlyACleanUpdateSkipsTheValidatingHookAndEachIsCountedOnce(t *testing.T) {
	const spare = 256<<10 - len("a") - len(`healthgate.dev/rollout{"passed":"7"}`)
	for name, c := range map[string]struct {
		annotations, secret string
		setUp               func(*testing.T, *server)
		dryRun, skips       bool
	}{
		"clean":                                  {secret: "new", skips: true},
		"a new image":                            {secret: "image", skips: true},
		"a rule that is off":                     {secret: "broken", setUp: underPolicy(`{rules: {payload-undecodable: "off"}}`), skips: true},
		"a denial":                               {secret: "broken"},
		"a warning":                              {secret: "broken", setUp: underPolicy("{mode: warn}")},
		"an audited finding":                     {secret: "broken", setUp: underPolicy("{mode: audit}")},
		"a dry run":                              {secret: "new", dryRun: true},
		"failing closed":                         {secret: "new", setUp: func(_ *testing.T, s *server) { s.failClosed = true }},
		"no time left for the rules":             {secret: "new", setUp: func(_ *testing.T, s *server) { s.deadline = reviewDeadline / 4 }},
		"an image under maxUnproven":             {secret: "image", setUp: underPolicy("{releases: {maxUnproven: 1}}")},
		"a forged mark":                          {secret: "broken", annotations: forged},
		"a forged mark and no rollout":           {secret: "old", annotations: forged},
		"no room for the stamp":                  {secret: "new", annotations: `"a": "` + strings.Repeat("x", spare) + `"`},
		"a forged mark and too many annotations": {secret: "broken", annotations: forged + `, "a": "` + strings.Repeat("x", 256<<10) + `"`},
		"a forged mark and no room":              {secret: "broken", annotations: forged + `, "a": "` + strings.Repeat("x", spare) + `"`},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newServer(t)
			if c.setUp != nil {
				c.setUp(t, s)
			}
			before := reviewsCounted(t)
			object, skips := mutate(t, s, managedResource(`"annotations": {`+c.annotations+`},`, c.secret), c.dryRun)
			if skips != c.skips {
				t.Errorf("the validating hook is skipped: %t", skips)
			}
			// A later webhook may cause a reinvocation, and another replica's registration may skip nothing.
			object, _ = mutate(t, s, object, c.dryRun)
			post(t, s, validatePath, update(object))
			if counted := reviewsCounted(t) - before; counted != 1 {
				t.Errorf("the update is counted %v times", counted)
			}
		})
	}
}

func TestAnUpdateThatWillConflictIsNotCounted(t *testing.T) {
	s, _ := newServer(t)
	before := reviewsCounted(t)
	if _, skips := mutate(t, s, strings.Replace(managedResource("", "new"), `"7"`, `"6"`, 1), false); skips || reviewsCounted(t) != before {
		t.Errorf("it skips the validating hook: %t, and is counted %v times", skips, reviewsCounted(t)-before)
	}
}

func TestAReinvocationJudgesTheChangedSpec(t *testing.T) {
	s, _ := newServer(t)
	object, skips := mutate(t, s, managedResource("", "new"), false)
	if !skips || !strings.Contains(object, `"new"`) {
		t.Fatal("the first call does not pass", object)
	}
	for _, secret := range []string{"broken", "panics", "old"} {
		if _, skips := mutate(t, s, strings.Replace(object, `"new"`, strconv.Quote(secret), 1), false); skips {
			t.Errorf("the mark outlives a change to the Secret %q", secret)
		}
	}
}
