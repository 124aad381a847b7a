package cli

import (
	"strings"
	"unicode"

	"github.com/arrowfit/arrowfit/internal/option"
)

// irregularFlags holds the flags that are not their field's name in kebab case.
var irregularFlags = map[option.Field]string{
	option.AllowMissingEOS:    "--allow-missing-eos",
	option.NAValues:           "--na-values",
	option.Options:            "--set",
	option.Patience:           "--patience",
	option.ValidationData:     "--validation",
	option.ValidationFraction: "--validation",
}

// formatError returns the text of err, with flags in place of the Go API's field names.
func formatError(err error) string { return option.Render(err, getFlagName) }

func getFlagName(field option.Field) string {
	if flag, ok := irregularFlags[field]; ok {
		return flag
	}
	var flag strings.Builder
	flag.WriteByte('-')
	for _, letter := range field {
		if unicode.IsUpper(letter) {
			flag.WriteByte('-')
		}
		flag.WriteRune(unicode.ToLower(letter))
	}
	return flag.String()
}
