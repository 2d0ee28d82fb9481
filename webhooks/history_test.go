package webhooks

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/history"
)

// store sends an update by the user "ada" through the stamp hook, and returns what the API server would store.
func store(t *testing.T, s *server, old, object string, dryRun bool) (string, *resourcesv1alpha1.ManagedResource) {
	t.Helper()
	body := strings.NewReplacer(managedResource("", "old"), old, `"dryRun": false`, fmt.Sprint(`"userInfo": {"username": "ada"}, "dryRun": `, dryRun)).Replace(update("OBJECT"))
	patched, _ := applyPatch(t, object, post(t, s, mutatePath, strings.Replace(body, "OBJECT", object, 1)).Patch)
	mr := &resourcesv1alpha1.ManagedResource{}
	if err := json.Unmarshal([]byte(patched), mr); err != nil {
		t.Fatal(err)
	}
	return patched, mr
}

func signingServer(t *testing.T) *server {
	t.Helper()
	s, _ := newServer(t)
	s.Signer = guardtest.Signer()
	return s
}

func TestTheHistorySurvivesAWriterThatReplacesOrForgesAnnotations(t *testing.T) {
	s := signingServer(t)
	stored, first := store(t, s, managedResource("", "old"), managedResource("", "new"), false)
	for _, metadata := range []string{"", `"annotations": {"a": "b"},`, `"annotations": {"healthgate.dev/history": "forged"},`} {
		if _, mr := store(t, s, stored, managedResource(metadata, "new"), false); mr.Annotations[v1alpha1.AnnotationHistory] != first.Annotations[v1alpha1.AnnotationHistory] {
			t.Errorf("%s without a rollout: got %v", metadata, mr.Annotations)
		}
		_, mr := store(t, s, stored, managedResource(metadata, "image"), false)
		record := history.Of(mr, "")
		if last := record.Current(); len(record.Revisions) != 3 || last.By != "ada" || last.Gap != "" || len(last.Images) != 1 || record.Revisions[1].Unverified {
			t.Errorf("%s with a rollout: got %+v", metadata, record.Revisions)
		}
	}
}

func TestARolloutThatCannotBeReadIsOnRecordAsBlind(t *testing.T) {
	for _, secret := range []string{"panics", "unreadable", "missing"} {
		_, mr := store(t, signingServer(t), managedResource("", "old"), managedResource("", secret), false)
		if last := history.Of(mr, "").Current(); last.Number != 2 || last.Gap != history.Blind || last.By != "ada" || last.Secrets[0] != secret {
			t.Errorf("%s: got %+v", secret, last)
		}
	}
}

func TestAChangeOfClassIsOnRecordAlthoughNoObjectChanges(t *testing.T) {
	_, mr := store(t, signingServer(t), managedResource("", "old"), strings.Replace(managedResource("", "old"), `"seed"`, `"other"`, 1), false)
	if record := history.Of(mr, ""); len(record.Revisions) != 2 || record.Revisions[0].Class != "seed" || record.Current().By != "ada" {
		t.Errorf("got %+v", record.Revisions)
	}
}

func TestOnlyARealRolloutsHistoryIsSignedAndOnlyForItsObject(t *testing.T) {
	s := signingServer(t)
	if _, mr := store(t, s, managedResource("", "old"), managedResource("", "new"), true); !history.Of(mr, "").Current().Unverified {
		t.Error("a dry run's history is signed")
	}
	stored, _ := store(t, s, managedResource("", "old"), managedResource("", "new"), false)
	_, mr := store(t, s, strings.Replace(stored, `"addon"`, `"other"`, 1), managedResource("", "image"), false)
	if record := history.Of(mr, ""); !record.Find(2).Unverified || record.Current().Unverified {
		t.Errorf("got %+v", record.Revisions)
	}
}

func TestTheHistoryGivesWayToTheStamp(t *testing.T) {
	s := signingServer(t)
	_, roomy := store(t, s, managedResource("", "old"), managedResource("", "new"), false)
	filler := strings.Repeat("x", 256<<10-len(roomy.Annotations[v1alpha1.AnnotationRollout])-100)
	_, mr := store(t, s, managedResource("", "old"), managedResource(`"annotations": {"healthgate.dev/history": "forged", "a": "`+filler+`"},`, "new"), false)
	if mr.Annotations[v1alpha1.AnnotationRollout] == "" || mr.Annotations[v1alpha1.AnnotationHistory] != "" {
		t.Errorf("got the stamp %q and the history %q", mr.Annotations[v1alpha1.AnnotationRollout], mr.Annotations[v1alpha1.AnnotationHistory])
	}
}
