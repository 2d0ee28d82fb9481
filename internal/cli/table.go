package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/text"
)

// table aligns columns. text/tabwriter would count colour codes as width.
type table struct {
	rows   [][]string
	widths []int
}

func newTable(header ...string) *table {
	t := &table{}
	if len(header) > 0 {
		t.add(header...)
	}
	return t
}

func (t *table) add(cells ...string) { t.addIndented("", cells...) }

func (t *table) addIndented(indent string, cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i], indent = indent+text.OneLine(cell), ""
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(row[i]))
	}
	t.rows = append(t.rows, row)
}

func (t *table) print(out io.Writer, paint func(string) string) {
	t.printWithin(out, paint, math.MaxInt)
}

// printWithin cuts each line at that width.
func (t *table) printWithin(out io.Writer, paint func(string) string, width int) {
	const gap = 3
	for _, row := range t.rows {
		var line strings.Builder
		for i, room := 0, width; i < len(row) && room > 0; i++ {
			cell := []rune(row[i])
			cell = cell[:min(len(cell), room)]
			taken := min(t.widths[i]+gap, room)
			line.WriteString(paint(string(cell)) + strings.Repeat(" ", taken-len(cell)))
			room -= taken
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}

var colours = map[health.State]int{health.Unhealthy: 31, health.Healthy: 32, health.Progressing: 33, health.Unknown: 35, health.Suspended: 36}

// painter returns a function that colours the names of states, on a terminal only.
func (o *options) painter() func(string) string {
	plain := !printers.IsTerminal(o.Out) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb"
	return func(text string) string {
		if colour, isState := colours[health.State(text)]; isState && !plain {
			return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, text)
		}
		return text
	}
}
