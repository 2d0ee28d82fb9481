package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/healthgate/healthgate/internal/text"
)

// A watch asks again and again, since what it shows depends on the clock, and on pods in other clusters too. It rests
// restFactor times as long as a look took, within these bounds, so that a large list does not burden the API server.
const (
	shortestRest, longestRest = 2 * time.Second, 30 * time.Second
	restFactor                = 4
	// overdueAfter is how much longer than usual a look may take before the watch says so. The client itself is silent
	// while it retries, and until its timeout.
	overdueAfter = 5 * time.Second
)

// view reads the cluster, and prints the result with the options that it is given.
type view func(context.Context, *options) error

// frame is what one look at a view has printed.
type frame struct {
	// coloured is set if it goes to a terminal that takes colours. steady is set if it must have times in the place of
	// ages, and so differs from the last frame only if something has happened.
	coloured, steady bool

	out, notes strings.Builder
	at         time.Time
}

// display shows a watch.
type display interface {
	// show is called often, also without news. trouble says why the frame is out of date, if it is.
	show(latest *frame, trouble string) error
}

func addWatchFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("watch", "w", false, "Keep showing changes until Ctrl-C")
}

// present shows a view once, or with --watch until the context ends.
func (o *options) present(cmd *cobra.Command, v view) error {
	if watching, _ := cmd.Flags().GetBool("watch"); !watching {
		return v(cmd.Context(), o)
	}
	w := &watcher{options: o, view: v, clock: time.Now}
	if cmd.Flag("now").Value.String() != "" {
		w.clock = func() time.Time { return o.now }
	}
	switch _, _, isTerminal := terminalSize(o.Out); {
	case o.asJSON:
		w.display, w.steady = &stream{IOStreams: o.IOStreams, clock: w.clock, write: writeDocument}, true
	case isTerminal:
		w.display = &redrawn{screen{out: o.Out}}
	default:
		w.display, w.steady = &stream{IOStreams: o.IOStreams, clock: w.clock, write: writeChanges}, true
	}
	return w.run(cmd.Context())
}

type watcher struct {
	*options
	display
	view   view
	clock  func() time.Time
	steady bool
}

// run fails only if the first look does, which is how bad input shows, or if the output is closed.
func (w *watcher) run(ctx context.Context) error {
	latest, took, err := w.look(ctx)
	if err != nil {
		return unlessEnded(ctx, err)
	}
	type outcome struct {
		frame *frame
		took  time.Duration
		err   error
	}
	var (
		done    = make(chan outcome, 1)
		rested  = time.After(restAfter(took))
		overdue <-chan time.Time
		trouble string
	)
	// This is how soon the display follows a terminal that is resized.
	redraw := time.NewTicker(250 * time.Millisecond)
	defer redraw.Stop()
	for ctx.Err() == nil {
		if err := w.show(latest, trouble); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-redraw.C:
		case <-rested:
			overdue = time.After(overdueAfter + took)
			go func() {
				next, took, err := w.look(ctx)
				done <- outcome{next, took, err}
			}()
		case <-overdue:
			if trouble == "" {
				trouble = "there is no answer yet, so the connection may be lost"
			}
		case result := <-done:
			if overdue = nil; result.err != nil {
				trouble, rested = troubleOf(result.err), time.After(shortestRest)
			} else {
				// One look that an outage has held up must not delay the next.
				rested = time.After(restAfter(min(took, result.took)))
				latest, took, trouble = result.frame, result.took, ""
			}
		}
	}
	return nil
}

func (w *watcher) look(ctx context.Context) (_ *frame, took time.Duration, _ error) {
	f, own, start := &frame{coloured: w.takesColours(), steady: w.steady, at: w.clock()}, *w.options, time.Now()
	own.Out, own.ErrOut, own.now, own.frame = &f.out, &f.notes, f.at, f
	err := w.view(ctx, &own)
	if errors.Is(err, errNegative) {
		err = nil
	}
	// Checks that are cut off end as Unknown, not with an error.
	return f, time.Since(start), errors.Join(err, ctx.Err())
}

func restAfter(took time.Duration) time.Duration {
	return min(max(restFactor*took, shortestRest), longestRest)
}

// unlessEnded makes Ctrl-C a watch's normal end.
func unlessEnded(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

func troubleOf(err error) string {
	if failed, unanswered := errors.AsType[*url.Error](err); unanswered {
		return fmt.Sprintf("the connection is lost (%s)", text.OneLine(failed.Err.Error()))
	}
	return text.OneLine(err.Error())
}
