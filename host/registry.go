package host

import (
	"fmt"
	"sync"

	"github.com/arrowfit/arrowfit/learner"
)

// registry maps the names of in-process learners to their factories.
var registry sync.Map

// Register makes Launch run the learner called name in this process, in preference
// to any plugin file. It replaces an earlier registration of name. newLearner must
// return a new learner on each call, whose Info.Name is name.
//
// The results are those that the learner gives as a plugin, but it is not isolated:
// Config.Timeout, Plain and Env do not apply, and a call ends only when the learner
// returns. A panic in a call becomes an error that matches ErrDied, and one in a
// goroutine that the learner started ends the program. If the learner is an
// io.Closer, Plugin.Close closes it.
func Register(name string, newLearner func() learner.Learner) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if newLearner == nil {
		return fmt.Errorf("learner %s: newLearner is nil", name)
	}
	registry.Store(name, newLearner)
	return nil
}

// Unregister undoes Register. Learners that are already running are not affected.
func Unregister(name string) { registry.Delete(name) }

func findRegistered(name string) (newLearner func() learner.Learner, found bool) {
	value, _ := registry.Load(name)
	newLearner, found = value.(func() learner.Learner)
	return newLearner, found
}

func listRegistered() []Installed {
	var list []Installed
	for name := range registry.Range {
		list = append(list, Installed{Name: name.(string), InProcess: true})
	}
	return list
}
