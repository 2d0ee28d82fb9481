package rollout

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/lru"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Signer tells the stamps that the webhook wrote from those that anybody else did. Without a key it signs none and
// believes none, and so does a nil Signer. It is safe for concurrent use.
type Signer struct {
	key atomic.Pointer[[]byte]
	// rejected remembers the stamps that Reject has seen.
	rejected *lru.Cache
}

// NewSigner returns one with the key, which may be nil.
func NewSigner(key []byte) *Signer {
	const mostRejected = 4096
	s := &Signer{rejected: lru.New(mostRejected)}
	s.SetKey(key)
	return s
}

// SetKey replaces the key. What was signed with another is no longer believed.
func (s *Signer) SetKey(key []byte) { s.key.Store(&key) }

// Key returns the key in use, or nil.
func (s *Signer) Key() []byte {
	if s == nil {
		return nil
	}
	return *s.key.Load()
}

// Signature binds the fields of a stamp that are evidence on releases to one stored object. It is empty without a key.
// The other fields are left out because they carry over from the object's last stamp, whoever wrote that.
func (s *Signer) Signature(obj metav1.Object, stamp v1alpha1.Rollout) string {
	key := s.Key()
	if len(key) == 0 {
		return ""
	}
	mac := hmac.New(sha256.New, key)
	utilruntime.Must(json.NewEncoder(mac).Encode(struct {
		Namespace, Name string
		UID             types.UID
		Stamp           v1alpha1.Rollout
	}{
		obj.GetNamespace(), obj.GetName(), obj.GetUID(),
		v1alpha1.Rollout{At: stamp.At, Before: stamp.Before, Generation: stamp.Generation, Brought: stamp.Brought, Omitted: stamp.Omitted},
	}))
	return encodeSum(mac)
}

// Sign binds any text to one stored object. It is empty without a key. No such signature passes for a stamp's, whose
// input starts with a brace.
func (s *Signer) Sign(obj metav1.Object, text []byte) string {
	key := s.Key()
	if len(key) == 0 {
		return ""
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(fmt.Appendf(nil, "%q %q %q ", obj.GetNamespace(), obj.GetName(), obj.GetUID()))
	mac.Write(text)
	return encodeSum(mac)
}

// encodeSum keeps half of the sum. That is enough, and every cached object holds it.
func encodeSum(mac hash.Hash) string {
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:sha256.Size/2])
}

// Verify reports whether the stamp's signature was made for this object with the key in use.
func (s *Signer) Verify(obj metav1.Object, stamp v1alpha1.Rollout) bool {
	return stamp.Signature != "" && hmac.Equal([]byte(stamp.Signature), []byte(s.Signature(obj, stamp)))
}

// Reject notes that the object's stamp is not believed, and reports whether that is news.
func (s *Signer) Reject(obj metav1.Object) (isNew bool) {
	if s == nil {
		return false
	}
	digest := Digest(string(obj.GetUID()), []byte(obj.GetAnnotations()[v1alpha1.AnnotationRollout]))
	_, known := s.rejected.Get(digest)
	s.rejected.Add(digest, nil)
	return !known
}
