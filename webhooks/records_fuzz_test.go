package webhooks

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/rollout"
)

// FuzzStoredRecords rolls out a ManagedResource whose stamp and history are any text, as after an edit that the webhook
// has missed. The rollout must pass, and leave records that can be read.
func FuzzStoredRecords(f *testing.F) {
	const at = `"2001-09-09T01:00:00Z"`
	f.Add("", "garbled")
	f.Add(`{"at":`+at+`,"before":"Unhealthy","generation":1,"rolled":["*"],"earlier":[{"until":`+at+`,"digests":["*"]}],"passed":"7"}`, `{"uid":"1","revisions":[]}`)
	f.Add(`{"at":`+at+`,"before":"Healthy","generation":1,"brought":[{"to":"Pod/default/a","image":"b"}],"left":[{"to":"Pod/default/a","image":"a"}],"signature":"x"}`,
		`{"uid":"1","signature":"x","revisions":[{"revision":1,"generation":1,"class":"seed","secrets":["image"],"outcome":"Healthy"},`+
			`{"revision":2,"generation":2,"at":`+at+`,"class":"seed","secrets":["old"],"changed":["Pod/a"],"returnsTo":1}]}`)

	f.Fuzz(func(t *testing.T, stamp, record string) {
		if len(stamp)+len(record) > 64<<10 {
			return // The records give way to annotations that are full.
		}
		annotations, _ := json.Marshal(map[string]string{v1alpha1.AnnotationRollout: stamp, v1alpha1.AnnotationHistory: record})
		metadata := fmt.Sprintf(`"uid": "1", "generation": 2, "annotations": %s,`, annotations)
		s, old := signingServer(t), managedResource(metadata, "old")
		review := func(object string) string {
			return strings.Replace(update(object), managedResource("", "old"), old, 1)
		}
		object := managedResource(metadata, "image")
		patched, _ := applyPatch(t, object, post(t, s, mutatePath, review(object)).Patch)
		if verdict := post(t, s, validatePath, review(patched)); !verdict.Allowed || len(verdict.Warnings) > 0 {
			t.Errorf("got %+v", verdict)
		}

		var mr resourcesv1alpha1.ManagedResource
		if err := json.Unmarshal([]byte(patched), &mr); err != nil {
			t.Fatal(err)
		}
		mr.Generation++
		if stamp := rollout.StampOn(&mr); len(stamp.Brought) != 1 || !s.Signer.Verify(&mr, stamp) {
			t.Errorf("the new stamp is %s", mr.Annotations[v1alpha1.AnnotationRollout])
		}
		if read := history.Of(&mr, ""); read.Discarded != nil || read.Current().Gap != "" {
			t.Errorf("the new history is %s: %v", mr.Annotations[v1alpha1.AnnotationHistory], read.Discarded)
		}
	})
}
