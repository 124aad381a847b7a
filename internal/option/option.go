// Package option builds errors that name the fields of the Go API's options, so
// that the command line can print them with its flags instead.
package option

import (
	"errors"
	"fmt"
	"strings"
)

// Field is the name of a field of an options struct. Format it with %s.
type Field string

// The fields that errors name. The command line derives a flag from each name.
const (
	AllowMissingEOS    Field = "AllowMissingEOS"
	Balance            Field = "Balance"
	Categorical        Field = "Categorical"
	Checkpoint         Field = "Checkpoint"
	Complex            Field = "Complex"
	Encoding           Field = "Encoding"
	Epochs             Field = "Epochs"
	Explain            Field = "Explain"
	Features           Field = "Features"
	Folds              Field = "Folds"
	From               Field = "From"
	Hidden             Field = "Hidden"
	Ignore             Field = "Ignore"
	Interval           Field = "Interval"
	Keep               Field = "Keep"
	MaxDrift           Field = "MaxDrift"
	Memory             Field = "Memory"
	Metric             Field = "Metric"
	NAValues           Field = "NAValues"
	Options            Field = "Options"
	Output             Field = "Output"
	Pass               Field = "Pass"
	Passes             Field = "Passes"
	Patience           Field = "Validation.Patience"
	PluginTimeout      Field = "PluginTimeout"
	Positive           Field = "Positive"
	Preset             Field = "Preset"
	Probabilities      Field = "Probabilities"
	Reach              Field = "Reach"
	Round              Field = "Round"
	Rounds             Field = "Rounds"
	Runs               Field = "Runs"
	SplitByGroup       Field = "SplitByGroup"
	SplitByTime        Field = "SplitByTime"
	Target             Field = "Target"
	Task               Field = "Task"
	Text               Field = "Text"
	Threshold          Field = "Threshold"
	TotalRows          Field = "TotalRows"
	ValidationData     Field = "Validation.Data"
	ValidationFraction Field = "Validation.Fraction"
	Worker             Field = "Worker"
	Workers            Field = "Workers"
)

// Error is an invalid option, as opposed to invalid data.
type Error struct {
	// Field is the option at fault. It is empty if no single field is.
	Field Field
	Cause error
}

func (e Error) Error() string { return e.Cause.Error() }

// Unwrap returns the cause.
func (e Error) Unwrap() error { return e.Cause }

// Errorf returns an Error whose Field is the first Field among args.
func Errorf(format string, args ...any) error {
	result := Error{Cause: Hintf(format, args...)}
	for _, arg := range args {
		if field, ok := arg.(Field); ok {
			result.Field = field
			break
		}
	}
	return result
}

// Hintf is fmt.Errorf for an error in the data whose remedy names a Field.
func Hintf(format string, args ...any) error {
	return &message{formatted: fmt.Errorf(format, args...), format: format, args: args}
}

// message keeps the arguments of an error, so that Render can format it again.
type message struct {
	formatted error
	format    string
	args      []any
}

func (m *message) Error() string { return m.formatted.Error() }
func (m *message) Unwrap() error { return m.formatted }

// Render returns the text of err with each Field replaced by getName's result.
func Render(err error, getName func(Field) string) string {
	inner, ok := errors.AsType[*message](err)
	if !ok {
		return err.Error()
	}
	args := make([]any, len(inner.args))
	for i, arg := range inner.args {
		switch arg := arg.(type) {
		case Field:
			args[i] = getName(arg)
		case error:
			args[i] = errors.New(Render(arg, getName))
		default:
			args[i] = arg
		}
	}
	// Errors that wrap inner hold its text verbatim.
	return strings.Replace(err.Error(), inner.Error(), fmt.Errorf(inner.format, args...).Error(), 1)
}
