package mvn

import (
	"testing"

	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
)

func TestEveryFormConforms(t *testing.T) { onlinetest.Conform(t, New) }
