// Package text formats names, lists and errors for messages, so that what users wrote cannot change a message's
// meaning or break its line.
package text

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var (
	plainWord = regexp.MustCompile(`^[\w./\[\]-]+$`)
	shellWord = regexp.MustCompile(`^[\w./-]+$`)
)

// Word returns a kind, version or field, quoted if it could be taken for part of the sentence.
func Word(s string) string {
	if s = Shorten(s); plainWord.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

// Shorten cuts what is longer than any valid name.
func Shorten(s string) string {
	const longest = 253
	return Truncate(s, longest)
}

// Key names an object in the field Object of a finding. The namespace may be empty.
func Key(kind, namespace, name string) string {
	if namespace == "" {
		return Shorten(kind) + "/" + Shorten(name)
	}
	return Shorten(kind) + "/" + Shorten(namespace) + "/" + Shorten(name)
}

// Truncate keeps at most that many bytes, and adds "..." if it has cut any.
func Truncate(s string, limit int) string {
	if len(s) > limit {
		return strings.ToValidUTF8(s[:limit], "") + "..."
	}
	return s
}

// ShellQuote makes one argument of s, for a command that a person may copy.
func ShellQuote(s string) string {
	if shellWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// List joins names as "a, b and c", and only counts those past the fifth.
func List(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Plural picks the form for a count.
func Plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// OneLine fits an object's message into a warning or a table, where a control character would do harm.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Reason is an error that says all that a user needs. Cause leaves out what has been wrapped around it.
type Reason string

func (r Reason) Error() string { return string(r) }

// Cause says why a request failed. It leaves out the API server's message and reason, in which a webhook can quote the
// request.
func Cause(err error) string {
	if reason, ok := errors.AsType[Reason](err); ok {
		return string(reason)
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "time ran out"
	case ok:
		return strings.TrimSpace(fmt.Sprintf("the API server answered %d %s", status.ErrStatus.Code, http.StatusText(int(status.ErrStatus.Code))))
	default:
		return OneLine(err.Error())
	}
}
