package host

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/wire"
)

// passedOn names the variables that a plugin inherits: what interpreters need to
// find their libraries, and what tunes speed. Any other might hold a secret.
var passedOn = strings.Fields(`
	PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE LC_NUMERIC TZ TMPDIR
	LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERPROFILE APPDATA LOCALAPPDATA
	PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONDONTWRITEBYTECODE PYTHONHASHSEED
	VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV MAMBA_ROOT_PREFIX PYENV_ROOT PYENV_VERSION
	JAVA_HOME R_HOME R_LIBS R_LIBS_USER
	GOMAXPROCS GOGC GOMEMLIMIT GODEBUG GOTRACEBACK GORACE GOCOVERDIR
	OMP_NUM_THREADS OPENBLAS_NUM_THREADS OPENBLAS_CORETYPE MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS CUDA_VISIBLE_DEVICES
	ARROWFIT_KERNELS ARROWFIT_PROFILE`)

// command returns a plugin's command, with no stdin and only the environment
// that it is allowed. ARROWFIT_PLUGIN_ENV lists more names to pass on.
func command(path, token string, extra []string) *exec.Cmd {
	cmd := exec.Command(path)
	for _, name := range slices.Concat(passedOn, strings.Split(os.Getenv("ARROWFIT_PLUGIN_ENV"), ",")) {
		name = strings.TrimSpace(name)
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, extra...)
	cmd.Env = append(cmd.Env,
		wire.Handshake.MagicCookieKey+"="+wire.Handshake.MagicCookieValue,
		fmt.Sprint("PLUGIN_PROTOCOL_VERSIONS=", wire.Version),
		wire.EnvToken+"="+token)
	return cmd
}
