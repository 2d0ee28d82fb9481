package managedresource

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

const (
	held   = "deny unhealthy-rollout"
	warned = "warn unhealthy-rollout"

	worker = `
        envFrom: [{configMapRef: {name: settings}}]
      serviceAccountName: worker
      priorityClassName: high
      volumes: [{name: a, projected: {sources: [{secret: {name: token}}]}}]`
)

// heldRollout restarts "api" while "worker" has been down for half an hour.
func heldRollout(t *testing.T) *scenario {
	t.Helper()
	r := newScenario(t)
	r.before = []string{deployment("api", "1"), deployment("worker", "1") + worker}
	r.after = []string{deployment("api", "2"), r.before[1]}
	r.Live = []string{r.before[0] + running, r.before[1] + downFor(30*time.Minute)}
	return r
}

type variant struct {
	name string
	edit func(*scenario)
	want string
}

func judgeVariants(t *testing.T, base func(*testing.T) *scenario, variants []variant) {
	t.Helper()
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			r := base(t)
			v.edit(r)
			guardtest.Expect(t, r.judge(), v.want)
		})
	}
}

func adding(manifest string) func(*scenario) {
	return func(r *scenario) { r.after = append(r.after, manifest) }
}

func editing(old, replacement string) func(*scenario) {
	return func(r *scenario) { r.after[0] = strings.Replace(r.after[0], old, replacement, 1) }
}

func stamped(rolled string) func(*scenario) {
	return func(r *scenario) { r.old.Annotations[v1alpha1.AnnotationRollout] = `{"rolled": [` + rolled + `]}` }
}

func TestARepairPasses(t *testing.T) {
	judgeVariants(t, heldRollout, []variant{
		{"no repair", func(*scenario) {}, held + `: restarts Deployment "api" while Deployment "worker" has been unhealthy for 30m (0 of 1 replica available)`},
		{"the unhealthy workload changes", func(r *scenario) { r.after[1] += "\n  replicas: 2" }, ""},
		{"it is removed", func(r *scenario) { r.after = r.after[:1] }, ""},
		{"it is only reformatted", func(r *scenario) { r.after[1] += "\n# note" }, held},
		{"its ConfigMap comes", adding(guardtest.Object("v1 ConfigMap", "settings", "")), ""},
		{"its Secret comes", adding(guardtest.Object("v1 Secret", "token", "")), ""},
		{"its ServiceAccount comes", adding(guardtest.Object("v1 ServiceAccount", "worker", "")), ""},
		{"its PriorityClass comes", adding(guardtest.Object("scheduling.k8s.io/v1 PriorityClass", "high", "")), ""},
		{"the injected labels change", func(r *scenario) { r.mr.Spec.InjectLabels = map[string]string{"a": "b"} }, ""},
		{"the apply is failing", func(r *scenario) { r.old.Status.Conditions[0].Status = "False" }, ""},
		{"the restarted workload was rolled", stamped(`"Deployment/default/api"`), ""},
		{"what was rolled is unknown", stamped(`"*"`), ""},
		{"another workload was rolled", stamped(`"Deployment/default/web"`), held},
		{"the stamp is garbled", stamped(`"*" x`), held},
		{"only the update's own stamp says so", func(r *scenario) { r.mr.Annotations[v1alpha1.AnnotationRollout] = `{"rolled": ["*"]}` }, held},
		{"one of two unhealthy workloads changes", func(r *scenario) {
			r.before, r.after = append(r.before, deployment("web", "1")), append(r.after, deployment("web", "2"))
			r.Live = append(r.Live, deployment("web", "1")+downFor(time.Minute))
		}, ""},
	})
}

func TestWhatMayBeTheCureOnlyWarns(t *testing.T) {
	const cure = warned + ": may be the cure"
	mounting := func(name string) string { return "\n      volumes: [{name: a, configMap: {name: " + name + "}}]" }
	judgeVariants(t, heldRollout, []variant{
		{"a Role", adding(guardtest.Object("rbac.authorization.k8s.io/v1 Role", "reader", "")), warned + `: the change to Role "reader" may be the cure`},
		{"a NetworkPolicy", adding(guardtest.Object("networking.k8s.io/v1 NetworkPolicy", "allow", "")), cure},
		{"a NetworkPolicy goes", func(r *scenario) {
			r.before = append(r.before, guardtest.Object("networking.k8s.io/v1 NetworkPolicy", "deny", ""))
		}, cure},
		{"a Service", adding(guardtest.Object("v1 Service", "api", "")), cure},
		{"a ConfigMap that no pod mounts", adding(guardtest.Object("v1 ConfigMap", "token", "")), cure},
		{"a new workload", adding(deployment("db", "1")), cure},
		{"a healthy workload goes", func(r *scenario) {
			r.before, r.Live = append(r.before, deployment("web", "1")), append(r.Live, deployment("web", "1")+running)
		}, cure},
		{"a workload is scaled up from zero", func(r *scenario) {
			stopped := deployment("db", "1") + "\n  replicas: 0"
			r.before, r.after, r.Live = append(r.before, stopped), append(r.after, deployment("db", "1")), append(r.Live, stopped)
		}, cure},
		{"the healthy workload's ConfigMap gets a new name", func(r *scenario) {
			r.before = append(r.before, guardtest.Object("v1 ConfigMap", "api-1", ""))
			r.after = append(r.after, guardtest.Object("v1 ConfigMap", "api-2", ""))
			r.before[0], r.after[0] = r.before[0]+mounting("api-1"), r.after[0]+mounting("api-2")
		}, held},
		{"a Role that does not change", func(r *scenario) {
			role := guardtest.Object("rbac.authorization.k8s.io/v1 Role", "reader", "")
			r.before, r.after = append(r.before, role), append(r.after, role)
		}, held},
	})
}

func TestAWorkloadThatIsMostlyUpOrKeepsFailingHoldsNothing(t *testing.T) {
	sibling := func(kind, content string) func(*scenario) {
		return func(r *scenario) {
			manifest := guardtest.Object(kind, "worker", "")
			r.before[1], r.after[1], r.Live[1] = manifest, manifest, manifest+content
			r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("ResourcesHealthy", "False", time.Hour))
		}
	}
	cronJob := func(succeeded time.Duration) func(*scenario) {
		return sibling("batch/v1 CronJob", "status: {lastScheduleTime: '"+guardtest.Ago(time.Hour)+"', lastSuccessfulTime: '"+guardtest.Ago(succeeded)+"'}")
	}
	for _, v := range []variant{
		{"45 pods of 50", sibling("apps/v1 DaemonSet", "status: {desiredNumberScheduled: 50, updatedNumberScheduled: 50, numberAvailable: 45}"), warned + ": nine tenths"},
		{"44 pods of 50", sibling("apps/v1 DaemonSet", "status: {desiredNumberScheduled: 50, updatedNumberScheduled: 50, numberAvailable: 44}"), held},
		{"9 replicas of 10", sibling("apps/v1 StatefulSet", "spec: {replicas: 10}\nstatus: {readyReplicas: 9}"), warned + ": nine tenths"},
		{"8 replicas of 9", sibling("apps/v1 StatefulSet", "spec: {replicas: 9}\nstatus: {readyReplicas: 8}"), held},
		{"a stuck rollout whose old pods serve", sibling("apps/v1 Deployment", "status: {availableReplicas: 1, conditions: [{type: Progressing, status: 'False'}]}"), warned + ": nine tenths"},
		{"a pod that was Ready between two crashes", func(r *scenario) {
			sibling("apps/v1 StatefulSet", "spec: {selector: {matchLabels: {app: worker}}}")(r)
			r.Live = append(r.Live, guardtest.Object("v1 Pod", "worker-0, labels: {app: worker}",
				"status: {phase: Running, conditions: [{type: Ready, status: 'False', lastTransitionTime: '"+guardtest.Ago(time.Minute)+"'}]}"))
		}, held},
		{"a CronJob that has just begun to fail", cronJob(2 * time.Hour), held},
		{"one that has failed for days", cronJob(72 * time.Hour), warned + ": for 3d, which is longer than maxHold"},
		{"one that has never succeeded", func(r *scenario) {
			sibling("batch/v1 CronJob", "status: {lastScheduleTime: '"+guardtest.Ago(time.Hour)+"'}")(r)
			r.Live[1] = strings.Replace(r.Live[1], "worker", "worker, creationTimestamp: '"+guardtest.Ago(72*time.Hour)+"'", 1)
		}, warned + ": longer than maxHold"},
	} {
		t.Run(v.name, func(t *testing.T) {
			r := heldRollout(t)
			v.edit(r)
			guardtest.Expect(t, r.judge(), v.want)

			// The command "status" must foretell the same.
			r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("WorkloadsHealthy", "False", time.Hour))
			guardtest.Expect(t, whatIfRestarted(t.Context(), r.withSecrets(), r.old), v.want)
		})
	}
}

func TestOnlyARestartOfAHealthyWorkloadIsHeld(t *testing.T) {
	unchangedImage := func(more string) func(*scenario) { return editing("api:2", "api:1"+more) }
	judgeVariants(t, heldRollout, []variant{
		{"scaling", unchangedImage("\n  replicas: 5"), ""},
		{"an unknown field", unchangedImage("\n        futureField: true"), ""},
		{"a default spelt out", unchangedImage("\n        imagePullPolicy: IfNotPresent\n      dnsPolicy: ClusterFirst"), ""},
		{"a default overruled", unchangedImage("\n      dnsPolicy: Default"), held},
		{"a new argument", unchangedImage("\n        args: [a]"), held},
		{"a removed setting", func(r *scenario) {
			r.after[0], r.before[0] = r.before[0], r.before[0]+"\n      nodeSelector: {a: b}"
			r.Live[0] = r.before[0] + running
		}, held},
		{"resources that are preserved", func(r *scenario) {
			const resources = "\n        resources: {requests: {cpu: "
			r.Live[0], r.after[0] = r.before[0]+resources+"1}}"+running, annotated(r.before[0], "preserve-resources: 'true'")+resources+"2}}"
		}, ""},
		{"a revert to what is live", func(r *scenario) { r.Live[0] = r.after[0] + running }, ""},
		{"a paused Deployment", editing("spec:", "spec:\n  paused: true"), ""},
		{"scaling to zero", editing("spec:", "spec:\n  replicas: 0"), ""},
		{"an ignored Deployment", func(r *scenario) { r.after[0] = annotated(r.after[0], "ignore: 'true'") }, ""},
		{"a Deployment in mid-rollout", func(r *scenario) { r.Live[0] = r.before[0] }, ""},
	})
}

func TestOnlyProvenIllHealthHolds(t *testing.T) {
	reported := func(typ string, age time.Duration) func(*scenario) {
		return func(r *scenario) {
			r.Live, r.old.Status.Conditions = r.Live[:1], append(r.old.Status.Conditions, guardtest.Condition(typ, "False", age))
		}
	}
	judgeVariants(t, heldRollout, []variant{
		{"at the end of the grace period", func(r *scenario) { r.Live[1] = r.before[1] + downFor(5*time.Minute) }, ""},
		{"missing, with no date", func(r *scenario) { r.Live = r.Live[:1] }, ""},
		{"missing, dated by Gardener", reported("ResourcesHealthy", time.Hour), held + ": for 60m (it is missing)"},
		{"missing, dated by healthgate", reported("WorkloadsHealthy", time.Hour), held},
		{"past maxHold", reported("ResourcesHealthy", 7*time.Hour), warned + ": longer than maxHold"},
		{"opted out on the live object", func(r *scenario) { r.Live[1] = annotated(r.Live[1], "skip-health-check: 'true'") }, ""},
		{"unreadable", func(r *scenario) { r.Unreadable["worker"] = context.DeadlineExceeded }, warned + `: could not check the health of Deployment "worker": time ran out`},
		{"the stored payload is unreadable", func(r *scenario) { r.Unreadable["old"] = errors.New("refused") }, warned + ": refused"},
		{"the stored payload is gone", func(r *scenario) { r.old.Spec.SecretRefs[0].Name = "gone" }, warned + `: Secret "gone" does not exist`},
		{"the Cluster is unreadable", func(r *scenario) { r.Unreadable["default"] = errors.New("refused") }, warned + ": Cluster could not be read"},
		{"an unknown target", func(r *scenario) { r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other") }, ""},
		{"an unknown target that is reported ill", func(r *scenario) {
			r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other")
			reported("ResourcesHealthy", time.Hour)(r)
		}, warned + ": cannot see the target cluster"},
	})
}

// inShoot puts the ManagedResource into the namespace of a Shoot.
func inShoot(content string) func(*scenario) {
	return func(r *scenario) {
		r.Live = append(r.Live, guardtest.Object("extensions.gardener.cloud/v1alpha1 Cluster", "default", "spec: {shoot: {"+content+"}}"))
	}
}

func TestWhatTheShootsOwnerCanLift(t *testing.T) {
	overridden := func(until time.Duration) func(*scenario) {
		return inShoot("metadata: {name: a, namespace: garden-team, annotations: {healthgate.dev/override-reason: why, healthgate.dev/override-until: '" + guardtest.Ago(-until) + "'}}")
	}
	judgeVariants(t, heldRollout, []variant{
		{"no override", inShoot("metadata: {name: a, namespace: garden-team}"), held + ": In the garden, run: kubectl healthgate override shoot/a -n garden-team --for 1h"},
		{"an override", overridden(time.Hour), warned + ": on the Shoot an override holds"},
		{"one that has ended", overridden(-time.Hour), held + ": The Shoot's override does not count: it ended 60m ago"},
		{"one for a week", overridden(7 * 24 * time.Hour), held + ": more than 24 hours"},
	})
	guardtest.Expect(t, throughVersions(t, overridden(time.Hour), "1", "bad"), "warn known-bad-release: on the Shoot")
	guardtest.Expect(t, throughVersions(t, overridden(-time.Hour), "1", "bad"), "deny known-bad-release: override shoot/a")

	const deleted = "metadata: {deletionTimestamp: '2026-03-01T11:00:00Z'}"
	typo := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.after = []string{"a: ["}
		return r
	}
	judgeVariants(t, typo, []variant{
		{"a tenant cannot let a defect into the seed", overridden(time.Hour), "deny payload-undecodable"},
		{"a deletion must finish", inShoot(deleted), "warn payload-undecodable: the Shoot is being deleted"},
		{"also past a rule that the policy enforces", func(r *scenario) {
			inShoot(deleted)(r)
			r.mr.Spec.SecretRefs[0].Name, r.Policy.Rules = "later", map[v1alpha1.RuleID]v1alpha1.Mode{v1alpha1.RuleSecretMissing: v1alpha1.ModeEnforce}
		}, "warn secret-missing: the Shoot is being deleted"},
		{"waking up excuses no defect", inShoot("status: {hibernated: true}"), "deny payload-undecodable"},
	})
	r := typo(t)
	if overridden(-time.Hour)(r); strings.Contains(r.judge().Denial(), "Shoot") {
		t.Errorf("the denial offers a way out that is none: %s", r.judge().Denial())
	}
}

func TestAShootInTransitionIsNotHeld(t *testing.T) {
	shoot := inShoot
	rotation := func(content string) func(*scenario) {
		return shoot("status: {credentials: {rotation: {" + content + "}}}")
	}
	judgeVariants(t, heldRollout, []variant{
		{"at rest", shoot("spec: {seedName: a}, status: {seedName: a, lastOperation: {type: Reconcile, state: Processing}}"), held},
		{"deleted", shoot("metadata: {deletionTimestamp: '2026-03-01T11:00:00Z'}"), warned + ": being deleted"},
		{"migrated", shoot("status: {lastOperation: {type: Migrate, state: Succeeded}}"), warned + ": being migrated"},
		{"about to be migrated", shoot("spec: {seedName: b}, status: {seedName: a}"), warned + ": being migrated"},
		{"restored", shoot("status: {lastOperation: {type: Restore, state: Error}}"), warned + ": being restored"},
		{"restored long ago", shoot("status: {lastOperation: {type: Restore, state: Succeeded}}"), held},
		{"woken", shoot("status: {hibernated: true}"), warned + ": waking up"},
		{"CA rotation", rotation("certificateAuthorities: {phase: PreparingWithoutWorkersRollout}"), warned + ": CA is being rotated"},
		{"key rotation", rotation("serviceAccountKey: {phase: Completing}"), warned + ": key is being rotated"},
		{"failing nodes", shoot("status: {conditions: [{type: EveryNodeReady, status: 'False'}]}"), warned + ": nodes are not all ready"},
		{"pardoned nodes", shoot("status: {conditions: [{type: EveryNodeReady, status: Progressing}]}"), warned},
		{"nodes that are scaling", shoot("status: {conditions: [{type: EveryNodeReady, status: Progressing, reason: NodesScalingUp}]}"), held},
		{"another fault", shoot("status: {conditions: [{type: EveryNodeReady, status: 'True'}, {type: ControlPlaneHealthy, status: 'False'}]}"), held},
		{"between the phases", rotation("certificateAuthorities: {phase: Prepared}"), held},
	})
}

func TestOverridesAndModes(t *testing.T) {
	override := func(until, reason string) func(*scenario) {
		return func(r *scenario) {
			r.mr.Annotations[v1alpha1.AnnotationOverrideUntil], r.mr.Annotations[v1alpha1.AnnotationOverrideReason] = until, reason
		}
	}
	modes := func(policy, rule, label v1alpha1.Mode) func(*scenario) {
		return func(r *scenario) {
			r.Policy.Mode = policy
			if rule != "" {
				r.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{v1alpha1.RuleUnhealthyRollout: rule}
			}
			r.Live = append(r.Live, guardtest.Object("v1 Namespace", "default, labels: {healthgate.dev/mode: '"+string(label)+"'}", ""))
		}
	}
	judgeVariants(t, heldRollout, []variant{
		{"an override", override(guardtest.Ago(-24*time.Hour), "a\nb"), warned + `: an override holds until 2026-03-02T12:00:00Z ("a\nb")`},
		{"too long", override(guardtest.Ago(-24*time.Hour-time.Second), "a"), held + ": more than 24 hours"},
		{"ended", override(guardtest.Ago(0), "a"), held + ": it ended"},
		{"no time", override("tomorrow", "a"), held + ": not an RFC 3339 time"},
		{"no reason", override(guardtest.Ago(-time.Hour), " "), held + ": override-reason is missing"},
		{"a softer rule", modes("enforce", "audit", ""), "audit unhealthy-rollout"},
		{"a stricter rule", modes("warn", "enforce", ""), held},
		{"a softer namespace", modes("enforce", "enforce", "warn"), warned},
		{"a stricter namespace", modes("audit", "", "enforce"), "audit unhealthy-rollout"},
		{"the kill switch", modes("off", "enforce", ""), ""},
	})
}

func TestSomeUpdatesAreNeverJudged(t *testing.T) {
	broken := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.after = []string{"a: ["}
		return r
	}
	judgeVariants(t, broken, []variant{
		{"any other", func(*scenario) {}, "deny payload-undecodable"},
		{"being deleted", func(r *scenario) { r.old.DeletionTimestamp = new(metav1.NewTime(guardtest.Now)) }, ""},
		{"ignored", func(r *scenario) { r.mr.Annotations["resources.gardener.cloud/ignore"] = "1" }, ""},
		{"keepObjects only", func(r *scenario) { r.old.Spec.SecretRefs, r.mr.Spec.KeepObjects = r.mr.Spec.SecretRefs, new(true) }, ""},
	})
	r := broken(t)
	env := r.withSecrets()
	env.Own.Namespace, env.Own.Name = "default", "addon"
	guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Judge(t.Context()), "")
}

func TestTheStampRemembersWhatWasRolledSinceTheLastHealthyState(t *testing.T) {
	const brought = `"brought":[{"to":"Deployment/default/api","image":"api:2"}],"left":[{"to":"Deployment/default/api","image":"api:1"}],` +
		`"earlier":[{"until":"2026-03-01T12:00:00Z","digests":["0b995db886"]}]`
	for _, v := range []variant{
		{"healthy", func(r *scenario) { r.Live[1] = r.before[1] + running }, `"before":"Healthy",` + brought + `,"rolled":["Deployment/default/api"]`},
		{"unhealthy", func(*scenario) {}, `"before":"Unhealthy",` + brought + `,"rolled":["Deployment/default/api","Deployment/default/web"]`},
		{
			"the last rollout is not applied yet", func(r *scenario) { r.Live[1], r.old.Generation = r.before[1]+running, 1 },
			`"before":"Progressing","generation":1,` + brought + `,"rolled":["Deployment/default/api","Deployment/default/web"]`,
		},
		{"the Secret comes later", func(r *scenario) { r.mr.Spec.SecretRefs[0].Name = "later" }, `"before":"Unknown","rolled":["*"]`},
		{"the same content", func(r *scenario) { r.after = r.before }, ""},
		{"a creation", func(r *scenario) { r.old = nil }, ""},
	} {
		r := heldRollout(t)
		stamped(`"Deployment/default/web"`)(r)
		v.edit(r)
		got, err := json.Marshal(Kind.Review(r.withSecrets(), r.old, r.mr).Stamp(t.Context()))
		want := "null"
		if v.want != "" {
			want = `{"at":"2026-03-01T12:00:00Z",` + v.want + `}`
		}
		if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", v.name, err, diff)
		}
	}
}
