package validation

import (
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// longestExpression keeps each run of the parser short, since nothing can interrupt one.
const longestExpression = 2 << 10

// expression checks only the grammar of a required CEL expression. Functions and costs depend on the server's version.
func (r *report) expression(path *field.Path, expression string) {
	if !r.require(path, strings.TrimSpace(expression) != "") || len(expression) > longestExpression {
		return
	}
	select {
	case <-r.done:
		return
	default:
	}
	if cel, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true)); err == nil {
		_, errs := cel.Parse(common.NewTextSource(expression))
		r.must(path, len(errs.GetErrors()) == 0, "does not parse as CEL")
	}
}
