package policy

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

const (
	// costLimit ends an evaluation after some milliseconds. It is a tenth of what the API server grants a validation rule.
	costLimit = 100_000
	// bytesPerCost is CEL's own rate for text.
	bytesPerCost = 10
	textLimit    = costLimit * bytesPerCost
)

// callCosts tell from its arguments what a call will cost, in bytes of text. CEL itself counts a cost only after the
// call, when the memory has been taken, and counts 1 if the arguments' types were not known when it compiled.
var callCosts = map[string]func(args []ref.Val) int{
	operators.Add:               costOfAdd,
	overloads.Matches:           costOfMatches,
	overloads.TypeConvertBytes:  func(args []ref.Val) int { return len(textOf(args[0])) },
	overloads.TypeConvertString: func(args []ref.Val) int { return len(bytesOf(args[0])) },
	"format":                    func(args []ref.Val) int { return len(textOf(args[0])) + sizeAsText(args[1], 0, textLimit) },
	"indexOf":                   costOfSearch,
	"join":                      costOfJoin,
	"lastIndexOf":               costOfSearch,
	"replace":                   costOfReplace,
	"split":                     costOfSplit,
}

// costOptions make a program keep to costLimit, and refuse before it begins any call that alone would pass it.
func costOptions(env *cel.Env) []cel.ProgramOption {
	// CEL's own treatment of a constant pattern would replace the call, and with it the check.
	keepCall := func(overload string) *interpreter.RegexOptimization {
		return &interpreter.RegexOptimization{
			OverloadID: overload, RegexIndex: 1,
			Factory: func(call interpreter.InterpretableCall, pattern string) (interpreter.InterpretableCall, error) {
				_, err := regexp.Compile(pattern)
				return call, err
			},
		}
	}
	return []cel.ProgramOption{
		cel.CostLimit(costLimit), cel.CostTracking(costTracker{}),
		cel.OptimizeRegex(keepCall(overloads.Matches), keepCall(overloads.MatchesString)),
		cel.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
			if call, ok := step.(interpreter.InterpretableCall); ok && callCosts[call.Function()] != nil {
				return checkedCall(env, call)
			}
			return step, nil
		}),
	}
}

type costTracker struct{}

// CallCost implements interpreter.ActualCostEstimator.
func (costTracker) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	if cost := callCosts[function]; cost != nil {
		return new(uint64(max(cost(args)/bytesPerCost, 1)))
	}
	return nil
}

func checkedCall(env *cel.Env, call interpreter.InterpretableCall) (interpreter.InterpretableCall, error) {
	name := call.Function()
	bindings, err := env.Functions()[name].Bindings()
	i := slices.IndexFunc(bindings, func(binding *functions.Overload) bool { return binding.Operator == name })
	if err != nil || i < 0 {
		return nil, fmt.Errorf("the function %s has no implementation", name)
	}
	binding, shown := bindings[i], strings.Trim(name, "_")
	return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		switch {
		case callCosts[name](args) > textLimit:
			// This is how CEL ends an evaluation. An error value could be swallowed by "||".
			panic(interpreter.EvalCancelledError{
				Cause:   interpreter.CostLimitExceeded,
				Message: fmt.Sprintf("a call of %q would pass the cost limit, which is that of making %d MB of text", shown, textLimit/1_000_000),
			})
		case binding.OperandTrait != 0 && !args[0].Type().HasTrait(binding.OperandTrait):
			return types.NewErr("no such overload: %s", name)
		case len(args) == 1 && binding.Unary != nil:
			return binding.Unary(args[0])
		case len(args) == 2 && binding.Binary != nil:
			return binding.Binary(args[0], args[1])
		default:
			return binding.Function(args...)
		}
	}), nil
}

// textOf and bytesOf return nothing for a value of another type, which the call itself then refuses.
func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}

func bytesOf(value ref.Val) []byte {
	content, _ := value.(types.Bytes)
	return content
}

// times multiplies, and stops just past textLimit.
func times(a, b int) int { return int(min(int64(a)*int64(b), textLimit+1)) }

func costOfAdd(args []ref.Val) (cost int) {
	items := 0
	for _, arg := range args {
		cost += len(textOf(arg)) + len(bytesOf(arg))
		if list, ok := arg.(traits.Lister); ok {
			size, _ := list.Size().(types.Int)
			items += int(size)
		}
	}
	// Adding lists copies nothing, but whatever then walks the sum must be able to end.
	if items > textLimit {
		return items
	}
	return cost
}

func costOfSearch(args []ref.Val) int { return times(len(textOf(args[0])), len(textOf(args[1]))) }

// occurrences counts those of a call's first argument in its target, up to the limit that the call may have at that index.
func occurrences(args []ref.Val, limitAt int) int {
	count := strings.Count(textOf(args[0]), textOf(args[1]))
	if limitAt < len(args) {
		if limit, ok := args[limitAt].(types.Int); ok && limit >= 0 {
			return int(min(int64(count), int64(limit)))
		}
	}
	return count
}

func costOfReplace(args []ref.Val) int {
	return len(textOf(args[0])) + times(occurrences(args, 3), len(textOf(args[2])))
}

func costOfSplit(args []ref.Val) int {
	return len(textOf(args[0])) + times(occurrences(args, 2), bytesPerCost)
}

func costOfJoin(args []ref.Val) int {
	separator := 0
	if len(args) > 1 {
		separator = len(textOf(args[1]))
	}
	return sizeAsText(args[0], separator, textLimit)
}

// sizeAsText estimates the length of a value once it is written out. It stops counting past the room, since a list
// that holds itself twice, nested thirty times, is cheap to make.
func sizeAsText(value ref.Val, separator, room int) int {
	size := 1 + len(textOf(value)) + len(bytesOf(value))
	if _, isNumber := value.(types.Double); isNumber {
		return bytesPerCost
	}
	container, ok := value.(traits.Iterable)
	if !ok {
		return size
	}
	for items := container.Iterator(); size <= room && items.HasNext() == types.True; {
		item := items.Next()
		size += separator + sizeAsText(item, separator, room-size)
		if fields, isMap := value.(traits.Mapper); isMap {
			size += sizeAsText(fields.Get(item), separator, room-size)
		}
	}
	return size
}

// costOfMatches goes by the size of the compiled pattern, which repeats make far larger than its text. A match takes
// at most one step for each instruction and byte.
func costOfMatches(args []ref.Val) int {
	const longestPattern, stepsToCompile, stepsPerByte = 4 << 10, 400, 20
	pattern := textOf(args[1])
	if len(pattern) > longestPattern {
		return textLimit + 1
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return len(pattern)
	}
	return times(instructionsIn(parsed), (len(textOf(args[0]))+stepsToCompile)/stepsPerByte)
}

func instructionsIn(pattern *syntax.Regexp) int {
	size := 1
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		size += instructionsIn(part)
	}
	if pattern.Op == syntax.OpRepeat {
		return times(size, max(pattern.Min, pattern.Max, 1))
	}
	return size
}
