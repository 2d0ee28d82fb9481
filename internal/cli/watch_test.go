package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// watchOf runs a watch of the views, one for each look, on a clock that starts in the year 2000. Then it interrupts it.
func watchOf(t *testing.T, args string, views ...view) (output string, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var out strings.Builder
		cmd := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
		o := newOptions(cmd, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			return o.present(cmd, func(ctx context.Context, o *options) error {
				if len(views) == 0 {
					interrupt()
					fmt.Fprintln(o.Out, "what was cut off")
					return nil
				}
				next := views[0]
				views = views[1:]
				return next(ctx, o)
			})
		}
		addWatchFlag(cmd)
		cmd.SetArgs(strings.Fields("--watch " + args))
		err = cmd.ExecuteContext(ctx)
		output = out.String()
	})
	return output, err
}

func printing(lines string) view {
	return func(_ context.Context, o *options) error {
		fmt.Fprint(o.Out, lines)
		fmt.Fprintln(o.ErrOut, "note: always")
		return errNegative
	}
}

func TestAPipedWatchPrintsChangesAndOutlivesAnOutage(t *testing.T) {
	refused := func(context.Context, *options) error {
		return &url.Error{Op: "Get", URL: fmt.Sprint(time.Now()), Err: errors.New("refused")}
	}
	slow := func(ctx context.Context, o *options) error {
		time.Sleep(15 * time.Second)
		return printing("a ok\n")(ctx, o)
	}
	got, err := watchOf(t, "", printing("a ok\nb ok\n"), printing("a ok\nb ok\n"), printing("a   ok\nb   broken\n"), refused, refused, printing("a ok\n"), slow, printing("c ok\n"))
	const want = `note: always
a ok
b ok
2000-01-01T00:00:04Z - b ok
2000-01-01T00:00:04Z + b   broken
warning: 2000-01-01T00:00:06Z: the connection is lost (refused); still trying
note: 2000-01-01T00:00:10Z: up to date again
2000-01-01T00:00:10Z - b   broken
warning: 2000-01-01T00:00:17Z: there is no answer yet, so the connection may be lost; still trying
note: 2000-01-01T00:00:27Z: up to date again
2000-01-01T00:00:29Z - a ok
2000-01-01T00:00:29Z + c ok
`
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	if got, err := watchOf(t, "", refused); err == nil || got != "" {
		t.Errorf("a first look that fails gives %q and %v", got, err)
	}
}

func TestTheClockOfAWatchAdvancesUnlessItIsFixed(t *testing.T) {
	clock := func(_ context.Context, o *options) error { return printJSON(o, []time.Time{o.now.UTC()}) }
	for args, want := range map[string]string{
		"-o json":                            "[\"2000-01-01T00:00:00Z\"]\n[\"2000-01-01T00:00:02Z\"]\n",
		"-o json --now 2026-03-01T12:00:00Z": "[\"2026-03-01T12:00:00Z\"]\n",
	} {
		if got, err := watchOf(t, args, clock, clock); got != want || err != nil {
			t.Errorf("%s: %q, %v", args, got, err)
		}
	}
}

type lockedBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func TestStatusIsWatchedThroughALostConnection(t *testing.T) {
	t.Parallel()
	api := newSmallAPI(t, incident())
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, exitCode := &lockedBuffer{}, make(chan int, 1)
	args := append(api.flags(), "--kubeconfig", os.DevNull, "status", "mr", "-A", "--watch")
	go func() { exitCode <- Run(ctx, args, genericiooptions.IOStreams{Out: output, ErrOut: output}) }()
	await := func(words string) {
		t.Helper()
		if wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
			return strings.Contains(output.String(), words), nil
		}) != nil {
			t.Fatalf("%q is not in:\n%s", words, output)
		}
	}
	await("2026-03-01T11:30:00Z")
	api.setDown(true)
	await("the connection is lost")
	api.put("{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: new}}")
	api.setDown(false)
	await("ManagedResource/new")
	interrupt()
	if code := <-exitCode; code != exitFine {
		t.Errorf("it exited with %d", code)
	}
	expectWords(t, output.String(), "up to date again", "Z + a ManagedResource/new", "!Z - ")
}

func TestTheScreenFitsTheTerminal(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out}
	draw := func(width, height int, body ...string) string {
		out.Reset()
		if err := s.draw(body, []string{"end"}, width, height); err != nil {
			t.Fatal(err)
		}
		return strings.NewReplacer("\x1b[?7l", "", "\x1b[?7h", "", "\x1b", "^").Replace(out.String())
	}
	for i, step := range [][2]string{
		{draw(6, 9, "12345", "123456", "ab\x1b[31mcdefg\x1b[0m"), "12345\n1234…\nab^[31mcd…^[0m\nend\n"},
		{draw(6, 9, "a"), "\r^[4A^[Ja\nend\n"},
		{draw(6, 9, "a"), ""},
		{draw(30, 5, "a", "b", "c", "d", "e"), "^[H^[2Ja\nb\n... and 3 more lines\nend\n"},
		{draw(30, 1, "a", "b"), "^[H^[2Jend\n"},
	} {
		if step[0] != step[1] {
			t.Errorf("step %d: got %q, want %q", i, step[0], step[1])
		}
	}
	if s.out = closedWriter(); s.draw([]string{"a"}, nil, 9, 9) == nil {
		t.Error("a closed terminal goes unnoticed")
	}
}

func closedWriter() io.Writer {
	reader, writer := io.Pipe()
	reader.Close()
	return writer
}
