package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

const demoShoot = "shoot--demo--a"

func (s *recordingSeed) history() result {
	return s.run("", func(o *options) error { return o.showHistory(s.Context(), s.Client, addonIn(demoShoot)) })
}

func (s *recordingSeed) rollback(to int) result {
	return s.run("", func(o *options) error {
		return (&rollbackCommand{options: o, to: to}).rollBack(s.Context(), s.Client, addonIn(demoShoot), nil)
	})
}

// brokenSeed has a healthy revision and then an unhealthy one, and returns their Secrets.
func brokenSeed(t *testing.T) (s *recordingSeed, good, bad string) {
	t.Helper()
	s = newRecordingSeed(t)
	good = s.ship(demoShoot, "True", dnsManifest("1"))
	return s, good, s.ship(demoShoot, "False", dnsManifest("2"))
}

func (s *recordingSeed) isHeld(secret string) bool {
	return s.addon(demoShoot).Annotations[resourcemanager.SecretReference(secret)] == secret
}

func TestTheIncidentInTheManual(t *testing.T) {
	s := newRecordingSeed(t)
	first := s.ship(demoShoot, "True", dnsManifest("1.4.0"))
	good := s.ship(demoShoot, "True", dnsManifest("1.4.1"), settingsManifest("a"))
	s.user = "ci"
	s.ship(demoShoot, "", dnsManifest("1.4.2"), settingsManifest("b"))
	s.ship(demoShoot, "False", dnsManifest("1.4.3"), settingsManifest("b"))
	if s.isHeld(first) || !s.isHeld(good) {
		t.Errorf("the annotations are %v", s.addon(demoShoot).Annotations)
	}
	s.check(s.direct.Delete(t.Context(), s.secret(demoShoot, first)))

	listed, back := s.history(), s.rollback(0)
	s.expectOn(demoShoot, good)
	shown := "$ kubectl healthgate history mr/addon -n shoot--demo--a\n" + listed.Stdout + listed.Stderr +
		"$ kubectl healthgate rollback mr/addon -n shoot--demo--a\n" + back.Stderr + back.Stdout
	if !strings.Contains(read("docs/rollback.md"), "```console\n"+shown+"```") {
		t.Errorf("docs/rollback.md should show:\n%s", shown)
	}
	s.expect(s.history(), exitFine, "back to revision 2")
}

func TestASecondRollbackDoesNotUndoTheFirst(t *testing.T) {
	s := newRecordingSeed(t)
	first := s.ship(demoShoot, "True", dnsManifest("1"))
	second := s.ship(demoShoot, "True", dnsManifest("2"))
	s.expect(s.rollback(0), exitFine, "rolled back to revision 1")
	s.report(demoShoot, "True")
	s.expect(s.rollback(0), exitFine, "has the payload of revision 1 already")
	s.expectOn(demoShoot, first)
	s.expect(s.rollback(2), exitFine, "rolled back to revision 2")
	s.expectOn(demoShoot, second)
}

func TestARollbackRestoresTheInjectedLabelsAndHoldsItsSecrets(t *testing.T) {
	s, good, bad := brokenSeed(t)
	s.edit(demoShoot, func(mr *resourcesv1alpha1.ManagedResource) {
		mr.Spec.InjectLabels, mr.Spec.KeepObjects = map[string]string{"a": "b"}, new(true)
		delete(mr.Annotations, resourcemanager.SecretReference(good)) // As Gardener's library does.
	})
	s.expect(s.rollback(0), exitFine)
	if mr := s.addon(demoShoot); len(mr.Spec.InjectLabels) > 0 || !*mr.Spec.KeepObjects || !s.isHeld(good) || !s.isHeld(bad) {
		t.Errorf("got %+v", mr)
	}
}

func TestARollbackThatCannotBeMadeSaysWhyAndChangesNothing(t *testing.T) {
	editing := func(change func(*resourcesv1alpha1.ManagedResource)) func(*recordingSeed, string) {
		return func(s *recordingSeed, _ string) { s.edit(demoShoot, change) }
	}
	otherClass := editing(func(mr *resourcesv1alpha1.ManagedResource) { mr.Spec.Class = nil })
	for name, c := range map[string]struct {
		spoil        func(s *recordingSeed, good string)
		to, exitCode int
		says         string
	}{
		"collected": {func(s *recordingSeed, good string) { s.check(s.direct.Delete(s.Context(), s.secret(demoShoot, good))) }, 0, exitNegative, "revision 1 is gone: Secret"},
		"other content": {func(s *recordingSeed, good string) {
			secret := s.secret(demoShoot, good)
			secret.Data["more"] = []byte(settingsManifest("a"))
			s.check(s.direct.Update(s.Context(), secret))
		}, 0, exitNegative, "other content by now"},
		"another class":          {otherClass, 0, exitNegative, "no earlier revision of its class"},
		"another class, by name": {otherClass, 1, exitNegative, "is for another class"},
		"a copied record": {editing(func(mr *resourcesv1alpha1.ManagedResource) {
			mr.Annotations[v1alpha1.AnnotationHistory] = strings.Replace(mr.Annotations[v1alpha1.AnnotationHistory], `"uid":"`, `"uid":"other`, 1)
		}), 0, exitNegative, "no earlier revision"},
		"ignored":          {editing(func(mr *resourcesv1alpha1.ManagedResource) { mr.Annotations[resourcesv1alpha1.Ignore] = "true" }), 0, exitNegative, "told to ignore it"},
		"no such revision": {func(*recordingSeed, string) {}, 7, exitBadInput, "has no revision 7"},
		"denied": {func(s *recordingSeed, _ string) {
			s.beforePatch = func(string) error { return errors.New("the webhook denied the request: immutable-field") }
		}, 0, exitNegative, "immutable-field"},
		"changed meanwhile": {func(s *recordingSeed, _ string) {
			s.beforePatch = func(string) error {
				s.beforePatch = nil
				s.edit(demoShoot, func(mr *resourcesv1alpha1.ManagedResource) { mr.Spec.KeepObjects = new(true) })
				return nil
			}
		}, 0, exitNegative, "changed it meanwhile"},
	} {
		t.Run(name, func(t *testing.T) {
			s, good, bad := brokenSeed(t)
			c.spoil(s, good)
			s.expect(s.rollback(c.to), c.exitCode, c.says)
			s.expectOn(demoShoot, bad)
		})
	}
}

func TestARollbackOutlastsAWriteOfTheStatus(t *testing.T) {
	s, good, _ := brokenSeed(t)
	s.beforePatch = func(string) error {
		s.beforePatch = nil
		s.report(demoShoot, "Unknown")
		return nil
	}
	s.expect(s.rollback(0), exitFine)
	s.expectOn(demoShoot, good)
}

func TestARollbackLeavesASecretThatCannotExist(t *testing.T) {
	s, good, _ := brokenSeed(t)
	s.edit(demoShoot, func(mr *resourcesv1alpha1.ManagedResource) { mr.Spec.SecretRefs[0].Name = "../\x1b[2J" })
	s.expect(s.history(), exitFine, "gone")
	s.expect(s.rollback(0), exitFine)
	s.expectOn(demoShoot, good)
}

func TestTheWarningsOfARollback(t *testing.T) {
	for name, c := range map[string]struct {
		setUp func(s *recordingSeed, bad string)
		to    int
		want  string
	}{
		"ours": {func(s *recordingSeed, _ string) {
			s.edit(demoShoot, func(mr *resourcesv1alpha1.ManagedResource) { mr.Labels = map[string]string{"origin": "gardener"} })
		}, 0, ""},
		"gardenlet is on record": {func(s *recordingSeed, _ string) {
			s.user = "system:serviceaccount:garden:gardenlet"
			s.ship(demoShoot, "False", dnsManifest("3"))
		}, 0, "Warning: gardenlet writes this ManagedResource, and its next reconciliation undoes the rollback"},
		"a Secret of Gardener's library": {func(s *recordingSeed, bad string) {
			secret := s.secret(demoShoot, bad)
			delete(secret.Labels, history.LabelOwner)
			s.check(s.direct.Update(s.Context(), secret))
		}, 0, "Warning: gardenlet or an extension writes"},
		"not healthy": {func(s *recordingSeed, _ string) { s.ship(demoShoot, "False", dnsManifest("3")) }, 2, "Warning: revision 2 is not known to have been healthy"},
		"no right to read Secrets": {func(s *recordingSeed, _ string) {
			s.Client = interceptor.NewClient(s.Client.(client.WithWatch), interceptor.Funcs{
				Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
					if _, isSecret := obj.(*corev1.Secret); isSecret {
						return apierrors.NewForbidden(corev1.Resource("secrets"), key.Name, errors.New("no"))
					}
					return c.Get(ctx, key, obj)
				},
			})
		}, 0, "Warning: you may not read the Secrets of revision 1"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, bad := brokenSeed(t)
			c.setUp(s, bad)
			if got := s.rollback(c.to); got.ExitCode != exitFine || !strings.HasPrefix(got.Stderr, c.want) || (got.Stderr == "") != (c.want == "") {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTheHistoryShowsItsGaps(t *testing.T) {
	s, _, _ := brokenSeed(t)
	mutable := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: demoShoot, Name: "mutable"}, Data: map[string][]byte{"a": []byte("# YAML\n" + dnsManifest("3"))}}
	pointTo := func(secret string) {
		mr := s.addon(demoShoot)
		patch := client.MergeFrom(mr.DeepCopy())
		mr.Spec.SecretRefs[0].Name = secret
		s.check(s.Patch(t.Context(), mr, patch))
	}
	for _, secret := range []string{"first", "second"} {
		s.edit(demoShoot, func(mr *resourcesv1alpha1.ManagedResource) { mr.Spec.SecretRefs[0].Name = secret })
	}
	s.check(s.Create(t.Context(), mutable))
	s.user = "eve\x1b[2J"
	pointTo(mutable.Name)
	mutable.Data["a"] = []byte("# YAML\n" + dnsManifest("4"))
	s.check(s.Update(t.Context(), mutable))

	got := s.history()
	s.expect(got, exitFine, gapTexts[history.Unseen], gapTexts[history.Blind], gapTexts[history.Edited],
		"after revision 2, the spec changed 1 time without a record", `Secret "mutable" is mutable`)
	if strings.Contains(got.Stdout, "\x1b") {
		t.Errorf("a user's name controls the terminal: %q", got.Stdout)
	}
	s.expect(s.rollback(4), exitNegative, "other content by now")
}

func TestTheHistoryAndARollbackAsJSON(t *testing.T) {
	s, good, _ := brokenSeed(t)
	var (
		rows []revisionRow
		back rollbackResult
	)
	listed := s.run("", func(o *options) error {
		o.asJSON = true
		return o.showHistory(t.Context(), s.Client, addonIn(demoShoot))
	})
	s.check(json.Unmarshal([]byte(listed.Stdout), &rows))
	image := history.Image{Workload: "Deployment/dns", From: "registry.example/dns:1", To: "registry.example/dns:2"}
	if len(rows) != 2 || !rows[0].LastHealthy || rows[0].Secrets[0] != good || !rows[1].Current || rows[1].Outcome != "Unhealthy" || !slices.Equal(rows[1].Images, []history.Image{image}) {
		t.Errorf("got %s", listed.Stdout)
	}
	got := s.run("", func(o *options) error {
		o.asJSON = true
		return (&rollbackCommand{options: o}).rollBack(t.Context(), s.Client, addonIn(demoShoot), nil)
	})
	if s.check(json.Unmarshal([]byte(got.Stdout), &back)); back != (rollbackResult{demoShoot, "addon", rolledBack, 1, ""}) {
		t.Errorf("got %s", got.Stdout)
	}
}

func TestARollbackNamesTheRevisionsThatItPassesOver(t *testing.T) {
	s, _, _ := brokenSeed(t)
	s.ship(demoShoot, "", dnsManifest("3"))
	s.ship(demoShoot, "False", dnsManifest("4"))
	s.expect(s.rollback(0), exitFine, "also takes back revisions 2 (Unhealthy) and 3 (Superseded)")

	s.ship(demoShoot, "False", dnsManifest("5"))
	if got := s.rollback(1); got.ExitCode != exitFine || got.Stderr != "" {
		t.Errorf("with --to: got %+v", got)
	}
}

func TestAWaitThatCannotBeMadeDoesNotHideTheRollback(t *testing.T) {
	s, _, _ := brokenSeed(t)
	got := s.run("", func(o *options) error {
		o.asJSON = true
		return (&rollbackCommand{options: o, wait: true}).rollBack(t.Context(), s.Client, addonIn(demoShoot), func() error { return errors.New("list is forbidden") })
	})
	s.expect(got, exitBadInput, `"result": "rolled-back"`, "has the payload of revision 1 now, but could not be waited for: list is forbidden")
}

func TestBadArgumentsOfARollbackFailBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"rollback mr/addon --to 0":       "they count from 1",
		"rollback mr/addon --timeout 0s": "more than 0",
		"rollback shoot/a":               "not a ManagedResource",
		"history shoot/a":                "not a ManagedResource",
	} {
		if got := call(t, "", strings.Fields(line)...); got.ExitCode != exitBadInput || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}
