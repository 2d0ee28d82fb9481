package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// maxReview has room for two objects of the most that an API server takes.
const maxReview = 7 << 20

// unmarshal reads what an API server has written. It is several times as fast as apimachinery's decoder, which is most
// of the cost of a review.
func unmarshal[T any](encoded []byte, into *T) error {
	return jsonv2.Unmarshal(encoded, into, decoding)
}

var decoding = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
	// Nothing reads the managed fields.
	jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *[]metav1.ManagedFieldsEntry) error { return decoder.SkipValue() }),
	// A time's own method starts a second decoder, and each condition has two.
	jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *metav1.Time) error {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == jsontext.KindNull {
			return err
		}
		return into.UnmarshalQueryParameter(token.String())
	}),
)))

// reviewer takes AdmissionReviews over HTTP.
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
