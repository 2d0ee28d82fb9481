package live

import (
	"bytes"
	"errors"
	"net/http"
	goruntime "runtime"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

var podListType = runtime.TypeMeta{APIVersion: "v1", Kind: "PodList"}

func enveloped(t *testing.T, list []byte) []byte {
	t.Helper()
	envelope, err := (&runtime.Unknown{TypeMeta: podListType, Raw: list}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return append([]byte("k8s\x00"), envelope...)
}

func podsWithVolumes(t *testing.T, pods, volumes int) []byte {
	t.Helper()
	list := corev1.PodList{Items: make([]corev1.Pod, pods)}
	for i := range list.Items {
		list.Items[i] = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}, Spec: corev1.PodSpec{Volumes: make([]corev1.Volume, volumes)}}
	}
	encoded, err := list.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return enveloped(t, encoded)
}

// emptyPods takes two bytes for each.
func emptyPods(t *testing.T, count int) []byte {
	return enveloped(t, bytes.Repeat([]byte{0x12, 0}, count))
}

func TestTheEstimateCoversWhatAPageTakes(t *testing.T) {
	for name, page := range map[string][]byte{"empty pods": emptyPods(t, 5000), "empty volumes": podsWithVolumes(t, 10, 2000)} {
		var before, after goruntime.MemStats
		goruntime.GC()
		goruntime.ReadMemStats(&before)
		decoded, _, err := protobuf.NewSerializer(lookup.Scheme, lookup.Scheme).Decode(page, nil, nil)
		goruntime.GC()
		goruntime.ReadMemStats(&after)
		taken := int64(after.HeapAlloc) - int64(before.HeapAlloc)
		if estimate := decodedSize(runtime.ContentTypeProtobuf, page); err != nil || taken < 20*int64(len(page)) || estimate < taken {
			t.Errorf("%s: %d bytes take %d, and the estimate is %d: %v", name, len(page), taken, estimate, err)
		}
		goruntime.KeepAlive(decoded)
	}
}

func TestTheServerDecodesNoPageThatWouldSwell(t *testing.T) {
	for name, c := range map[string]struct {
		contentType string
		page        func(limit int) []byte
		pods        int
	}{
		"empty pods":         {runtime.ContentTypeProtobuf, func(int) []byte { return emptyPods(t, 1<<20) }, 0},
		"empty pods in JSON": {runtime.ContentTypeJSON, func(int) []byte { return []byte(`{"items": [` + string(bytes.Repeat([]byte("{},"), 1<<20)) + `{}]}`) }, 0},
		"many volumes":       {runtime.ContentTypeProtobuf, func(limit int) []byte { return podsWithVolumes(t, limit, 1000) }, 10},
		"ordinary pods":      {runtime.ContentTypeProtobuf, func(limit int) []byte { return podsWithVolumes(t, limit, 10) }, 250},
	} {
		source := inspecting(t, map[string]http.HandlerFunc{inspectedPods: func(w http.ResponseWriter, r *http.Request) {
			limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
			w.Header().Set("Content-Type", c.contentType)
			_, _ = w.Write(c.page(limit))
		}})
		cluster := inventory.Read(load.WithLease(t.Context(), load.Alone()), source)
		if err := cluster.Unread[inventory.Pods]; len(cluster.Pods) != c.pods || errors.Is(err, inventory.ErrPageTooLarge) != (c.pods == 0) {
			t.Errorf("%s: got %d pods: %v", name, len(cluster.Pods), err)
		}
	}
}
