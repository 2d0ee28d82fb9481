package ci

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
	Notes    string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Class    string      `xml:"classname,attr"`
	Name     string      `xml:"name,attr"`
	File     string      `xml:"file,attr,omitempty"`
	Line     int         `xml:"line,attr,omitempty"`
	Failure  *junitFault `xml:"failure"`
	Error    *junitFault `xml:"error"`
	Warnings string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// JUnit writes a test case for each object. It fails if the object is denied, and then has the first denial's position.
func JUnit(w io.Writer, report Report) error {
	suite := junitSuite{Name: "healthgate", Tests: len(report.Errors) + len(report.Results), Errors: len(report.Errors)}
	for i, err := range report.Errors {
		// Some systems show only one of several cases with the same name.
		c := junitCase{Class: badInput, Name: fmt.Sprintf("error %d", i+1), Error: &junitFault{badInput, err.Problem, err.Error()}}
		suite.Cases = append(suite.Cases, c.at(err.At))
	}
	for _, result := range report.Results {
		c := junitCaseOf(result)
		if suite.Cases = append(suite.Cases, c); c.Failure != nil {
			suite.Failures++
		}
	}
	for _, note := range report.Notes {
		suite.Notes += note.Error() + "\n"
	}
	encoded, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return err
}

func junitCaseOf(result Result) junitCase {
	c := junitCase{Class: result.Kind, Name: result.fullName()}.at(result.At)
	var denials, others []string
	for _, f := range result.Findings {
		line := (&files.Error{At: f.At, Problem: fmt.Sprintf("%s %s", f.Action, f.Finding)}).Error()
		if f.Action != gate.Deny {
			others = append(others, line)
			continue
		}
		if denials = append(denials, line); c.Failure == nil {
			c = c.at(f.At)
			c.Failure = &junitFault{Type: string(f.Rule), Message: f.Message}
		}
	}
	if c.Failure != nil {
		c.Failure.Details = strings.Join(append(denials, result.WayOut), "\n")
	}
	c.Warnings = strings.Join(others, "\n")
	return c
}

func (c junitCase) at(position files.Position) junitCase {
	if c.File, c.Line = pathOf(position), position.Line; c.File == "" {
		c.Line = 0
	}
	return c
}
