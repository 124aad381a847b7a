package arrowio

import (
	"archive/zip"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/storage"
)

const zipMagic = "PK\x03\x04"

// openZipMember opens the only data file in a zip archive. Closing it closes file.
func openZipMember(name string, file storage.File) (io.ReadCloser, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("%s is a damaged zip archive: %w", name, err)
	}
	members := slices.DeleteFunc(archive.File, func(member *zip.File) bool {
		return member.FileInfo().IsDir() || strings.HasPrefix(path.Base(member.Name), ".") // macOS adds "._" files.
	})
	for _, member := range members {
		switch {
		case strings.HasPrefix(member.Name, "xl/"):
			return nil, fmt.Errorf("%s is an Excel workbook, which is not supported: save the sheet as CSV UTF-8", name)
		case member.Name == "content.xml":
			return nil, fmt.Errorf("%s is an OpenDocument file, which is not supported: save the sheet as CSV UTF-8", name)
		}
	}
	if len(members) != 1 {
		return nil, fmt.Errorf("%s is a zip archive of %d files, not of one: extract it, and name the files to read", name, len(members))
	}
	const encryptedFlag = 1
	if members[0].Flags&encryptedFlag != 0 {
		return nil, fmt.Errorf("%s is an encrypted zip archive: extract it first", name)
	}
	content, err := members[0].Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: extract it first", name, err)
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}
