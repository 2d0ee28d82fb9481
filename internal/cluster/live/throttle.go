package live

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"

	"github.com/healthgate/healthgate/internal/text"
)

const errThrottled text.Reason = "healthgate has used up its requests to this shoot for now (--shoot-qps, --shoot-burst)"

// throttle names the limit in its error, which ends up in a warning for a user who has never heard of a rate limiter.
type throttle struct{ flowcontrol.RateLimiter }

func (t throttle) Wait(ctx context.Context) error {
	err := t.RateLimiter.Wait(ctx)
	if err != nil && ctx.Err() == nil {
		return errThrottled
	}
	return err
}
