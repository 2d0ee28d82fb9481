package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/cluster/files"
)

// readsStdinOnce takes the values of a command's flags for files.
func readsStdinOnce(flags ...[]string) error {
	inputs := slices.Concat(flags...)
	if first := slices.Index(inputs, files.Stdin); first >= 0 && slices.Contains(inputs[first+1:], files.Stdin) {
		return errors.New("standard input can be read only once")
	}
	return nil
}

// eachObject is files.Each, and notes the fields that look misspelt.
func (o *options) eachObject(paths []string, take func(files.Object) error) error {
	var doubts files.Doubts
	err := files.Each(paths, o.In, func(obj files.Object) error {
		doubts.Add(obj)
		return take(obj)
	})
	o.note(doubts.Notes()...)
	return err
}

// readObjects is files.Read, and notes the fields that look misspelt.
func (o *options) readObjects(paths ...string) ([]files.Object, error) {
	objects, err := files.Read(paths, o.In)
	var doubts files.Doubts
	doubts.Add(objects...)
	o.note(doubts.Notes()...)
	return objects, err
}

func (o *options) notef(format string, args ...any) {
	o.note(&files.Error{Problem: fmt.Sprintf(format, args...)})
}

func (o *options) note(notes ...*files.Error) {
	if o.heldNotes != nil {
		*o.heldNotes = append(*o.heldNotes, notes...)
		return
	}
	o.printNotes(notes)
}

func (o *options) printNotes(notes []*files.Error) {
	for _, note := range notes {
		fmt.Fprintln(o.ErrOut, "note:", note)
	}
}
