package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/healthgate/healthgate/api/v1alpha1"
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
	const gap = 3
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(paint(cell) + strings.Repeat(" ", t.widths[i]+gap-utf8.RuneCountInString(cell)))
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}

const red, green, yellow, magenta, cyan = 31, 32, 33, 35, 36

// colours holds those of states, outcomes and verdicts.
var colours = map[string]int{
	string(health.Unhealthy): red, string(health.Healthy): green, string(health.Progressing): yellow, string(health.Unknown): magenta, string(health.Suspended): cyan,
	string(v1alpha1.OutcomeBroken): red, string(v1alpha1.OutcomeProven): green, string(v1alpha1.OutcomePending): yellow,
	string(v1alpha1.ReleaseBad): red, string(v1alpha1.ReleaseFailing): red, string(v1alpha1.ReleaseSuspect): yellow,
}

func (o *options) takesColours() bool {
	if o.frame != nil {
		return o.frame.coloured
	}
	return printers.IsTerminal(o.Out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// paintAs gives a text the colour of a state, on a terminal only.
func (o *options) paintAs(state, text string) string {
	if colour, has := colours[state]; has && o.takesColours() {
		return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, text)
	}
	return text
}

// painter returns a function that colours the names of states.
func (o *options) painter() func(string) string {
	return func(text string) string { return o.paintAs(text, text) }
}
