package health

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// giving returns a check of the type "A" with a fixed result. The message is also its error code.
func giving(state State, message string) Check {
	return Check{
		ConditionType: "A",
		Probe: func(context.Context, client.Reader) (Status, error) {
			return Status{State: state, Message: message}, nil
		},
		ErrorCodes: func(detail string) []gardencorev1beta1.ErrorCode {
			return []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorCode(detail), "Z"}
		},
	}
}

func with(check Check, edit func(*Check)) Check {
	edit(&check)
	return check
}

func failing(err error) Check {
	return with(giving(Unhealthy, ""), func(c *Check) {
		c.Probe = func(context.Context, client.Reader) (Status, error) { return Status{}, err }
	})
}

func inShoot(check Check) Check { return with(check, func(c *Check) { c.Target = TargetShoot }) }

func summary(r Result) string {
	return fmt.Sprintf("%s %d/%d/%d/%d %v %s", r.Status, r.Passed, r.Progressing, r.Unhealthy, r.CouldNotRun, r.Codes, r.Message)
}

func TestResultsAreSummedUpByType(t *testing.T) {
	precondition := func(holds bool, err error) Check {
		return with(giving(Unhealthy, "x"), func(c *Check) { c.Precondition = func(context.Context, Subject) (bool, error) { return holds, err } })
	}
	for want, checks := range map[string][]Check{
		"True 3/0/0/0 [] 3 of 3 checks passed":             {giving(Healthy, "a"), giving(Suspended, "b"), precondition(false, nil)},
		"Progressing 1/1/0/0 [] b":                         {giving(Healthy, "a"), giving(Progressing, "b")},
		"Unknown 0/1/0/2 [] 1) b; 2) c; 3) a":              {giving(Progressing, "a"), failing(errors.New("b")), giving(Unknown, "c")},
		"False 0/0/3/1 [B C Z] 1) C; 2) B; 3) a":           {failing(errors.New("a")), giving(Unhealthy, "C"), giving(Unhealthy, "B"), giving(Unhealthy, "C")},
		"False 0/0/1/0 [Z x] x":                            {precondition(true, nil)},
		"Unknown 0/0/0/1 [] the precondition failed: a":    {precondition(false, errors.New("a"))},
		`Unknown 0/0/0/1 [] the check gave the state "ok"`: {giving("ok", "")},
		"Unknown 0/0/0/1 [] the check panicked: a": {with(giving(Unhealthy, ""), func(c *Check) {
			c.ErrorCodes = func(string) []gardencorev1beta1.ErrorCode { panic("a") }
		})},
	} {
		other := with(giving(Healthy, ""), func(c *Check) { c.ConditionType = "B" })
		results := Runner{}.Run(t.Context(), Subject{}, append([]Check{other}, checks...), now)
		if len(results) != 2 || summary(results[0]) != want || results[1].Status != "True" {
			t.Errorf("want %s, got %s", want, summary(results[0]))
		}
		if diff := cmp.Diff(results, Runner{Concurrency: 1}.Run(t.Context(), Subject{}, append([]Check{other}, checks...), now)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestProgressingTurnsFalseAfterTheSmallestThresholdAndStaysSo(t *testing.T) {
	threshold := func(state State, d time.Duration) Check {
		return with(giving(state, "slow"), func(c *Check) { c.ProgressingThreshold = d })
	}
	slow := []Check{threshold(Progressing, 0), threshold(Progressing, time.Hour), threshold(Progressing, 10*time.Minute), threshold(Healthy, time.Second)}
	var present []gardencorev1beta1.Condition
	for _, step := range []struct {
		minute int
		checks []Check
		want   string
	}{
		{0, []Check{giving(Unhealthy, "")}, "False since 0"},
		{30, slow, "Progressing since 30"},
		{40, slow, "Progressing since 30"},
		{41, slow, "False since 41"},
		{42, slow, "False since 41"},
		{43, slow[3:], "True since 43"},
	} {
		at := now.Add(time.Duration(step.minute) * time.Minute)
		result := Runner{}.Run(t.Context(), Subject{Conditions: present}, step.checks, at)[0]
		present = []gardencorev1beta1.Condition{Transition(present, result.Condition(), at)}
		if got := fmt.Sprint(result.Status, " since ", present[0].LastTransitionTime.Sub(now).Minutes()); got != step.want {
			t.Errorf("at minute %d: got %s", step.minute, got)
		}
	}
}

func TestTheShootsClientIsBuiltOnceAndOnlyIfNeeded(t *testing.T) {
	skipped := with(inShoot(giving(Unhealthy, "")), func(c *Check) { c.Precondition = func(context.Context, Subject) (bool, error) { return false, nil } })
	both := []Check{inShoot(giving(Healthy, "")), giving(Healthy, ""), inShoot(giving(Healthy, ""))}
	for _, c := range []struct {
		checks []Check
		err    error
		want   string
	}{
		{[]Check{giving(Healthy, ""), skipped}, nil, "0 Healthy True 2/0/0/0 [] 2 of 2 checks passed"},
		{both, nil, "1 Healthy True 3/0/0/0 [] 3 of 3 checks passed"},
		{both, errors.New("no kubeconfig"), "1 Unknown Unknown 1/0/0/2 [] no kubeconfig"},
		{both, ErrHibernated, "1 Suspended Unknown 1/0/0/2 [] the shoot is hibernated"},
	} {
		var builds atomic.Int32
		result := Runner{Shoot: func(context.Context) (client.Reader, error) { builds.Add(1); return nil, c.err }}.Run(t.Context(), Subject{}, c.checks, now)[0]
		if got := fmt.Sprint(builds.Load(), " ", result.State(), " ", summary(result)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestChecksRunWithinTheBoundAndAHangCostsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taking := func(d time.Duration) Check {
			return with(giving(Healthy, ""), func(c *Check) {
				c.Probe = func(context.Context, client.Reader) (Status, error) {
					time.Sleep(d)
					return Status{State: Healthy}, nil
				}
			})
		}
		start, second := time.Now(), taking(time.Second)
		runner := Runner{Concurrency: 2, Timeout: 2 * time.Second}
		// The first holds one slot until its timeout, while two others pass through the second.
		result := runner.Run(t.Context(), Subject{}, []Check{taking(time.Hour), second, second, second, second}, now)[0]
		if got := fmt.Sprint(time.Since(start), " ", summary(result)); got != "3s Unknown 4/0/0/1 [] a check did not finish in time" {
			t.Error(got)
		}
		time.Sleep(time.Hour) // The clock is synctest's, which wants every goroutine to end.
	})
}

func TestTheNodesAreAsHealthyAsTheWorst(t *testing.T) {
	node := func(name string, ready corev1.ConditionStatus) client.Object {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: "Ready", Status: ready}}}}
	}
	joining := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	for want, nodes := range map[string][]client.Object{
		"Unhealthy there are no nodes": nil,
		"Healthy 1 of 1 node ready":    {node("a", "True")},
		`Progressing 1 of 2 nodes progressing, such as "a": waiting for the kubelet to report`: {joining, node("b", "True")},
		`Unhealthy 2 of 4 nodes unhealthy, such as "b": Ready is False`:                        {joining, node("b", "False"), node("c", "True"), node("d", "Unknown")},
	} {
		status, err := NodesProbe()(t.Context(), fake.NewClientBuilder().WithObjects(nodes...).Build())
		if got := fmt.Sprint(status.State, " ", status.Message); got != want || err != nil {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestAManagedResourcesApplyErrorIsNotPassedOn(t *testing.T) {
	mr := parse(t, "resources.gardener.cloud/v1alpha1 ManagedResource", "name: a, namespace: b", "",
		"conditions: [{type: ResourcesApplied, status: 'False', reason: ApplyFailed, message: 'Invalid value: S3CR3T'}]")
	status, err := ManagedResourceProbe(client.ObjectKeyFromObject(mr))(t.Context(), fake.NewClientBuilder().WithObjects(mr).Build())
	if status.State != Unhealthy || status.Message != `ManagedResource "a" in namespace "b": ResourcesApplied is False: ApplyFailed` || err != nil {
		t.Errorf("got %+v, %v", status, err)
	}
}
