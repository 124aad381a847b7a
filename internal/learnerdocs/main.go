// Command learnerdocs rewrites the option tables of docs/learners.md from the
// learners' own declarations.
package main

//go:generate go run .

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/bcmvn"
	"github.com/arrowfit/arrowfit/plugins/mvn"
	"github.com/arrowfit/arrowfit/plugins/perceptron"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

const (
	pagePath = "../../docs/learners.md"
	marker   = "<!-- The rest of this page is written by go generate ./internal/learnerdocs. -->\n"
)

var builtIn = []learner.Learner{snp.New(), mvn.New(), bcmvn.New(), perceptron.New()}

func main() {
	_, current, err := versions()
	if err == nil {
		err = os.WriteFile(pagePath, []byte(current), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// versions returns the page as it is stored, and as it should be.
func versions() (stored, current string, err error) {
	text, err := os.ReadFile(pagePath)
	if err != nil {
		return "", "", err
	}
	prose, _, found := strings.Cut(string(text), marker)
	if !found {
		return "", "", fmt.Errorf("%s lacks the line %q", pagePath, marker)
	}
	current = prose + marker
	for _, l := range builtIn {
		current += optionTable(l.Describe())
	}
	return string(text), current, nil
}

func optionTable(info learner.Info) string {
	table := fmt.Sprintf("\n### Options of %s\n\n| Option | Form | Default | Values | Meaning |\n|---|---|---|---|---|\n", info.Name)
	for _, o := range info.Options {
		def := "automatic"
		if o.Default != "" {
			def = "`" + o.Default + "`"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", o.Name, cmp.Or(o.Form, "any"), def, o.Allowed(), strings.ReplaceAll(o.Help, "|", `\|`))
	}
	return table
}
