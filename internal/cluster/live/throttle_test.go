package live

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/healthgate/healthgate/internal/text"
)

func TestAShootTakesADryRunAndAWriteOfAChartAndThenNamesItsLimit(t *testing.T) {
	const objects, requestsPerObject, reviews = 90, 2, 2
	withShoot(t, answers(http.StatusOK), func(f *fakeShoot) {
		// No request can wait for its turn within this time.
		ctx, cancel := context.WithTimeout(f.Context(), time.Millisecond)
		defer cancel()
		for range objects * requestsPerObject * reviews {
			f.must(f.request(ctx))
		}
		var err error
		for i := 0; i < DefaultShootOptions.Burst && err == nil; i++ {
			err = f.request(ctx)
		}
		if err == nil || text.Cause(err) != string(errThrottled) {
			f.Errorf("got %v, want the limit as the cause", err)
		}
	})
}
