package report

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/report"
)

func init() { log.SetLogger(logr.Discard()) }

var errAway = errors.New("the API server is away")

// cluster has the chart's ConfigMap, and runs on synctest's clock.
type cluster struct {
	*testing.T
	api    client.WithWatch
	writes atomic.Int32
	// away fails each write before it is stored, and mute after.
	away, mute atomic.Bool
}

func inCluster(t *testing.T, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		test(&cluster{T: t, api: fake.NewClientBuilder().WithObjects(chartsConfigMap()).Build()})
	})
}

func chartsConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: report.ConfigMapName}}
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) update(ctx context.Context, api client.WithWatch, obj client.Object, _ ...client.UpdateOption) error {
	c.writes.Add(1)
	time.Sleep(time.Millisecond) // Replicas that have started together then conflict.
	if c.away.Load() {
		return errAway
	}
	if err := api.Update(ctx, obj); err != nil || !c.mute.Load() {
		return err
	}
	return errAway
}

type replica struct {
	inbox *report.Inbox
	stop  func()
}

func (c *cluster) start(spoolFile string) replica {
	inbox := report.NewInbox()
	w := NewWriter(c.Context(), interceptor.NewClient(c.api, interceptor.Funcs{Update: c.update}), "own", inbox, spoolFile)
	ctx, cancel := context.WithCancel(c.Context())
	ended := make(chan error, 1)
	go func() { ended <- w.Start(ctx) }()
	return replica{inbox, func() {
		cancel()
		c.must(<-ended)
		w.Close(c.Context())
	}}
}

func (r replica) deny(name string) {
	r.inbox.Add(report.Decision{Finding: gate.Finding{Rule: "a", Action: gate.Deny}, Kind: "Shoot", Namespace: "a", Name: name}, time.Now())
}

func (c *cluster) expect(want int) report.Record {
	c.Helper()
	stored := chartsConfigMap()
	c.must(c.api.Get(c.Context(), client.ObjectKeyFromObject(stored), stored))
	record, err := report.Decode(stored.Data[report.ConfigMapKey])
	c.must(err)
	got := 0
	for _, e := range record.Entries {
		got += e.CountSince(time.Time{})
	}
	if got != want {
		c.Fatalf("want %d decisions, got %d", want, got)
	}
	return record
}

func (c *cluster) expectWrites(when string, least, most int32) {
	c.Helper()
	if got := c.writes.Swap(0); got < least || got > most {
		c.Errorf("%s: want %d to %d writes, got %d", when, least, most, got)
	}
}

func TestTheRecordIsBegunOnceAndThenLeftAtRest(t *testing.T) {
	inCluster(t, func(c *cluster) {
		began := time.Now()
		for range 2 {
			r := c.start("")
			time.Sleep(time.Hour)
			r.stop()
		}
		c.expectWrites("in two runs without a decision", 1, 1)
		if record := c.expect(0); !record.Began.Equal(began) || record.Restarted {
			c.Errorf("got %+v", record)
		}
	})
}

func TestRetriesAndFloodsCauseFewWrites(t *testing.T) {
	inCluster(t, func(c *cluster) {
		r := c.start("")
		time.Sleep(time.Minute)
		c.expectWrites("at the start", 1, 1)
		const retries = 17 // They take eleven minutes.
		for n := range retries {
			r.deny("retried")
			time.Sleep(5 * time.Millisecond << n)
		}
		time.Sleep(5 * time.Minute)
		c.expect(retries)
		c.expectWrites("for gardenlet's retries", 1, 4)

		const flood = 6000
		for i := range flood {
			r.deny(fmt.Sprint(i % 100))
			time.Sleep(10 * time.Millisecond)
		}
		r.stop()
		c.expect(retries + flood)
		c.expectWrites("in a minute's flood", 1, writeBurst+4)
	})
}

func TestReplicasCountEachDecisionOnceWhateverFails(t *testing.T) {
	inCluster(t, func(c *cluster) {
		random, spools := rand.New(rand.NewPCG(1, 2)), []string{filepath.Join(c.TempDir(), "a"), filepath.Join(c.TempDir(), "b")}
		replicas := []replica{c.start(spools[0]), c.start(spools[1])}
		const steps = 200
		for step := range steps {
			c.away.Store(random.IntN(3) == 0)
			c.mute.Store(random.IntN(3) == 0)
			for i := range replicas {
				if replicas[i].deny(fmt.Sprint(step % 20)); random.IntN(10) == 0 {
					replicas[i].stop()
					replicas[i] = c.start(spools[i])
				}
			}
			time.Sleep(time.Duration(random.IntN(30)) * time.Second)
		}
		c.away.Store(false)
		c.mute.Store(false)
		for i, r := range replicas {
			r.stop()
			if _, err := os.Stat(spools[i]); !os.IsNotExist(err) {
				c.Errorf("the spool is still there: %v", err)
			}
		}
		c.expect(2 * steps)
	})
}

func TestReplicasThatWriteAtOnceBothCount(t *testing.T) {
	inCluster(t, func(c *cluster) {
		a, b := c.start(""), c.start("")
		a.deny("same")
		b.deny("same")
		time.Sleep(2 * lookEvery)
		if record := c.expect(2); len(record.Entries) != 1 {
			c.Errorf("got %+v", record)
		}
		c.expectWrites("with a conflict", 3, 5)
	})
}

func TestAGarbledRecordOrSpoolDoesNotStopTheCounting(t *testing.T) {
	inCluster(t, func(c *cluster) {
		file := filepath.Join(c.TempDir(), "spool")
		c.must(os.WriteFile(file, []byte("["), 0o600))
		r := c.start(file)
		time.Sleep(time.Hour)
		garbled := chartsConfigMap()
		garbled.Data = map[string]string{report.ConfigMapKey: "{"}
		c.must(c.api.Update(c.Context(), garbled))

		r.deny("a")
		time.Sleep(2 * lookEvery)
		if record := c.expect(1); !record.Restarted || time.Since(record.Began) > time.Minute {
			c.Errorf("got %+v", record)
		}
	})
}

func TestAMissingConfigMapShowsAndIsWaitedFor(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.must(c.api.Delete(c.Context(), chartsConfigMap()))
		r, uninstalled := c.start(""), c.start("")
		for range 3 {
			r.deny("a")
			time.Sleep(time.Hour)
		}
		uninstalled.deny("b")
		start := time.Now()
		if uninstalled.stop(); time.Since(start) > 0 || testutil.ToFloat64(metrics.ReportFailing) != 1 {
			c.Errorf("stopping took %s, or the failure does not show", time.Since(start))
		}

		c.must(c.api.Create(c.Context(), chartsConfigMap()))
		time.Sleep(time.Minute)
		if c.expect(3); testutil.ToFloat64(metrics.ReportFailing) != 0 {
			c.Error("the failure still shows")
		}
	})
}
