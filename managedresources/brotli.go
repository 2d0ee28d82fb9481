package managedresources

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	counting "github.com/dsnet/compress/brotli"

	"github.com/healthgate/healthgate/internal/load"
)

var errDamaged = errors.New("the Brotli stream is damaged or cut short")

// largestWindow is what a decoder holds while its window grows to Brotli's maximum of 16 MiB.
const largestWindow = 24 << 20

// windowFor is the most that a decoder holds once it has put out that many bytes of a sound stream.
func windowFor(size int64) int64 { return min(6*size, largestWindow) }

// unpackedSize measures a Brotli stream without keeping its text, and stops once it is past the limit. With errDamaged
// it returns the size up to the damage.
//
// It does not use the resource manager's decoder, which copies repeated text byte by byte. That one takes ten times as
// long over a compression bomb, so a few dozen at once would outlast the review's deadline and be admitted.
func unpackedSize(ctx context.Context, packed []byte, limit int64) (int64, error) {
	lease := load.LeaseOf(ctx)
	reader, _ := counting.NewReader(bytes.NewReader(packed), nil) // It returns no error.
	var size, window int64
	for step := int64(64 << 10); size <= limit; step = size {
		// The decoder works ahead of its reader, so the window is paid for before each step.
		growth := windowFor(size+step) - window
		if err := lease.Use(growth); err != nil {
			lease.Free(window)
			return 0, err
		}
		window += growth
		n, err := io.CopyN(io.Discard, reader, min(step, limit+1-size))
		if size += n; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			lease.Free(window)
			return sizeIfNotDamaged(ctx, packed, limit)
		}
	}
	lease.Free(window)
	return size, nil
}

// sizeIfNotDamaged leaves it to the resource manager's decoder to call a stream damaged.
func sizeIfNotDamaged(ctx context.Context, packed []byte, limit int64) (int64, error) {
	lease := load.LeaseOf(ctx)
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := lease.Use(largestWindow); err != nil {
		return 0, err
	}
	defer lease.Free(largestWindow)
	size, err := io.Copy(io.Discard, io.LimitReader(brotli.NewReader(bytes.NewReader(packed)), limit+1))
	if err != nil {
		return size, errDamaged
	}
	return size, nil
}

// decompress unpacks a stream whose size is known, as the resource manager does. The caller pays for the text.
func decompress(ctx context.Context, packed []byte, size int64) ([]byte, error) {
	lease := load.LeaseOf(ctx)
	if err := lease.Use(windowFor(size)); err != nil {
		return nil, err
	}
	defer lease.Free(windowFor(size))
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := text.ReadFrom(io.LimitReader(brotli.NewReader(bytes.NewReader(packed)), size+1)); err != nil || int64(text.Len()) != size {
		return nil, errDamaged
	}
	return text.Bytes(), nil
}
