package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// maxReview has room for two objects of the largest size that an API server takes.
const maxReview = 7 << 20

// reviewer takes AdmissionReviews over HTTP. It stands in for controller-runtime's admission.Webhook, whose decoder
// cannot be replaced. A panic is left to net/http, which makes it a failed call, to which the failure policy applies.
type reviewer func(context.Context, admission.Request) admission.Response

func (answer reviewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := readReview(w, r)
	logger := log.Log.WithName("admission").WithValues("kind", request.Kind.Kind, "namespace", request.Namespace, "name", request.Name, "requestID", request.UID)
	var response admission.Response
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		response = admission.Errored(http.StatusRequestEntityTooLarge, err)
	} else if err != nil {
		response = admission.Errored(http.StatusBadRequest, fmt.Errorf("malformed AdmissionReview: %w", err))
	} else {
		response = answer(log.IntoContext(r.Context(), logger), request)
	}
	if err := response.Complete(request); err != nil {
		logger.Error(err, "Dropping a patch that cannot be encoded")
	}
	w.Header().Set("Content-Type", "application/json")
	err = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}, Response: &response.AdmissionResponse,
	})
	if err != nil {
		logger.Error(err, "Could not send the answer")
	}
}

func readReview(w http.ResponseWriter, r *http.Request) (admission.Request, error) {
	if contentType := r.Header.Get("Content-Type"); contentType != "application/json" {
		return admission.Request{}, fmt.Errorf("the content type is %q, not application/json", contentType)
	}
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), maxReview)) + bytes.MinRead)
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReview)); err != nil {
		return admission.Request{}, err
	}
	var review struct {
		Request admissionv1.AdmissionRequest `json:"request"`
	}
	err := unmarshal(body.Bytes(), &review)
	return admission.Request{AdmissionRequest: review.Request}, err
}
