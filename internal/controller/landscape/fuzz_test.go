package landscape

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/releases"
)

// FuzzSeedReport gives the garden any report that decodes. Nothing may panic, or get past the checks into a warning.
func FuzzSeedReport(f *testing.F) {
	const at = `"2026-03-01T12:00:00Z"`
	shoot := client.ObjectKey{Namespace: "garden-demo", Name: "a"}
	rollout := func(project string) string {
		return `{"object":"` + project + `","project":"` + project + `","at":` + at + `,"brokenAt":` + at + `,"outcome":"Broken"}`
	}
	results := func(rest string) string {
		return `{"renewTime":` + at + `,"preflight":{"periodSeconds":600,"shoots":[{"shoot":"` + preflight.HashOf(shoot) + `",` + rest + `}]}}`
	}
	for _, seed := range []string{
		`{}`, `{"preflight":{"periodSeconds":-1}}`,
		`{"renewTime":` + at + `,"releases":[{"managedResource":"addon","workload":"Deployment/dns","image":"dns:2","verdict":"Bad","counts":{"broken":3},"lastRollout":` + at +
			`,"rollouts":[` + rollout("aaaaaaaaaa") + `,` + rollout("bbbbbbbbbb") + `,` + rollout("cccccccccc") + `]}]}`,
		results(`"to":35,"risks":[{"rule":"drain-blocked","message":"it hangs.","pools":["a"],"since":` + at + `}]`),
		results(`"risks":[{"rule":"api-removed","message":"two\nlines","minor":36}]`),
		results(`"placements":[{"workload":"Deployment/shop/db","selectors":["tier in (db)","size>1"],"tolerations":[{"key":"only","operator":"Gt","value":"1"}]}]`),
	} {
		f.Add([]byte(seed))
	}
	poolsOf := func(worker gardencorev1beta1.Worker) preflight.Pools {
		worker.Maximum = 1
		return preflight.PoolsOf(&gardencorev1beta1.Shoot{Spec: gardencorev1beta1.ShootSpec{Provider: gardencorev1beta1.Provider{Workers: []gardencorev1beta1.Worker{worker}}}})
	}
	before := poolsOf(gardencorev1beta1.Worker{Labels: map[string]string{"tier": "db", "size": "2"}})
	after := poolsOf(gardencorev1beta1.Worker{Taints: []corev1.Taint{{Key: "only", Value: "2", Effect: corev1.TaintEffectNoSchedule}}})

	f.Fuzz(func(t *testing.T, encoded []byte) {
		var spec releasesv1alpha1.SeedReportSpec
		if json.Unmarshal(encoded, &spec) != nil {
			return
		}
		if releases.CheckReport(&spec) == nil {
			ledger, settings := releases.NewLedger(func(releases.Bound) {}), &v1alpha1.PolicySpec{}
			settings.Default()
			ledger.Merge(releases.Reports{"one": &spec}, settings, guardtest.Now)
			ledger.Round(t.Context(), &leader{}, settings, guardtest.Now)
		}
		read := preflight.ResultsIn(&spec)
		if read == nil {
			return
		}
		result, until := read.Of(shoot, guardtest.Now)
		if (result.Unknown == "") != until.After(guardtest.Now) || until.After(guardtest.Now.Add(30*time.Minute)) {
			t.Errorf("%+v lasts until %s", result, until)
		}
		texts := []string{result.Unknown}
		for _, risk := range slices.Concat(result.Risks, preflight.Displaced(result.Placements, before, after)) {
			texts = append(texts, preflight.FindingOf(risk, 35).String(), risk.Object, risk.Field)
		}
		if all := strings.Join(texts, ""); strings.ContainsFunc(all, unicode.IsControl) {
			t.Errorf("a control character has got into %q", all)
		}
	})
}
