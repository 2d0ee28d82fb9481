package managedresource

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/rollout"
)

func (r *scenario) releases() []guard.Release {
	return read(r.Context(), r.withSecrets(), r.old, r.mr).Releases()
}

func (r *scenario) stamp() *v1alpha1.Rollout {
	return read(r.Context(), r.withSecrets(), r.old, r.mr).Stamp(r.Context())
}

func withArgs(manifest, args string) string { return manifest + "\n        args: [" + args + "]" }

// withShoot is a cluster that counts how often its Shoot is read.
type withShoot struct {
	guard.Cluster
	shoot *gardencorev1beta1.Shoot
	reads int
}

func (c *withShoot) ShootOf(context.Context, string) (*gardencorev1beta1.Shoot, error) {
	c.reads++
	return c.shoot, nil
}

func TestAChangeOfConfigurationFollowsTheImages(t *testing.T) {
	r := newScenario(t)
	r.before = []string{deployment("api", "1"), deployment("web", "1")}
	r.after = []string{withArgs(deployment("api", "1"), "--a"), deployment("web", "2")}
	got, stamp := r.releases(), r.stamp()
	if len(got) != 2 || got[0].Image != "web:2" || got[1].Text != "a change to containers[main].args of Deployment/api" || got[1].ID.Configuration == "" {
		t.Fatalf("got %+v", got)
	}
	if len(stamp.Brought) != 2 || stamp.Brought[1] != got[1].Release || len(stamp.Left) != 2 || stamp.Left[1].Configuration == "" || stamp.Left[1].Fields != "" {
		t.Errorf("got %+v", stamp)
	}
}

func TestACreationBringsItsImagesInFullAndGetsNoStamp(t *testing.T) {
	r, tag := newScenario(t), strings.Repeat("t", 128)+"@sha512:"+strings.Repeat("0", 128)
	r.old, r.after = nil, []string{withArgs(deployment("api", tag), "--a")}
	if got := r.releases(); len(got) != 1 || got[0].FullImage != "api:"+tag || got[0].Image == got[0].FullImage || r.stamp() != nil {
		t.Errorf("got %+v and the stamp %v", got, r.stamp())
	}
	env := r.withSecrets()
	env.Policy.Records, env.Policy.Releases.MaxUnproven = guardtest.BadRelease(r.releases()[0].ID), 1
	if verdict := Kind.Review(env, nil, r.mr).Admit(t.Context()); !verdict.Allowed() {
		t.Error(verdict.Denial())
	}
}

func TestClustersAgreeOnAChangeThatHasTheirOwnNames(t *testing.T) {
	ids := map[v1alpha1.ReleaseID]bool{}
	for _, c := range []struct{ project, name, domain, uid, pool string }{
		{"dev", "a", "a.dev.example", "11-aa", "cpu"}, {"prod", "prod", "shop.test", "22-bb", "gpu-large"},
	} {
		r, namespace := newScenario(t), "shoot--"+c.project+"--"+c.name
		r.old.Namespace, r.mr.Namespace = namespace, namespace
		daemonSet := func(image, args string) []string {
			return []string{guardtest.Object("apps/v1 DaemonSet", "dns-"+c.pool, fmt.Sprintf(
				"spec: {template: {spec: {nodeSelector: {worker.gardener.cloud/pool: %s}, containers: [{name: main, image: %s, args: [%s]}]}}}", c.pool, image, args))}
		}
		cluster := &withShoot{shoot: &gardencorev1beta1.Shoot{
			ObjectMeta: metav1.ObjectMeta{Namespace: "garden-" + c.project, Name: c.name, UID: types.UID(c.uid)},
			Spec:       gardencorev1beta1.ShootSpec{DNS: &gardencorev1beta1.DNS{Domain: &c.domain}},
		}}
		releasesOf := func(after []string) []guard.Release {
			r.before, r.after = daemonSet("one", ""), after
			env := r.withSecrets()
			cluster.Cluster, env.Cluster = env.Cluster, cluster
			return read(t.Context(), env, r.old, r.mr).Releases()
		}
		if got := releasesOf(daemonSet("two", "")); len(got) != 1 || cluster.reads > 0 {
			t.Errorf("a new image gives %+v, and reads the Shoot %d times", got, cluster.reads)
		}
		for _, release := range releasesOf(daemonSet("one", fmt.Sprintf("--id=%s-%s, --api=api.%s, --internal=api.%s.%s.internal, --pool=%s", namespace, c.uid, c.domain, c.name, c.project, c.pool))) {
			ids[release.ID] = true
		}
	}
	if len(ids) != 1 {
		t.Errorf("got %v", ids)
	}
}

func TestOnlyTheRevertOfAConfigurationIsARollback(t *testing.T) {
	for name, c := range map[string]struct {
		args              []string
		rollback, returns bool
	}{
		"a first rollout":               {[]string{"", "--a=1"}, false, false},
		"a revert":                      {[]string{"", "--a=1", ""}, true, true},
		"a revert past a failed fix":    {[]string{"--a=1", "--a=2", "--a=3", "--a=1"}, true, true},
		"a fix":                         {[]string{"--a=1", "--a=2", "--a=3"}, false, false},
		"a revert of two changes":       {[]string{"", "--a", "--a, --b", ""}, false, true},
		"a second try after a rollback": {[]string{"", "--a=1", "", "--a=1"}, false, true},
	} {
		r := newScenario(t)
		for i := 1; i < len(c.args); i++ {
			if i > 1 {
				guardtest.SetStamp(t, r.old, r.stamp())
			}
			r.before, r.after = []string{withArgs(deployment("api", "1"), c.args[i-1])}, []string{withArgs(deployment("api", "1"), c.args[i])}
		}
		release := r.releases()[0]
		if rollback := rollout.HistoryOf(r.old).IsRollback(release.Release); rollback != c.rollback || release.Returns != c.returns {
			t.Errorf("%s: rollback is %t and Returns is %t", name, rollback, release.Returns)
		}
	}
}

func TestNoValueOfAPayloadReachesAStampOrAMessage(t *testing.T) {
	const marker = "s3cr3t"
	random, held := rand.New(rand.NewPCG(13, 3)), 0
	payload := func() []string {
		manifests := deployment("api", "1") + `
        args: [--a=VALUE, VALUE, --VALUE]
        command: [sh, -c, "VALUE=VALUE"]
        env: [{name: A, value: VALUE}, {name: B, valueFrom: {secretKeyRef: {name: VALUE, key: VALUE}}}]
        envFrom: [{configMapRef: {name: config}}, {secretRef: {name: keys}}]
      nodeSelector: {zone: VALUE}
      tolerations: [{key: VALUE, value: VALUE}]
---
` + guardtest.Object("v1 ConfigMap", "config", `data: {a: VALUE, b: "VALUE: VALUE\nVALUE\n"}`) + "\n---\n" + guardtest.Object("v1 Secret", "keys", "stringData: {a: VALUE}")
		for strings.Contains(manifests, "VALUE") {
			manifests = strings.Replace(manifests, "VALUE", fmt.Sprint(marker, random.IntN(8)/7), 1)
		}
		return []string{manifests}
	}
	for round := range 100 {
		r := newScenario(t)
		r.before, r.after = payload(), payload()
		r.Live = []string{deployment("api", "1") + running}
		shown, err := json.Marshal(r.stamp())
		if err != nil {
			t.Fatal(err)
		}
		for _, release := range r.releases() {
			shown, held = fmt.Append(shown, release), held+1
			env := r.withSecrets()
			env.Policy.Records = guardtest.BadRelease(release.ID)
			denial := Kind.Review(env, r.old, r.mr).Judge(t.Context()).Denial()
			if shown = append(shown, denial...); !strings.Contains(denial, release.Text) {
				t.Fatalf("round %d: %q is not in the denial %q", round, release.Text, denial)
			}
		}
		if strings.Contains(string(shown), marker) {
			t.Fatalf("round %d: %s", round, shown)
		}
	}
	if held < 50 {
		t.Errorf("only %d rounds had a release", held)
	}
}
