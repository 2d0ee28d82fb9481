package documents

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// scalar reads the value that starts here. parent is the column of its key or dash.
func (s *blockScanner) scalar(parent int) (ok bool) {
	switch first := s.text[0]; {
	case string(s.text) == "{}", string(s.text) == "[]":
		s.nextLine()
		ok = true
	case first == '|', first == '>':
		ok = s.blockScalar(parent)
	case first == '"', first == '\'':
		ok = s.quotedScalar(parent)
	default:
		ok = startsPlain(s.text) && s.plainScalar(parent)
	}
	s.skipToNode()
	return ok
}

func (s *blockScanner) blockScalar(parent int) bool {
	header, indent := s.text[1:], 0
	if len(header) > 0 && '1' <= header[0] && header[0] <= '9' {
		header, indent = header[1:], parent+int(header[0]-'0')
	}
	if len(header) > 0 && string(header) != "-" && string(header) != "+" {
		return false
	}
	if s.nextLine(); indent == 0 {
		// The first line with text sets the indentation, unless a blank one before it is longer.
		for s.atBlank() && s.indent == 0 {
			s.nextLine()
		}
		if indent = s.indent; indent <= parent || s.atBlank() || s.text[0] == '\t' {
			return false
		}
	}
	for s.indent >= indent || s.atBlank() {
		s.nextLine()
	}
	return true
}

// startsPlain leaves out infinity and NaN, which have no JSON form.
func startsPlain(text []byte) bool {
	if number := bytes.TrimLeft(text, "+-"); len(number) == 4 && (bytes.EqualFold(number, []byte(".inf")) || bytes.EqualFold(number, []byte(".nan"))) {
		return false
	}
	if text[0] == '-' {
		return len(text) > 1 && text[1] != ' '
	}
	return strings.IndexByte(" ?:,[]{}#&*!%@`", text[0]) < 0
}

func (s *blockScanner) plainScalar(parent int) bool {
	for {
		for i, c := range s.text {
			if c == '\t' || c == ':' && (i+1 == len(s.text) || s.text[i+1] == ' ') || c == '#' && i > 0 && s.text[i-1] == ' ' {
				return false
			}
		}
		if s.nextLine(); !s.atBlank() && (s.indent <= parent || s.atComment()) {
			return true
		}
	}
}

func (s *blockScanner) quotedScalar(parent int) bool {
	quote := s.text[0]
	for text := s.text[1:]; ; text = s.text {
		for i := 0; i < len(text); i++ {
			switch c := text[i]; {
			case quote == '\'' && c == quote && i+1 < len(text) && text[i+1] == quote:
				i++
			case c == quote:
				s.nextLine()
				return i+1 == len(text)
			case c == '\\' && quote == '"' && i+1 < len(text):
				if i++; !isEscape(text[i:]) {
					return false
				}
			}
		}
		if s.nextLine(); s.indent <= parent && !s.atBlank() {
			return false
		}
	}
}

// isEscape takes what follows a backslash.
func isEscape(text []byte) bool {
	var digits int
	switch text[0] {
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	default:
		return strings.IndexByte(`0abtnvfre "\N_LP`, text[0]) >= 0
	}
	if len(text) <= digits {
		return false
	}
	code, err := strconv.ParseUint(string(text[1:1+digits]), 16, 21)
	return err == nil && code <= utf8.MaxRune && utf8.ValidRune(rune(code))
}
