package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// player runs steps until one fails, and skips the rest.
type player struct {
	*sandbox.Sandbox
	ctx context.Context //nolint:containedctx // It lives as long as the story, and spares every line of it an argument.
	err error
}

// answer is what a step expects of kubectl.
type answer struct {
	exitCode int
	says     string
}

var (
	admitted = answer{0, "managedresource.resources.gardener.cloud/addon"}
	healthy  = answer{0, "Healthy"}
)

func (a answer) matches(output string, exitCode int) bool {
	settled := a != healthy || !strings.Contains(output, "Progressing") && !strings.Contains(output, "Unknown")
	return exitCode == a.exitCode && strings.Contains(output, a.says) && settled
}

func (p *player) do(step func() error) {
	if p.err == nil {
		p.err = step()
	}
}

func (p *player) print(text string) {
	if p.err == nil {
		fmt.Println(text)
	}
}

func (p *player) act(title string) { p.print("\n\n" + title + "\n" + strings.Repeat("=", len(title))) }
func (p *player) tell(text string) { p.print("\n" + text) }

func (p *player) setPolicy(spec v1alpha1.PolicySpec) {
	p.do(func() error { return p.SetPolicy(p.ctx, spec) })
}

// rollOut applies a new payload Secret and the ManagedResource that points to it.
func (p *player) rollOut(want answer, documents ...string) {
	p.rollOutIn(namespace, want, documents...)
}

func (p *player) rollOutIn(namespace string, want answer, documents ...string) {
	secret := fixture.Secret(namespace, "addon", documents...)
	secretJSON, secretErr := json.Marshal(secret)
	mrJSON, mrErr := json.Marshal(fixture.ManagedResource(namespace, "addon", secret.Name))
	p.do(func() error { return errors.Join(secretErr, mrErr) })
	p.run(want, string(secretJSON)+string(mrJSON), "apply", "--server-side", "-f", "-")
}

// run shows one request and its answer.
func (p *player) run(want answer, stdin string, args ...string) { p.poll(0, want, stdin, args) }

// until repeats a request while controllers work, and shows the last answer.
func (p *player) until(want answer, args ...string) { p.poll(time.Minute, want, "", args) }

func (p *player) poll(patience time.Duration, want answer, stdin string, args []string) {
	p.do(func() error {
		fmt.Println("  $ kubectl", commandLine(args))
		for deadline := time.Now().Add(patience); ; time.Sleep(300 * time.Millisecond) {
			output, exitCode, err := p.Kubectl(p.ctx, stdin, args...)
			if err != nil {
				return err
			}
			asTold := want.matches(output, exitCode)
			if !asTold && time.Now().Before(deadline) {
				continue
			}
			for line := range strings.Lines(output) {
				fmt.Print("  ", line)
			}
			if !asTold {
				return fmt.Errorf("kubectl should have exited with %d and said %q, but exited with %d", want.exitCode, want.says, exitCode)
			}
			return nil
		}
	})
}

func commandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; strings.ContainsAny(arg, `{" `) {
			words[i] = "'" + arg + "'"
		}
	}
	return strings.Join(words, " ")
}
