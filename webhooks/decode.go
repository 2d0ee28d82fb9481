package webhooks

import (
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// decode returns the stored object, which is nil for a creation, and the submitted one. empty returns a pointer.
func decode[T any](r request, empty func() T) (old, updated T, err error) {
	if r.Operation == admissionv1.Update {
		old = empty()
		err = unmarshal(r.OldObject.Raw, old)
	}
	updated = empty()
	if err = errors.Join(err, unmarshal(r.Object.Raw, updated)); err != nil {
		err = fmt.Errorf("the %s could not be decoded: %w", r.Kind.Kind, err)
	}
	return old, updated, err
}

// unmarshal reads JSON that an API server has written, and leaves out the managed fields. With apimachinery's decoder,
// this would be the largest part of a review's CPU time.
func unmarshal[T any](encoded []byte, into T) error {
	return jsonv2.Unmarshal(encoded, into, decoding)
}

var decoding = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
	jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *[]metav1.ManagedFieldsEntry) error { return decoder.SkipValue() }),
	// Time's own method would start a second decoder, twice for each condition.
	jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *metav1.Time) error {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == jsontext.KindNull {
			return err
		}
		return into.UnmarshalQueryParameter(token.String())
	}),
)))
