package cached

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/healthgate/healthgate/internal/guard"
)

// read is a place in the code that reads something that the caches drop.
type read struct {
	// file is relative to the module's root.
	file string
	line int
	// what is Type.Field, or the quoted key of an annotation or label.
	what      string
	droppedBy string
}

// droppedReads type-checks packages, which are relative to the module's root, and returns their reads of what the
// caches drop. It leaves out tests and their fixture packages.
func droppedReads(t *testing.T, patterns ...string) (reads []read) {
	t.Helper()
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	// Dependencies come from the build cache. Without the test's own -race they would all be compiled a second time.
	config := &packages.Config{Context: t.Context(), Dir: root, Mode: packages.LoadSyntax}
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		config.BuildFlags = []string{"-race"}
	}
	loaded, err := packages.Load(config, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load:", err)
	}
	dropped := droppedFields()
	for _, pkg := range loaded {
		if strings.HasSuffix(pkg.Name, "test") {
			continue
		}
		for _, file := range pkg.Syntax {
			scan(file, pkg.TypesInfo, dropped, func(pos token.Pos, what, droppedBy string) {
				at := pkg.Fset.Position(pos)
				reads = append(reads, read{filepath.ToSlash(at.Filename[len(root)+1:]), at.Line, what, droppedBy})
			})
		}
	}
	return reads
}

func scan(file *ast.File, info *types.Info, dropped map[field]string, report func(pos token.Pos, what, droppedBy string)) {
	written := map[ast.Expr]bool{}
	ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
		if assign, ok := node.(*ast.AssignStmt); ok && assign.Tok == token.ASSIGN {
			for _, target := range assign.Lhs {
				written[target] = true
			}
		}
		expr, ok := node.(ast.Expr)
		if !ok || written[expr] {
			return true
		}
		if value := info.Types[expr].Value; value != nil && value.Kind() == constant.String {
			key := constant.StringVal(value)
			if isKey(key, parents[len(parents)-1], info) && guard.CachedKeys(map[string]string{key: ""}) == nil {
				report(expr.Pos(), strconv.Quote(key), "guard.CachedKeys")
			}
			return false
		}
		if selector, ok := expr.(*ast.SelectorExpr); ok {
			if f := selected(selector, info); dropped[f] != "" {
				report(selector.Sel.Pos(), f.String(), dropped[f])
			}
		}
		return true
	})
}

var (
	prefixedKey = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+/[\w.-]+$`)
	apiVersion  = regexp.MustCompile(`/v\d+((alpha|beta)\d+)?$`)
)

// isKey reports whether a constant is used as the key of an annotation or label. One with a domain as its prefix counts
// wherever it is used, since it may be passed to a function that looks it up.
func isKey(text string, parent ast.Node, info *types.Info) bool {
	switch parent := parent.(type) {
	case *ast.IndexExpr:
		if info.TypeOf(parent.X).Underlying().String() == "map[string]string" {
			return true
		}
	case *ast.ValueSpec:
		if _, declaresConstant := info.Defs[parent.Names[0]].(*types.Const); declaresConstant {
			return false
		}
	}
	return prefixedKey.MatchString(text) && !apiVersion.MatchString(text)
}

// selected returns the field that an expression selects, directly or by a getter of the metadata.
func selected(selector *ast.SelectorExpr, info *types.Info) field {
	selection := info.Selections[selector]
	if selection == nil {
		return field{}
	}
	name, owner := selector.Sel.Name, selection.Recv()
	if outer, ok := selector.X.(*ast.SelectorExpr); ok && outer.Sel.Name == objectMeta.Name() && info.Selections[outer] != nil {
		selection, owner = info.Selections[outer], info.Selections[outer].Recv()
	}
	// Follow the embedded structs to the one that declares the field, but stop at the object that embeds the metadata.
	for _, i := range selection.Index()[:len(selection.Index())-1] {
		if embedded := deref(owner).Underlying().(*types.Struct).Field(i); embedded.Name() != objectMeta.Name() {
			owner = embedded.Type()
		}
	}
	if method, ok := info.Uses[selector.Sel].(*types.Func); ok {
		var isGetter bool
		if name, isGetter = strings.CutPrefix(name, "Get"); !isGetter || !strings.HasPrefix(method.Pkg().Path(), objectMeta.PkgPath()) {
			return field{}
		}
		// An unstructured object may be a cached one that Reader has converted.
		if types.IsInterface(deref(owner)) || method.Pkg().Name() == "unstructured" {
			return ofAnyKind(name)
		}
	}
	if named, ok := deref(owner).(*types.Named); ok && named.Obj().Pkg() != nil {
		return field{named.Obj().Pkg().Path(), named.Obj().Name(), name}
	}
	return field{}
}

func deref(typ types.Type) types.Type {
	if pointer, ok := types.Unalias(typ).(*types.Pointer); ok {
		typ = pointer.Elem()
	}
	return types.Unalias(typ)
}
