package live

import (
	"io"
	"strings"
	"testing"
)

func TestABodyThatIsClosedTwiceSharesItsBufferWithNoOther(t *testing.T) {
	read := func(text string) *wholeBody {
		body, err := readBody(io.NopCloser(strings.NewReader(text)), 6)
		if err != nil {
			t.Fatal(err)
		}
		return body
	}
	closed := read("closed")
	closed.Close()
	closed.Close()
	first, second := read("first"), read("second, and too long")
	for body, want := range map[*wholeBody]string{closed: "", first: "first", second: "second"} {
		if got, err := io.ReadAll(body); string(got) != want || err != nil {
			t.Errorf("want %q, got %q and %v", want, got, err)
		}
	}
}
