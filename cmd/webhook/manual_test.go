package main

import (
	"flag"
	"os"
	"strings"
	"testing"
)

func TestTheManualHasEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	flags := flag.NewFlagSet("webhook", flag.ContinueOnError)
	if _, err := parseFlags(flags, nil); err != nil {
		t.Fatal(err)
	}
	flags.VisitAll(func(f *flag.Flag) {
		if !strings.Contains(string(manual), "`--"+f.Name+"`") {
			t.Errorf("--%s is missing", f.Name)
		}
	})
}
