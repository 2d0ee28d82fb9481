package text

import (
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestACauseHoldsNothingThatAWebhookHasWritten(t *testing.T) {
	err := &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusConflict, Reason: "S3CR3T", Message: "S3CR3T"}}
	if got := Cause(err); got != "the API server answered 409 Conflict" {
		t.Error(got)
	}
}
