package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
)

var metricLiteral = regexp.MustCompile("^[\"`](healthgate_\\w+)[\"`]$")

// metrics reads the names from the source, because a running server shows a metric only once it has a series. So a
// name must be written as one string literal.
func metrics(t tree) (names []string, _ error) {
	for _, pkg := range t.packages {
		for _, path := range pkg.GoFiles {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok {
					if match := metricLiteral.FindStringSubmatch(literal.Value); match != nil {
						names = append(names, match[1])
					}
				}
			}
		}
	}
	return names, nil
}
