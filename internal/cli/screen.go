package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// screen redraws some lines in place on a terminal.
type screen struct {
	out io.Writer
	// drawn is what the terminal shows, and width and height its size at that time.
	drawn         []string
	width, height int
}

// draw replaces what it drew last. All must fit, since the cursor cannot reach what has wrapped or scrolled: so each line
// is cut, and the body gives way to the footer.
func (s *screen) draw(body, footer []string, width, height int) error {
	lines := fit(body, footer, max(height-1, 1))
	for i, line := range lines {
		lines[i] = cut(line, max(width-1, 1))
	}
	var out strings.Builder
	switch resized := width != s.width || height != s.height; {
	case len(s.drawn) == 0:
	case resized:
		// The terminal may have rewrapped the old lines, so there is no telling where they start.
		out.WriteString("\x1b[H\x1b[2J")
	case slices.Equal(lines, s.drawn):
		return nil
	default:
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", len(s.drawn))
	}
	// Wrapping is off meanwhile, since some characters take two columns.
	out.WriteString("\x1b[?7l")
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	out.WriteString("\x1b[?7h")
	s.drawn, s.width, s.height = lines, width, height
	_, err := io.WriteString(s.out, out.String())
	return err
}

// fit returns at most that many lines, of which one counts those that are left out.
func fit(body, footer []string, room int) []string {
	if kept := max(room-len(footer)-1, 0); len(body)+len(footer) > room && len(body) > 0 {
		body = append(body[:kept:kept], fmt.Sprintf("... and %d more lines", len(body)-kept))
	}
	lines := slices.Concat(body, footer)
	return lines[max(len(lines)-room, 0):]
}

// cut shortens a line to that many characters. Colour codes take no room, and all stay, so that each colour ends.
func cut(line string, width int) string {
	var (
		out    strings.Builder
		inCode bool
		taken  int
		runes  = []rune(line)
	)
	for i, r := range runes {
		if inCode || r == '\x1b' {
			inCode = r != 'm'
			out.WriteRune(r)
			continue
		}
		if taken++; taken < width || taken == width && i == len(runes)-1 {
			out.WriteRune(r)
		} else if taken == width {
			out.WriteRune('…')
		}
	}
	return out.String()
}

func linesOf(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func terminalSize(out io.Writer) (width, height int, ok bool) {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil && width > 0
}
