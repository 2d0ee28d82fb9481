package webhooks

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// labelled is a cluster in which every namespace has that mode.
type labelled struct {
	client.Reader
	mode string
}

func (c labelled) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if namespace, ok := into.(*corev1.Namespace); ok {
		namespace.Labels = map[string]string{v1alpha1.LabelMode: c.mode}
		return nil
	}
	return c.Reader.Get(ctx, key, into)
}

func inNamespaceMode(mode string) func(*testing.T, *server) {
	return func(_ *testing.T, s *server) { s.Cluster.Reader = labelled{s.Cluster.Reader, mode} }
}

func TestAnUnrecordedRolloutIsReportedOnce(t *testing.T) {
	full := `"annotations": {"a": "` + strings.Repeat("x", 256<<10-10) + `"},`
	noHealthRule := underPolicy(`{rules: {unhealthy-rollout: "off"}}`)
	for name, c := range map[string]struct {
		from, to, metadata string
		setUp              func(*testing.T, *server)
		dryRun, unstamped  bool
		// warning is how the only one starts.
		warning string
		counted stampFlaw
	}{
		"a sound stamp":                {from: "old", to: "new"},
		"no rollout":                   {from: "old", to: "old"},
		"a new Secret is missing":      {from: "old", to: "missing", warning: "secret-missing:", counted: blindStamp},
		"an old Secret is missing":     {from: "missing", to: "new", setUp: noHealthRule, warning: "healthgate could not read", counted: blindStamp},
		"a Secret is unreadable":       {from: "old", to: "unreadable", warning: "payload-undecodable: could not check", counted: blindStamp},
		"a panic":                      {from: "old", to: "panics", warning: "healthgate let this request pass unchecked", counted: blindStamp},
		"the rule is off":              {from: "old", to: "missing", setUp: underPolicy(`{rules: {secret-missing: "off"}}`), warning: "healthgate could not read", counted: blindStamp},
		"a dry run":                    {from: "old", to: "missing", dryRun: true, warning: "secret-missing:"},
		"a denial":                     {from: "missing", to: "broken", setUp: noHealthRule},
		"the mode audit":               {from: "old", to: "missing", setUp: underPolicy("{mode: audit}"), counted: blindStamp},
		"the mode off":                 {from: "old", to: "missing", setUp: underPolicy(`{mode: "off"}`)},
		"a namespace in audit":         {from: "old", to: "missing", setUp: inNamespaceMode("audit"), counted: blindStamp},
		"a namespace that is off":      {from: "old", to: "missing", setUp: inNamespaceMode("off")},
		"no room":                      {from: "old", to: "new", metadata: full, counted: lostStamp},
		"no stamp hook":                {from: "old", to: "new", unstamped: true, counted: lostStamp},
		"no stamp hook, a stale stamp": {from: "old", to: "new", unstamped: true, metadata: `"annotations": {"healthgate.dev/rollout": "{\"generation\":3}"},`, counted: lostStamp},
		"no stamp hook, a dry run":     {from: "old", to: "new", unstamped: true, dryRun: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newServer(t)
			if c.setUp != nil {
				c.setUp(t, s)
			}
			count := func(flaw stampFlaw) float64 { return sumOf(t, "healthgate_unrecorded_rollouts_total", string(flaw)) }
			want := map[stampFlaw]float64{blindStamp: count(blindStamp), lostStamp: count(lostStamp)}
			want[c.counted]++

			var warnings []string
			object, skips := managedResource(c.metadata, c.to), false
			send := func(path string) {
				body := strings.Replace(update(object), managedResource("", "old"), managedResource("", c.from), 1)
				response := post(t, s, path, strings.Replace(body, `"dryRun": false`, fmt.Sprint(`"dryRun": `, c.dryRun), 1))
				warnings = append(warnings, response.Warnings...)
				object, skips = applyPatch(t, object, response.Patch)
			}
			if !c.unstamped {
				send(mutatePath)
				send(mutatePath) // A later webhook has caused a reinvocation.
			}
			if !skips {
				send(validatePath)
			}

			if c.warning == "" && len(warnings) > 0 ||
				c.warning != "" && (len(warnings) != 1 || !strings.HasPrefix(warnings[0], c.warning) || strings.Count(warnings[0], blindStampWarning) != 1) {
				t.Errorf("got the warnings %q", warnings)
			}
			for _, flaw := range []stampFlaw{blindStamp, lostStamp} {
				if count(flaw) != want[flaw] {
					t.Errorf("the count of %s stamps is %v, not %v", flaw, count(flaw), want[flaw])
				}
			}
		})
	}
}
