package api

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// OptionType is the type of an option's value.
type OptionType string

// The option types.
const (
	IntOption    OptionType = "int"
	FloatOption  OptionType = "float"
	BoolOption   OptionType = "bool"
	ChoiceOption OptionType = "choice"
	TextOption   OptionType = "text"
)

// FormOption names the option that chooses between a learner's algorithms, if
// it has several. Every result reports its value.
const FormOption = "form"

// Option declares one setting. Validation, help and docs all come from it.
type Option struct {
	Name string     `json:"name"`
	Type OptionType `json:"type"`
	// Default is empty if the learner chooses a value from the data.
	Default string   `json:"default"`
	Help    string   `json:"help"`
	Choices []string `json:"choices,omitempty"`
	Min     *Bound   `json:"min,omitempty"`
	Max     *Bound   `json:"max,omitempty"`
	// Form, if set, is the one value of FormOption that the option applies to.
	// Options of different forms may share a name.
	Form string `json:"form,omitempty"`
}

// Bound is one end of a number's range. An open bound is itself not allowed.
type Bound struct {
	Value float64 `json:"value"`
	Open  bool    `json:"open,omitempty"`
}

// Int declares an integer option.
func Int(name string, defaultValue int, help string) Option {
	return Option{Name: name, Type: IntOption, Default: strconv.Itoa(defaultValue), Help: help}
}

// Float declares a finite number option.
func Float(name string, defaultValue float64, help string) Option {
	return Option{Name: name, Type: FloatOption, Default: formatFloat(defaultValue), Help: help}
}

// Bool declares a boolean option.
func Bool(name string, defaultValue bool, help string) Option {
	return Option{Name: name, Type: BoolOption, Default: strconv.FormatBool(defaultValue), Help: help}
}

// Choice declares an option with a fixed set of values. The first is the default.
func Choice(name, help string, first string, others ...string) Option {
	return Option{Name: name, Type: ChoiceOption, Default: first, Help: help, Choices: append([]string{first}, others...)}
}

// Text declares a string option, which the learner checks in Start.
func Text(name, defaultValue, help string) Option {
	return Option{Name: name, Type: TextOption, Default: defaultValue, Help: help}
}

// Auto removes the default: unless the user sets the option, Values.Has is false.
func (o Option) Auto() Option {
	o.Default = ""
	return o
}

// AtLeast allows only values of v or more.
func (o Option) AtLeast(v float64) Option {
	o.Min = &Bound{Value: v}
	return o
}

// Above allows only values over v.
func (o Option) Above(v float64) Option {
	o.Min = &Bound{Value: v, Open: true}
	return o
}

// AtMost allows only values of v or less.
func (o Option) AtMost(v float64) Option {
	o.Max = &Bound{Value: v}
	return o
}

// Below allows only values under v.
func (o Option) Below(v float64) Option {
	o.Max = &Bound{Value: v, Open: true}
	return o
}

// Allowed describes the valid values, for messages.
func (o Option) Allowed() string {
	switch o.Type {
	case ChoiceOption:
		return strings.Join(o.Choices, " or ")
	case BoolOption:
		return "true or false"
	case IntOption:
		return "a whole number" + o.formatLimits()
	case FloatOption:
		return "a number" + o.formatLimits()
	}
	return "text"
}

func (o Option) formatLimits() string {
	var parts []string
	addBound := func(b *Bound, closed, open string) {
		if b != nil && b.Open {
			parts = append(parts, open+formatFloat(b.Value))
		} else if b != nil {
			parts = append(parts, closed+formatFloat(b.Value))
		}
	}
	addBound(o.Min, ", at least ", ", above ")
	addBound(o.Max, ", at most ", ", below ")
	return strings.Join(parts, "")
}

// parseValue validates text, and returns its canonical form.
func (o Option) parseValue(text string) (string, error) {
	text = strings.TrimSpace(text)
	switch o.Type {
	case IntOption:
		if v, err := strconv.Atoi(text); err == nil && o.inRange(float64(v)) {
			return strconv.Itoa(v), nil
		}
	case FloatOption:
		if v, err := strconv.ParseFloat(text, 64); err == nil && o.inRange(v) {
			return formatFloat(v), nil
		}
	case BoolOption:
		if v, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(v), nil
		}
	case ChoiceOption:
		if i := slices.IndexFunc(o.Choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
			return o.Choices[i], nil
		}
	case TextOption:
		return text, nil
	}
	return "", fmt.Errorf("option %s=%s: it must be %s", o.Name, text, o.Allowed())
}

func (o Option) inRange(v float64) bool {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return false
	}
	if o.Min != nil && (v < o.Min.Value || o.Min.Open && v == o.Min.Value) {
		return false
	}
	return o.Max == nil || v < o.Max.Value || !o.Max.Open && v == o.Max.Value
}

func formatFloat(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
