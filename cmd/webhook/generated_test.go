package main

import (
	"flag"
	"testing"

	"github.com/healthgate/healthgate/internal/generated"
)

func TestGeneratedTableOfFlags(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "")
	flags := flag.NewFlagSet("webhook", flag.ContinueOnError)
	if _, err := parseFlags(flags, nil); err != nil {
		t.Fatal(err)
	}
	rows := [][]string{{"Flag", "Default", "Meaning"}}
	flags.VisitAll(func(f *flag.Flag) {
		var value string
		if f.DefValue != "" {
			value = generated.Code(f.DefValue)
		}
		rows = append(rows, []string{generated.Code("--" + f.Name), value, f.Usage})
	})
	generated.Table(t, "../../docs/operations.md", rows)
}
