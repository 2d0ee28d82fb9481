package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/internal/roles"
)

// board is where the reconcilers of remediation leave word for the policy's status.
type board struct {
	// news wakes the policy's reconciler.
	news chan event.GenericEvent

	mutex    sync.Mutex
	targets  []schema.GroupVersionKind
	problems map[problemKey]string
}

type problemKey struct{ subject, part string }

func newBoard() *board {
	return &board{news: make(chan event.GenericEvent, 1), problems: map[problemKey]string{}}
}

func (b *board) changed() {
	select {
	case b.news <- event.GenericEvent{Object: &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}}:
	default: // It has yet to hear of the last change.
	}
}

// follow adds a kind whose objects may be paused.
func (b *board) follow(target schema.GroupVersionKind) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.targets = append(b.targets, target)
}

// report replaces the problems of one part of a subject, or of all parts if only is empty. Errors may be nil.
func (b *board) report(subject, only string, byPart map[string]error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.DeleteFunc(b.problems, func(key problemKey, _ string) bool { return key.subject == subject && (only == "" || key.part == only) })
	for part, err := range byPart {
		if err != nil {
			b.problems[problemKey{subject, part}] = subject + ": " + strings.ReplaceAll(err.Error(), "\n", "; ")
		}
	}
}

func (b *board) read() (targets []schema.GroupVersionKind, problems []string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.targets), slices.Compact(slices.Sorted(maps.Values(b.problems)))
}

// listPaused lists what has a pause on record, oldest first and without Until, and what could not be listed.
func (s *set) listPaused(ctx context.Context, targets []schema.GroupVersionKind) (paused []v1alpha1.PausedObject, problems []string) {
	for _, gvk := range targets {
		objects, err := s.cachedMetadata(ctx, gvk, "")
		if err != nil {
			problems = append(problems, fmt.Sprintf("listing %s: %v", gvk.GroupKind(), err))
		}
		for i := range objects {
			if record, _ := remediation.RecordOn(&objects[i]); !record.Since.IsZero() {
				paused = append(paused, v1alpha1.PausedObject{
					Kind: gvk.GroupKind().String(), Namespace: objects[i].Namespace, Name: objects[i].Name,
					Upgrade: record.Upgrade, Expired: record.Expired, Since: record.Since,
				})
			}
		}
	}
	slices.SortFunc(paused, func(a, b v1alpha1.PausedObject) int {
		return cmp.Or(a.Since.Compare(b.Since.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return paused, problems
}

// reportRemediation fills in that part of the policy's status.
func (s *set) reportRemediation(ctx context.Context, policy *v1alpha1.HealthGatePolicy, inForce v1alpha1.PolicySpec) {
	targets, problems := s.board.read()
	paused, unlisted := s.listPaused(ctx, targets)
	problems = append(problems, unlisted...)
	held := 0
	for i, p := range paused {
		if paused[i].Until = metav1.NewTime(p.Since.Add(inForce.Remediation.MaxPause.Duration)).Rfc3339Copy(); !p.Expired {
			held++
		}
	}
	const mostListed, mostProblems = 200, 5
	policy.Status.Paused = paused[:min(len(paused), mostListed)]

	set := func(typ string, status bool, reason, message string) {
		meta.SetStatusCondition(&policy.Status.Conditions, metav1.Condition{
			Type: typ, Status: map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionFalse}[status],
			Reason: reason, Message: message, ObservedGeneration: policy.Generation,
		})
	}
	holding := fmt.Sprintf("Paused objects: %d.", held)
	if len(problems) > 0 {
		message := strings.Join(problems[:min(len(problems), mostProblems)], "; ")
		set(v1alpha1.ConditionRemediationAvailable, false, "Error", message)
		set(v1alpha1.ConditionRemediationProgressing, held > 0, "Error", holding+" "+message)
		set(v1alpha1.ConditionRemediationDegraded, true, "Error", message)
		return
	}
	if inForce.Mode == v1alpha1.ModeOff || !*inForce.Remediation.Enabled || !s.Roles.Has(roles.Remediation) {
		set(v1alpha1.ConditionRemediationAvailable, false, "Disabled", "Remediation is not paused during upgrades.")
	} else {
		set(v1alpha1.ConditionRemediationAvailable, true, "Enabled", "Remediation is paused during upgrades.")
	}
	set(v1alpha1.ConditionRemediationProgressing, held > 0, map[bool]string{true: "Upgrading", false: "Idle"}[held > 0], holding)
	set(v1alpha1.ConditionRemediationDegraded, false, "AsExpected", "")
}
