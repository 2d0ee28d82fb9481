package live

import (
	"bytes"
	"io"
	"sync"
)

// buffers are reused because client-go makes a copy of each answer anyway, and answers are most of a seed's garbage.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// wholeBody is an answer that has been read to its end. Its bytes are valid until it is closed.
type wholeBody struct {
	bytes.Reader
	buffer *bytes.Buffer
}

// readBody reads at most limit bytes, and closes the source.
func readBody(from io.ReadCloser, limit int64) (*wholeBody, error) {
	defer from.Close()
	body := &wholeBody{buffer: buffers.Get().(*bytes.Buffer)}
	if _, err := body.buffer.ReadFrom(io.LimitReader(from, limit)); err != nil {
		return nil, err
	}
	body.Reset(body.Bytes())
	return body, nil
}

func (b *wholeBody) Bytes() []byte { return b.buffer.Bytes() }

// Close implements io.Closer.
func (b *wholeBody) Close() error {
	const largestKept = 256 << 10
	if b.buffer != nil && b.buffer.Cap() <= largestKept {
		b.buffer.Reset()
		buffers.Put(b.buffer)
	}
	*b = wholeBody{}
	return nil
}
