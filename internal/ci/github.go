package ci

import (
	"fmt"
	"io"
	"strings"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
)

var (
	githubLevels = map[gate.Action]string{gate.Deny: "error", gate.Warn: "warning", gate.Audit: "notice"}

	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes workflow commands, which GitHub Actions shows as annotations. It writes no other line, since the runner
// would search that for commands too.
func GitHub(w io.Writer, report Report) error {
	var out strings.Builder
	annotate := func(level, title string, at files.Position, message string) {
		fmt.Fprintf(&out, "::%s title=%s", level, githubProperty.Replace(title))
		if path := pathOf(at); path != "" {
			if out.WriteString(",file=" + githubProperty.Replace(path)); at.Line > 0 {
				fmt.Fprintf(&out, ",line=%d", at.Line)
			}
		}
		fmt.Fprintf(&out, "::%s\n", githubMessage.Replace(message))
	}
	// The job's log shows only an annotation's message, so these name their file there too.
	for _, err := range report.Errors {
		annotate("error", badInput, err.At, err.Error())
	}
	for _, result := range report.Results {
		for _, f := range result.Findings {
			annotate(githubLevels[f.Action], string(f.Rule), f.At, result.message(f))
		}
	}
	for _, note := range report.Notes {
		annotate("notice", "healthgate", note.At, note.Error())
	}
	_, err := io.WriteString(w, out.String())
	return err
}
