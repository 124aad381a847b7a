package storage

import (
	"strings"
	"testing"
)

func TestS3Path_WithoutBackendNamesTheImport(t *testing.T) {
	registered := s3Backend
	defer RegisterS3(registered)
	RegisterS3(nil)
	_, err := ReadFile(t.Context(), "s3://bucket/model")
	if err == nil || !strings.Contains(err.Error(), `import _ "github.com/arrowfit/arrowfit/arrowio"`) {
		t.Errorf("error = %v, expected one that names the import", err)
	}
}
