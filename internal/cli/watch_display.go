package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// redrawn shows a watch in place, on a terminal.
type redrawn struct{ screen }

func (r *redrawn) show(latest *frame, trouble string) error {
	at := latest.at.UTC().Format(time.TimeOnly) + " UTC"
	last := "As of " + at + ". Ctrl-C ends the watch."
	if trouble != "" {
		last = "OUT OF DATE since " + at + ", still trying: " + trouble
	}
	width, height, ok := terminalSize(r.out)
	if !ok {
		width, height = r.width, r.height
	}
	return r.draw(linesOf(latest.out.String()), slices.Concat([]string{""}, linesOf(latest.notes.String()), []string{last}), width, height)
}

// stream shows a watch to a pipe or a file, and writes only what is new. Notes go to standard error.
type stream struct {
	genericiooptions.IOStreams
	clock func() time.Time
	// write gets a frame whose output differs from that of the one before, which is nil at first.
	write func(out io.Writer, before, latest *frame) error

	shown   *frame
	trouble string
}

func (s *stream) show(latest *frame, trouble string) error {
	switch trouble {
	case s.trouble:
	case "":
		fmt.Fprintf(s.ErrOut, "note: %s: up to date again\n", timestamp(s.clock()))
	default:
		fmt.Fprintf(s.ErrOut, "warning: %s: %s; still trying\n", timestamp(s.clock()), trouble)
	}
	before := s.shown
	if s.shown, s.trouble = latest, trouble; before == latest {
		return nil
	}
	for _, note := range linesOf(latest.notes.String()) {
		if before == nil || !slices.Contains(linesOf(before.notes.String()), note) {
			fmt.Fprintln(s.ErrOut, note)
		}
	}
	if before != nil && before.out.String() == latest.out.String() {
		return nil
	}
	return s.write(s.Out, before, latest)
}

// writeDocument puts a frame's JSON on one line.
func writeDocument(out io.Writer, _, latest *frame) error {
	var line bytes.Buffer
	if err := json.Compact(&line, []byte(latest.out.String())); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, line.String())
	return err
}

// writeChanges writes the first frame whole, and of later ones the lines that have gone and come.
func writeChanges(out io.Writer, before, latest *frame) error {
	if before == nil {
		_, err := io.WriteString(out, latest.out.String())
		return err
	}
	var changes strings.Builder
	old, current := linesOf(before.out.String()), linesOf(latest.out.String())
	for _, line := range linesOnlyIn(old, current) {
		fmt.Fprintln(&changes, timestamp(latest.at), "-", line)
	}
	for _, line := range linesOnlyIn(current, old) {
		fmt.Fprintln(&changes, timestamp(latest.at), "+", line)
	}
	_, err := io.WriteString(out, changes.String())
	return err
}

// linesOnlyIn ignores spacing, which changes in a whole table with its widest cell, and the branches of a tree.
func linesOnlyIn(lines, others []string) (only []string) {
	words := func(line string) string {
		return strings.Join(strings.Fields(strings.TrimLeft(line, "├└│─ ")), " ")
	}
	unmatched := map[string]int{}
	for _, line := range others {
		unmatched[words(line)]++
	}
	for _, line := range lines {
		key := words(line)
		if unmatched[key]--; unmatched[key] < 0 && key != "" {
			only = append(only, line)
		}
	}
	return only
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
