package managedresource

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/parallel"
)

func TestReadingAheadMakesTheSameRequestsSooner(t *testing.T) {
	off := func(ids ...v1alpha1.RuleID) func(*scenario) {
		return func(r *scenario) {
			r.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{}
			for _, id := range ids {
				r.Policy.Rules[id] = v1alpha1.ModeOff
			}
		}
	}
	for name, c := range map[string]struct {
		edit  func(*scenario)
		ahead []string
	}{
		"an everyday rollout": {func(*scenario) {}, []string{"Deployment", "ResourceQuota"}},
		"rules that are off":  {off(v1alpha1.RuleObjectInvalid, v1alpha1.RulePodsRefused), nil},
		"a typo":              {adding("a: ["), nil},
		"many changes": {func(r *scenario) {
			for i := range parallel.AtOnce {
				adding(guardtest.Object("v1 ConfigMap", fmt.Sprint("m", i), ""))(r)
			}
		}, nil},
	} {
		requests := func(t *testing.T, readAhead bool) (ahead, all []string) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var mutex sync.Mutex
			note := func(kind string) {
				mutex.Lock()
				defer mutex.Unlock()
				all = append(all, kind)
				slices.Sort(all)
			}
			r := newScenario(t)
			r.before, r.after, r.Live = []string{deployment("a", "1")}, []string{deployment("a", "2")}, []string{deployment("a", "1") + running}
			r.OnList, r.DryRun = note, func(obj *unstructured.Unstructured, _ bool) error { note(obj.GetKind()); return nil }
			c.edit(r)
			review := Kind.Review(r.withSecrets(), r.old, r.mr)
			if readAhead {
				review.ReadAhead(ctx)
				synctest.Wait()
				ahead = slices.Clone(all)
			}
			review.IsClean(ctx)
			return ahead, all
		}
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ahead, with := requests(t, true)
				if _, without := requests(t, false); !slices.Equal(ahead, c.ahead) || !slices.Equal(with, without) {
					t.Errorf("ahead: %q, in all: %q, and otherwise: %q", ahead, with, without)
				}
			})
		})
	}
}

func TestAPanicInAReadAheadReachesTheRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newScenario(t)
		r.before, r.after = []string{deployment("a", "1")}, []string{deployment("a", "2")}
		r.DryRun = func(*unstructured.Unstructured, bool) error { panic("a fault") }
		review := Kind.Review(r.withSecrets(), r.old, r.mr)
		review.ReadAhead(t.Context())
		synctest.Wait()
		defer func() {
			if recover() == nil {
				t.Error("the update has been judged without its dry run")
			}
		}()
		review.Judge(t.Context())
	})
}
