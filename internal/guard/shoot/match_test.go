package shoot

import (
	"testing"

	"github.com/google/cel-go/cel"
)

func TestOfAllScalingOnlyAMaximumOfZeroLeavesTheAPIServer(t *testing.T) {
	env, err := cel.NewEnv(cel.OptionalTypes(), cel.HomogeneousAggregateLiterals(), cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType))
	if err != nil {
		t.Fatal(err)
	}
	checked, issues := env.Compile(matchRollout)
	if issues.Err() != nil {
		t.Fatal(issues.Err())
	}
	program, err := env.Program(checked)
	if err != nil {
		t.Fatal(err)
	}
	type fields = map[string]any
	withMaximum := func(maximum int) fields {
		return fields{"metadata": fields{}, "spec": fields{"kubernetes": fields{}, "provider": fields{"workers": []any{fields{"name": "a", "maximum": maximum}}}}}
	}
	for maximum, want := range map[int]bool{0: true, 1: false, 2: false, 9: false} {
		got, _, err := program.Eval(fields{"oldObject": withMaximum(2), "object": withMaximum(maximum)})
		if err != nil || got.Value() != want {
			t.Errorf("from 2 to %d: got %v, and the error %v", maximum, got, err)
		}
	}
}
