package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/contract"
)

// Prefix begins the file name of every plugin.
const Prefix = "arrowfit-learner-"

// ErrNotFound is matched by the error for a plugin that is not installed.
var ErrNotFound = errors.New("learner not found")

// Installed is a learner that Launch can start by name.
type Installed struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// InProcess marks a learner from Register, whose Path is empty.
	InProcess bool `json:"in_process,omitempty"`
}

// CheckName returns an error unless name is a bare learner name. A name from a
// model file must pass it before it goes to Find or Launch, which also take paths.
func CheckName(name string) error {
	if err := contract.CheckName(name); err != nil {
		return fmt.Errorf("learner %w", err)
	}
	return nil
}

// Find returns the absolute path of a plugin. A name with a path separator is
// itself the path. Any other is sought as arrowfit-learner-NAME in dirs, beside
// the running program, in ARROWFIT_PLUGIN_PATH and in PATH. Relative entries of
// those two variables are ignored, so that the working directory is never searched.
func Find(name string, dirs []string) (string, error) {
	if strings.ContainsAny(name, "/"+string(filepath.Separator)) {
		return executable(name)
	}
	if err := CheckName(name); err != nil {
		return "", err
	}
	folders := searchPath(dirs)
	var unusable error
	for _, folder := range folders {
		path, err := executable(filepath.Join(folder, Prefix+name))
		if err == nil {
			return path, nil
		}
		if _, statErr := os.Stat(filepath.Join(folder, Prefix+name)); statErr == nil && unusable == nil {
			unusable = err
		}
	}
	if unusable != nil {
		return "", unusable
	}
	installed := "No learner is installed"
	if list := List(dirs); len(list) > 0 {
		names := make([]string, len(list))
		for i, plugin := range list {
			names[i] = plugin.Name
		}
		installed = "The installed learners are " + strings.Join(names, ", ")
	}
	return "", fmt.Errorf("%w: there is no %s%s in %s. %s. To add one, put it beside this program or name its folder's absolute path in ARROWFIT_PLUGIN_PATH",
		ErrNotFound, Prefix, name, strings.Join(folders, ", "), installed)
}

// List returns the registered learners and the installed plugins, sorted by name, without running any.
func List(dirs []string) []Installed {
	list := listRegistered()
	for _, folder := range searchPath(dirs) {
		entries, _ := os.ReadDir(folder) // folders on a search path need not exist
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), Prefix) {
				continue
			}
			name := nameOf(entry.Name())
			if CheckName(name) != nil || slices.ContainsFunc(list, func(p Installed) bool { return p.Name == name }) {
				continue
			}
			if path, err := executable(filepath.Join(folder, Prefix+name)); err == nil {
				list = append(list, Installed{Name: name, Path: path})
			}
		}
	}
	slices.SortFunc(list, func(a, b Installed) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// nameOf returns the learner name that a plugin's path implies.
func nameOf(path string) string {
	name := strings.TrimPrefix(filepath.Base(path), Prefix)
	if runtime.GOOS == "windows" {
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

func executable(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	found, err := exec.LookPath(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%w: there is no file %s", ErrNotFound, path)
	} else if err != nil {
		return "", fmt.Errorf("learner %s is not an executable file: %w", path, errors.Unwrap(err))
	}
	return found, nil
}

func searchPath(dirs []string) []string {
	var folders []string
	add := func(folder string) {
		if folder = filepath.Clean(folder); filepath.IsAbs(folder) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	for _, dir := range dirs {
		if folder, err := filepath.Abs(dir); err == nil && dir != "" {
			add(folder)
		}
	}
	if program, err := os.Executable(); err == nil {
		if program, err = filepath.EvalSymlinks(program); err == nil {
			add(filepath.Dir(program))
		}
	}
	for _, variable := range []string{"ARROWFIT_PLUGIN_PATH", "PATH"} {
		for _, folder := range filepath.SplitList(os.Getenv(variable)) {
			add(folder)
		}
	}
	return folders
}
