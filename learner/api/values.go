package api

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Values holds checked options by name. The getters return zero for an
// absent option.
type Values map[string]string

// Has reports whether the option was set or has a default.
func (v Values) Has(name string) bool {
	_, ok := v[name]
	return ok
}

// Int returns an integer option.
func (v Values) Int(name string) int {
	n, _ := strconv.Atoi(v[name])
	return n
}

// Float returns a number option.
func (v Values) Float(name string) float64 {
	f, _ := strconv.ParseFloat(v[name], 64)
	return f
}

// Bool returns a boolean option.
func (v Values) Bool(name string) bool { return v[name] == "true" }

// Resolve checks the options that a user gave, and fills in the defaults.
func (i Info) Resolve(given map[string]string) (Values, error) {
	values := Values{}
	// The form comes first, since it decides which of the others apply.
	for _, isForm := range []bool{true, false} {
		for _, o := range i.Options {
			if (o.Name == FormOption) != isForm || o.Form != "" && o.Form != values[FormOption] {
				continue
			}
			text, isSet := given[o.Name]
			if !isSet && o.Default == "" {
				continue
			}
			if !isSet {
				text = o.Default
			}
			value, err := o.parseValue(text)
			if err != nil {
				return nil, fmt.Errorf("learner %s: %w", i.Name, err)
			}
			values[o.Name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !values.Has(name) {
			return nil, i.newUnknownOptionError(name, values[FormOption])
		}
	}
	return values, nil
}

func (i Info) newUnknownOptionError(name, form string) error {
	var valid []string
	for _, o := range i.Options {
		if o.Form == "" || o.Form == form {
			valid = append(valid, o.Name)
		} else if o.Name == name {
			return fmt.Errorf("learner %s: option %s applies only with %s=%s", i.Name, name, FormOption, o.Form)
		}
	}
	if len(valid) == 0 {
		return fmt.Errorf("learner %s has no option %q: it takes none", i.Name, name)
	}
	return fmt.Errorf("learner %s has no option %q: its options are %s", i.Name, name, strings.Join(valid, ", "))
}

// CheckTask returns an error if the learner cannot do the task with these options.
func (i Info) CheckTask(task Task, options Values) error {
	if !slices.Contains(i.Tasks, task) {
		return fmt.Errorf("learner %s cannot %s: choose another learner", i.Name, task)
	}
	form := options[FormOption]
	if tasks, narrowed := i.FormTasks[form]; narrowed && !slices.Contains(tasks, task) {
		return fmt.Errorf("learner %s cannot %s with %s=%s: choose another form or learner", i.Name, task, FormOption, form)
	}
	return nil
}
