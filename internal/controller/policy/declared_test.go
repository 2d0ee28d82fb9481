package policy

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/controller/remediation"
)

func TestOnlyWhatHasChangedInTheDeclaredSpecIsWritten(t *testing.T) {
	const a, b, c = `{"image":"a","reason":"r"}`, `{"image":"b","reason":"r"}`, `{"image":"c","reason":"r"}`
	for name, test := range map[string]struct{ last, stored, declared, want Declared }{
		"a policy that was there before": {"", `{"mode":"enforce","maxHold":"1h"}`, `{"mode":"warn"}`, `{"mode":"warn","maxHold":"1h"}`},
		"a restart":                      {`{"mode":"warn"}`, `{"mode":"audit"}`, `{ "mode": "warn" }`, `{"mode":"audit"}`},
		"a change of another field":      {`{"mode":"warn"}`, `{"mode":"audit"}`, `{"mode":"warn","maxHold":"1h"}`, `{"mode":"audit","maxHold":"1h"}`},
		"a change of the same field":     {`{"mode":"warn"}`, `{"mode":"audit"}`, `{"mode":"enforce"}`, `{"mode":"enforce"}`},
		"somebody's kill switch":         {`{"mode":"warn"}`, `{"mode":"off"}`, `{"mode":"enforce"}`, `{"mode":"off"}`},
		"its own kill switch":            {`{"mode":"off"}`, `{"mode":"off"}`, `{"mode":"warn"}`, `{"mode":"warn"}`},
		"a dropped section": {
			`{"rules":{"object-invalid":"warn"},"releases":{"minBroken":4}}`,
			`{"rules":{"object-invalid":"warn","unknown-kind":"off"},"releases":{"minBroken":4,"blocked":[` + a + `]}}`,
			"", `{"rules":{"unknown-kind":"off"},"releases":{"blocked":[` + a + `]}}`,
		},
		"a dropped switch": {`{"preflight":{"enabled":true}}`, `{"preflight":{"enabled":true,"period":"1h"}}`, "", `{"preflight":{"period":"1h"}}`},
		"entries that were blocked and unblocked by hand": {
			`{"releases":{"blocked":[` + a + `]}}`, `{"releases":{"blocked":[` + b + `]}}`,
			`{"releases":{"blocked":[` + a + `,` + c + `]}}`, `{"releases":{"blocked":[` + b + `,` + c + `]}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := controllertest.New(t)
			stored := f.Policy()
			stored.Annotations, stored.Spec = map[string]string{annotationDeclared: string(test.last)}, specOf(f, test.stored)
			f.Must(f.API.Update(t.Context(), stored))

			f.Must(test.declared.Apply(t.Context(), f.API, "own"))
			written := f.Policy()
			if diff := cmp.Diff(specOf(f, test.want), written.Spec); diff != "" {
				t.Error(diff)
			}
			if f.Must(test.declared.Apply(t.Context(), f.API, "own")); f.Policy().ResourceVersion != written.ResourceVersion {
				t.Error("the next replica has written it again")
			}
		})
	}
}

func TestADeclaredSpecBuildsOnTheBackupOfADeletedPolicy(t *testing.T) {
	f := controllertest.New(t)
	deleted := f.Policy()
	deleted.Spec.Mode = v1alpha1.ModeOff
	saved, err := json.Marshal(withSpecInForce(deleted))
	f.Must(err)
	f.Must(f.API.Delete(t.Context(), deleted))
	f.Must(f.API.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: backupName}, Data: map[string]string{backupKey: string(saved)},
	}))

	f.Must(Declared(`{"mode":"warn","releases":{"minBroken":4}}`).Apply(t.Context(), f.API, "own"))
	if spec := f.Policy().Spec; spec.Mode != v1alpha1.ModeOff || spec.Releases.MinBroken != 4 {
		t.Errorf("the spec is %+v", spec)
	}
}

func TestAReplacedPolicyIsNotOverwrittenAtTheNextStart(t *testing.T) {
	f, declared := controllertest.New(t), Declared(`{"mode":"warn"}`)
	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeEnforce})
	f.Reconcile(&reconciler{Server: f.Server, declared: declared, remediation: remediation.NewStatus(f.Cache)})
	if f.Must(declared.Apply(t.Context(), f.API, "own")); f.Policy().Spec.Mode != v1alpha1.ModeEnforce {
		t.Errorf("the mode is %s", f.Policy().Spec.Mode)
	}
}

func specOf(f *controllertest.Fixture, text Declared) v1alpha1.PolicySpec {
	spec, err := text.spec()
	f.Must(err)
	return spec
}
