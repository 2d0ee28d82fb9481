package managedresource

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// describedCRD defines the kind K0, K1 and so on, with a description of that many lines of 100 bytes.
func describedCRD(n, lines int) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: k%[1]ds.a.example
spec:
  group: a.example
  names:
    kind: K%[1]d
    plural: k%[1]ds
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |-
%[2]s        properties:
          size:
            type: integer
        type: object
    served: true
    storage: true`, n, strings.Repeat(fmt.Sprintf("          %089d\n", 0), lines))
}

// ballast makes a payload large, and leaves the lines of the documents before it as they are.
var ballast = describedCRD(9, 11_000)

// withStatus lists the objects of the stored payload as applied.
func withStatus(r *scenario) {
	for _, obj := range newPlan(r.Context(), r.withSecrets(), r.old, r.old).After.Objects {
		r.old.Status.Resources = append(r.old.Status.Resources, resourcesv1alpha1.ObjectReference{
			ObjectReference: corev1.ObjectReference{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
		})
	}
}

func TestALargePayloadGetsTheVerdictAndStampOfASmallOne(t *testing.T) {
	replace := func(old, updated string) func([]string, int) []string {
		return func(docs []string, at int) []string {
			docs[at] = strings.Replace(docs[at], old, updated, 1)
			return docs
		}
	}
	edits := []func(docs []string, at int) []string{
		replace("type: integer", "type: string"), replace("type: integer", "type:  integer"), replace("type: integer", "type: [integer]"),
		replace("type: integer", "type: a: b"), replace("type: integer", "type: .inf"), replace("type: integer", "maximum: many"),
		replace("type: integer", "type: integer # note"), replace("served: true", "served: false"), replace("Namespaced", "Cluster"),
		replace("storage: true", " storage: true"), replace("kind: CustomResourceDefinition", "kind: CustomResourceDefinitions"),
		func(docs []string, at int) []string { return slices.Delete(docs, at, at+1) },
		func(docs []string, at int) []string { return append(docs, docs[at]) },
		func(docs []string, at int) []string {
			return append(docs, strings.Replace(docs[at], "size:", "count:", 1))
		},
		func(docs []string, at int) []string {
			return append(docs, guardtest.Object(fmt.Sprint("a.example/v1 K", at), "a", ""))
		},
	}
	random, rules, omitted := rand.New(rand.NewPCG(5, 6)), sets.New[string](), 0
	edited := func(docs []string) []string {
		docs = slices.Clone(docs)
		for range random.IntN(3) {
			docs = edits[random.IntN(len(edits))](docs, random.IntN(len(docs)))
		}
		return docs
	}
	for round := range 100 {
		var crds []string
		for n := range 5 {
			crds = append(crds, describedCRD(n, 50))
		}
		before := edited(crds)
		after, relabels := edited(before), random.IntN(10) == 0
		outcome := func(last string) (findings []gate.Finding, stamp any, contents []any) {
			r := newScenario(t)
			r.Live, r.before, r.after = crds, append(slices.Clone(before), last), append(slices.Clone(after), last)
			if withStatus(r); relabels {
				r.mr.Spec.InjectLabels = map[string]string{"a": "b"}
			}
			p := newPlan(t.Context(), r.withSecrets(), r.old, r.mr)
			if slices.ContainsFunc(p.After.Objects[:len(p.After.Objects)-1], p.After.LacksSchemas) {
				omitted++
			}
			review := Kind.Review(r.withSecrets(), r.old, r.mr)
			// Of an object that is dropped, the rules read no schema.
			for _, change := range p.Changes {
				if contents = append(contents, change.Ref()); change.New != nil {
					contents = append(contents, change.New.Object)
				}
				if change.New != nil && change.Old != nil {
					contents = append(contents, change.Old.Object)
				}
			}
			return review.Judge(t.Context()).Findings, review.Stamp(t.Context()), contents
		}
		wantFindings, wantStamp, wantChanges := outcome(describedCRD(9, 1))
		findings, stamp, changes := outcome(ballast)
		if diff := cmp.Diff([]any{wantFindings, wantStamp, wantChanges}, []any{findings, stamp, changes}, cmp.AllowUnexported(gate.Finding{})); diff != "" {
			t.Fatalf("round %d:\n%s", round, diff)
		}
		for _, f := range findings {
			rules.Insert(fmt.Sprint(f.Action, " ", f.Rule))
		}
	}
	if omitted < 50 || !rules.HasAll("deny payload-undecodable", "warn payload-undecodable", "deny object-invalid", "warn payload-duplicate", "warn unknown-kind") {
		t.Errorf("only %d rounds left out a schema, and the findings were only %q", omitted, sets.List(rules))
	}
}

func TestAnUnchangedSchemaThatMayBeMalformedIsAGap(t *testing.T) {
	r, malformed := newScenario(t), strings.Replace(describedCRD(0, 50), "type: integer", "maximum: many", 1)
	gaps := func() (count int) {
		for _, gap := range r.judge().Gaps {
			if gap.Reason == string(plan.UnchangedSchema) {
				count += gap.Count
			}
		}
		return count
	}
	r.before, r.after = []string{malformed}, []string{malformed}
	if guardtest.Expect(t, r.judge(), "warn object-invalid"); gaps() != 0 {
		t.Error("a small payload has a gap")
	}
	r.before, r.after = append(r.before, ballast), append(r.after, ballast)
	if guardtest.Expect(t, r.judge(), ""); gaps() != 2 {
		t.Errorf("a large payload has %d gaps", gaps())
	}
	if withStatus(r); gaps() != 0 {
		t.Error("what has been applied is a gap")
	}
}

func TestATypoIsDeniedAlthoughTheOtherChangesCannotBeParsed(t *testing.T) {
	r := newScenario(t)
	r.before = []string{describedCRD(0, 20_000)}
	r.after = []string{describedCRD(0, 20_001), "a: ["}
	judge := func() gate.Verdict {
		return Kind.Review(r.withSecrets(), r.old, r.mr).Judge(withLease(t, smallBudget()))
	}
	guardtest.Expect(t, judge(), "deny payload-undecodable, warn payload-undecodable: it needs more memory")
	r.before = append(r.before, "a: [")
	guardtest.Expect(t, judge(), "warn payload-undecodable: it needs more memory")
}
