package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

func checkInfo(info learner.Info) error {
	err := cmp.Or(
		CheckName(info.Name),
		checkText("the version", info.Version),
		checkText("the summary", info.Summary),
		within("the state version", info.StateVersion, 0, math.MaxInt32),
		within("the number of options", len(info.Options), 0, maxEntries),
		checkTasks(info.Tasks),
	)
	if err != nil {
		return err
	}
	forms := Forms(info)
	for form, tasks := range info.FormTasks {
		if err := cmp.Or(oneOf("form of some tasks", form, forms...), checkTasks(tasks)); err != nil {
			return err
		}
	}
	for i, o := range info.Options {
		if err := CheckName(o.Name); err != nil {
			return fmt.Errorf("an option: %w", err)
		}
		if err := checkOption(o, forms); err != nil {
			return fmt.Errorf("option %s: %w", o.Name, err)
		}
		if slices.ContainsFunc(info.Options[:i], func(e learner.Option) bool {
			return e.Name == o.Name && (e.Form == o.Form || e.Form == "" || o.Form == "")
		}) {
			return fmt.Errorf("option %s is declared twice", o.Name)
		}
	}
	return nil
}

// Forms returns the choices of the option "form", if the learner has one.
func Forms(info learner.Info) []string {
	for _, o := range info.Options {
		if o.Name == learner.FormOption {
			return o.Choices
		}
	}
	return nil
}

func checkTasks(tasks []learner.Task) error {
	for _, task := range tasks {
		if err := oneOf("task", task, learner.Classify, learner.Regress); err != nil {
			return err
		}
	}
	return within("the number of tasks", len(tasks), 1, 2)
}

func checkOption(o learner.Option, forms []string) error {
	err := cmp.Or(
		oneOf("type", o.Type, learner.IntOption, learner.FloatOption, learner.BoolOption, learner.ChoiceOption, learner.TextOption),
		oneOf("form", o.Form, append([]string{""}, forms...)...),
		checkText("the help", o.Help),
		checkText("the default", o.Default),
		within("the number of choices", len(o.Choices), 0, maxEntries),
	)
	for _, choice := range o.Choices {
		err = cmp.Or(err, checkLabel("a choice", choice))
	}
	switch {
	case err != nil:
		return err
	case o.Type == learner.ChoiceOption && len(o.Choices) == 0:
		return errors.New("it has no choices")
	case o.Min != nil && !finite(o.Min.Value) || o.Max != nil && !finite(o.Max.Value):
		return errors.New("a bound is not finite")
	}
	o.Form = ""
	if _, err := (learner.Info{Options: []learner.Option{o}}).Resolve(nil); err != nil {
		return fmt.Errorf("the default %s is not %s", o.Default, o.Allowed())
	}
	return nil
}
