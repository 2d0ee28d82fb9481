package managedresources

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
)

// FuzzBrotli holds the decoder that measures against the resource manager's.
func FuzzBrotli(f *testing.F) {
	for _, text := range []string{"", "a", configMap("a", "data: {the: time of the world}"), strings.Repeat("ab", 64<<10)} {
		for _, quality := range []int{0, 5, 11} {
			var packed bytes.Buffer
			writer := brotli.NewWriterLevel(&packed, quality)
			if _, err := io.WriteString(writer, text); err != nil || writer.Close() != nil {
				f.Fatal("compressing failed", err)
			}
			f.Add(packed.Bytes())
			f.Add(append(bytes.Clone(packed.Bytes()), 0))
		}
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		const limit = 1 << 20
		want, wantErr := io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(packed)), limit+1))
		size, err := unpackedSize(t.Context(), packed, limit)
		if size > limit {
			if wantErr == nil && len(want) <= limit {
				t.Fatalf("%d bytes count as past the limit", len(want))
			}
			return
		}
		var got []byte
		if err == nil {
			got, err = decompress(t.Context(), packed, size)
		}
		if errors.Is(err, errDamaged) != (wantErr != nil) || wantErr == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes and %v, want %d and %v", len(got), err, len(want), wantErr)
		}
	})
}
