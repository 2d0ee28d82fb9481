package live

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestCallersThatComeTogetherRenewAKubeconfigOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 10
		var (
			reads   atomic.Int32
			readErr error
		)
		shoots := NewShoots(interceptor.NewClient(fake.NewFakeClient(kubeconfigSecret("gardener-internal", "", "token: a")), interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
				reads.Add(1)
				time.Sleep(time.Millisecond)
				return errors.Join(readErr, c.Get(ctx, key, obj))
			},
		}), DefaultShootOptions)
		defer shoots.Disconnect("a")
		expect := func(when string, wantReads, wantFailures int32) {
			t.Helper()
			var (
				group    sync.WaitGroup
				failures atomic.Int32
			)
			for range callers {
				group.Go(func() {
					if _, _, err := shoots.Connect(t.Context(), "a"); err != nil {
						failures.Add(1)
					}
				})
			}
			group.Wait()
			if got := reads.Swap(0); got != wantReads || failures.Load() != wantFailures {
				t.Errorf("%s: there were %d reads and %d failures", when, got, failures.Load())
			}
		}
		expect("without a client", callers, 0)
		time.Sleep(kubeconfigAge)
		expect("when it is due", 1, 0)
		shoots.pooled("a").breaker.unauthorized()
		expect("when it is refused", callers, 0)

		readErr = errors.New("no answer")
		time.Sleep(kubeconfigAge)
		expect("when the read fails", 1, 1)
		expect("after that", callers, callers)
	})
}
