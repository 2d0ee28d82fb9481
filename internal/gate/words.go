package gate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/healthgate/healthgate/managedresources"
)

var (
	plainWord = regexp.MustCompile(`^[\w./\[\]-]+$`)
	shellWord = regexp.MustCompile(`^[\w./-]+$`)
)

// word returns a kind, API version or field from a payload, quoted if it could be taken for part of the sentence.
func word(s string) string {
	if s = shorten(s); plainWord.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

// shorten cuts what is longer than any valid name.
func shorten(s string) string {
	const longest = 253
	if len(s) > longest {
		return strings.ToValidUTF8(s[:longest], "") + "..."
	}
	return s
}

func shellQuote(s string) string {
	if shellWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// list words names as "a, b and c", and counts those past the fifth.
func list(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// plural picks the form for a count.
func plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// age words how long ago something began.
func (g *Gate) age(since time.Time) string { return duration.HumanDuration(g.Now.Sub(since)) }

// lasting completes "has been False".
func (g *Gate) lasting(since time.Time) string {
	if g.clockless {
		return "since " + since.UTC().Format(time.RFC3339)
	}
	return "for " + g.age(since)
}

// thisUpdate is the subject of a finding's sentence.
func (g *Gate) thisUpdate(does, wouldDo string) string {
	if g.clockless {
		return "an update would " + wouldDo
	}
	return "this update " + does
}

// OneLine fits an object's message into a warning or a table, where a control character would do harm.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// name words an object of the payload, with its namespace if that is not the ManagedResource's.
func (u *payloadUpdate) name(ref managedresources.Ref) string {
	name := shorten(ref.Name)
	if ref.Namespace != "" && ref.Namespace != u.mr.Namespace {
		name = shorten(ref.Namespace) + "/" + name
	}
	return fmt.Sprintf("%s %q", word(ref.Kind), name)
}

func (u *payloadUpdate) names(refs []managedresources.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = u.name(ref)
	}
	return list(names)
}

// key names an object for programs, as Kind/namespace/name or Kind/name.
func key(ref managedresources.Ref) string {
	if ref.Namespace == "" {
		return shorten(ref.Kind) + "/" + shorten(ref.Name)
	}
	return shorten(ref.Kind) + "/" + shorten(ref.Namespace) + "/" + shorten(ref.Name)
}
