package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"path/filepath"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// function is a kernel with the signature of its Go twin.
type function struct {
	kernel
	twin      string
	pkg       *types.Package
	signature *types.Signature
	frame     *gotypes.Signature
}

// readTwins takes signatures, struct layouts and constants from package kernel's
// source, so that none is stated twice.
func readTwins(kernels []kernel) (functions []function) {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.go"))) {
		if !strings.HasSuffix(path, "_test.go") {
			files = append(files, must(parser.ParseFile(positions, path, nil, 0)))
		}
	}
	// The declarations that matter need no imports, so errors elsewhere are harmless.
	config := types.Config{IgnoreFuncBodies: true, Error: func(error) {}}
	pkg, _ := config.Check("kernel", positions, files, nil)

	for _, k := range kernels {
		add := func(suffix string, t types.Type) {
			signature := t.(*types.Signature)
			functions = append(functions, function{kernel{k.name + suffix, k.write}, k.name + "Go", pkg, signature, gotypes.NewSignature(pkg, signature)})
		}
		twin := lookup(pkg, k.name+"Go").Type().(*types.Signature)
		if twin.TypeParams() == nil {
			add("", twin)
			continue
		}
		add("32", must(types.Instantiate(nil, twin, []types.Type{types.Typ[types.Float32]}, true)))
		add("64", must(types.Instantiate(nil, twin, []types.Type{types.Typ[types.Float64]}, true)))
	}
	return functions
}

func lookup(pkg *types.Package, name string) types.Object {
	object := pkg.Scope().Lookup(name)
	if object == nil {
		log.Fatalf("package kernel does not declare %s", name)
	}
	return object
}

// declared returns the value of a constant of package kernel.
func (f function) declared(name string) float64 {
	value, _ := constant.Float64Val(lookup(f.pkg, name).(*types.Const).Val())
	return value
}

func (f function) typeOf(parameter string) types.Type {
	for p := range f.signature.Params().Variables() {
		if p.Name() == parameter {
			return p.Type()
		}
	}
	panic(f.twin + " has no parameter " + parameter)
}

// layout returns the offset and type of a field of the struct that a parameter points to.
func (f function) layout(parameter, field string) (int, types.Type) {
	var fields []*types.Var
	for v := range f.typeOf(parameter).(*types.Pointer).Elem().Underlying().(*types.Struct).Fields() {
		fields = append(fields, v)
		if v.Name() == field {
			return int(gotypes.Sizes.Offsetsof(fields)[len(fields)-1]), v.Type()
		}
	}
	panic(parameter + " has no field " + field)
}

// dispatch returns the Go source that declares the assembly of the given sets
// and sends each call to the set in use.
func dispatch(constraint string, functions []function, sets ...string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "//go:build %s\n\npackage kernel\n", constraint)
	for _, f := range functions {
		signature := strings.TrimPrefix(types.TypeString(f.signature, types.RelativeTo(f.pkg)), "func")
		var names []string
		for p := range f.signature.Params().Variables() {
			names = append(names, p.Name())
		}
		call := func(name string) string {
			text := fmt.Sprintf("%s(%s)\n", name, strings.Join(names, ", "))
			if f.signature.Results().Len() > 0 {
				return "return " + text
			}
			return text
		}
		body := call(f.twin)
		if len(sets) > 0 {
			cases := ""
			for _, set := range sets {
				fmt.Fprintf(&out, "\n//go:noescape\nfunc %s%s\n", f.name+set, signature)
				cases += fmt.Sprintf("case set%s:\n%s", set, call(f.name+set))
			}
			body = fmt.Sprintf("switch active {\n%sdefault:\n%s}\n", cases, body)
		}
		fmt.Fprintf(&out, "\nfunc %sKernel%s {\n%s}\n", f.name, signature, body)
	}
	return string(must(format.Source([]byte(out.String()))))
}
