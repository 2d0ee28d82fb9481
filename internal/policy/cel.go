package policy

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	preconditionEnv = environment("object", "cluster", "shoot")
	customHealthEnv = environment("object", "metadata", "spec", "status")
)

func environment(variables ...string) func() (*cel.Env, error) {
	return sync.OnceValues(func() (*cel.Env, error) {
		options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings()}
		for _, name := range variables {
			options = append(options, cel.Variable(name, cel.DynType))
		}
		return cel.NewEnv(options...)
	})
}

// predicate is a compiled expression. The zero value is always false.
type predicate struct {
	program cel.Program
}

// variables hold JSON values.
type variables = map[string]any

func (c *compiler) predicate(path *field.Path, env func() (*cel.Env, error), expression string) predicate {
	if expression == "" {
		return predicate{}
	}
	program, err := compile(env, expression)
	if err != nil {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		c.invalid(path, expression, strings.TrimPrefix(firstLine, "ERROR: <input>:"))
	}
	return predicate{program}
}

func compile(newEnv func() (*cel.Env, error), expression string) (cel.Program, error) {
	env, err := newEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	if typ := ast.OutputType(); !typ.IsExactType(cel.BoolType) && !typ.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("gives %s, and must give bool", typ)
	}
	// Optimizing compiles constant patterns, and so finds the bad ones now.
	return env.Program(ast, append(costOptions(env), cel.InterruptCheckFrequency(100), cel.EvalOptions(cel.OptOptimize))...)
}

func (p predicate) holds(ctx context.Context, vars variables) (bool, error) {
	if p.program == nil {
		return false, nil
	}
	value, _, err := p.program.ContextEval(ctx, vars)
	if err != nil {
		return false, err
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, fmt.Errorf("it gave %s instead of bool", value.Type().TypeName())
	}
	return holds, nil
}
