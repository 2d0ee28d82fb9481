package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// WithRaceDetector builds the server with the race detector, and returns the programs with that one. Any further
// flag of the compiler would keep it from sharing the build cache with "go test -race".
func (p Programs) WithRaceDetector(ctx context.Context, progress io.Writer) (Programs, error) {
	fmt.Fprintln(progress, "Building healthgate with the race detector")
	p = p.With(p.Path("race"), "webhook")
	return p, compile(ctx, progress, p.Root, "-race", "-o", p.Path("webhook"), "./cmd/webhook")
}

// racePrefix, with a dot and its process ID, names the file among the logs to which a server reports races.
const racePrefix = "race"

// raceOptions also drop the second for which the detector would delay each exit.
func (s *Sandbox) raceOptions() string {
	return `GORACE=atexit_sleep_ms=0 log_path="` + filepath.Join(s.logs, racePrefix) + `"`
}

// NewRaces returns what the race detector has reported since the last call, in servers that run or have ended.
func (s *Sandbox) NewRaces() (string, error) {
	files, err := os.ReadDir(s.logs)
	if err != nil {
		return "", err
	}
	var reports strings.Builder
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), racePrefix+".") {
			continue
		}
		content, err := os.ReadFile(filepath.Join(s.logs, file.Name()))
		if err != nil {
			return "", err
		}
		reports.Write(content[s.racesTaken[file.Name()]:])
		s.racesTaken[file.Name()] = len(content)
	}
	return reports.String(), nil
}
