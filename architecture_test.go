package arrowfit_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/arrowfit/arrowfit"

// listDependencies returns the transitive imports of each package, without the module's prefix. The root is ".".
func listDependencies(t *testing.T) map[string][]string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	dependencies := map[string][]string{}
	for line := range strings.Lines(strings.NewReplacer(modulePath+"/", "", modulePath, ".").Replace(string(output))) {
		paths := strings.Fields(line)
		dependencies[paths[0]] = paths[1:]
	}
	return dependencies
}

func TestArchitecture_ImportsRunOneWay(t *testing.T) {
	layers := []string{
		"model", "internal/encoding", "pipeline", "internal/rowstore", "internal/engine",
		"internal/inference", "internal/evaluation", "internal/training", ".", "internal/cli",
	}
	dependencies := listDependencies(t)
	assertIndependent := func(importer string, prefixes ...string) {
		if len(dependencies[importer]) == 0 {
			t.Errorf("there is no package %s", importer)
		}
		for _, imported := range dependencies[importer] {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(imported+"/", prefix+"/") }) {
				t.Errorf("%s depends on %s", importer, imported)
			}
		}
	}
	for i, layer := range layers {
		assertIndependent(layer, append([]string{"plugins"}, layers[i+1:]...)...)
	}
	assertIndependent("model", "google.golang.org/grpc", "github.com/hashicorp/go-plugin", "github.com/aws",
		"host", "internal/wire", "internal/storage/s3", "arrowio")
	for _, name := range []string{"arrowio", "host", "learner"} {
		assertIndependent(name, layers...)
	}
	for name := range dependencies {
		if strings.HasPrefix(name, "cmd/arrowfit-learner-") {
			assertIndependent(name, append([]string{"host", "arrowio", "internal/storage"}, layers...)...)
		}
	}
}

func listSourceFiles(t *testing.T, directory string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(directory, "*.go"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no Go files in %s: %v", directory, err)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") })
}

func TestArchitecture_RootHasFewFiles(t *testing.T) {
	const maxFileCount = 10
	if paths := listSourceFiles(t, "."); len(paths) > maxFileCount {
		t.Errorf("the root has %d source files, expected at most %d: %v", len(paths), maxFileCount, paths)
	}
}

func TestArchitecture_PipelineExportsFewNames(t *testing.T) {
	const maxNameCount = 45
	var names []string
	for _, path := range listSourceFiles(t, "pipeline") {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				names = append(names, node.Name.Name)
			case *ast.FuncDecl:
				if node.Recv == nil || isExportedReceiver(node.Recv.List[0].Type) {
					names = append(names, node.Name.Name)
				}
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !token.IsExported(name) })
	if len(names) > maxNameCount {
		t.Errorf("pipeline exports %d functions, methods and types, expected at most %d: %v", len(names), maxNameCount, names)
	}
}

func isExportedReceiver(receiver ast.Expr) bool {
	for node := range ast.Preorder(receiver) {
		if identifier, ok := node.(*ast.Ident); ok {
			return identifier.IsExported()
		}
	}
	return false
}
