// Package delta reads the current snapshot of a Delta Lake table from its
// transaction log, as https://github.com/delta-io/delta/blob/master/PROTOCOL.md
// specifies it.
package delta

import (
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"sort"
	"strings"
)

const maxReaderVersion = 3

// Snapshot is the state of a table at one version.
type Snapshot struct {
	Version int64
	Columns []Column
	// Files are the live data files, sorted by path.
	Files []File
}

// File is a Parquet file of a snapshot.
type File struct {
	// Path is slash-separated, and relative to the table's directory.
	Path             string `json:"path"`
	Size             int64  `json:"size"`
	ModificationTime int64  `json:"modificationTime"`
	// PartitionValues are serialized. The empty string stands for null.
	PartitionValues map[string]string `json:"partitionValues"`
	// DeletionVector is nil unless some rows are deleted.
	DeletionVector *deletionVector `json:"deletionVector"`
}

type deletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	Offset         int64  `json:"offset"`
}

// action is one line of a commit or one row of a checkpoint. Other kinds of action
// do not affect readers.
type action struct {
	Add      *File     `json:"add"`
	Remove   *File     `json:"remove"`
	Metadata *metadata `json:"metaData"`
	Protocol *protocol `json:"protocol"`
	Sidecar  *struct{} `json:"sidecar"`
}

type metadata struct {
	Format struct {
		Provider string `json:"provider"`
	} `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

type protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
}

// UnsupportedError names a feature that the table needs and this package lacks.
type UnsupportedError struct{ Feature string }

func (e *UnsupportedError) Error() string {
	return "the Delta table uses " + e.Feature + ", which arrowfit does not read; pipe its rows in, as docs/lakes.md shows"
}

// CheckReadable returns an UnsupportedError unless all of the file's rows are live.
func (f *File) CheckReadable() error {
	if f.DeletionVector != nil {
		return &UnsupportedError{"deletion vectors"}
	}
	return nil
}

// fileKey identifies a logical file. A commit that changes a deletion vector both
// adds and removes one path, in either order.
type fileKey struct {
	path           string
	deletionVector deletionVector
}

// state accumulates the actions of a log.
type state struct {
	files    map[fileKey]*File
	metadata *metadata
	protocol *protocol
}

func (s *state) applyAction(a action) error {
	if a.Sidecar != nil {
		return errV2Checkpoint
	}
	if a.Metadata != nil {
		s.metadata = a.Metadata
	}
	if a.Protocol != nil {
		s.protocol = a.Protocol
	}
	for _, file := range []*File{a.Remove, a.Add} {
		if file == nil {
			continue
		}
		path, err := url.PathUnescape(file.Path)
		if err != nil || path == "" {
			return fmt.Errorf("invalid file path %q", file.Path)
		}
		key := fileKey{path: path}
		if file.DeletionVector != nil {
			key.deletionVector = *file.DeletionVector
		}
		if file == a.Add {
			s.files[key] = file
		} else {
			delete(s.files, key)
		}
	}
	return nil
}

func (s *state) buildSnapshot(version int64) (*Snapshot, error) {
	if s.protocol == nil || s.metadata == nil {
		return nil, fmt.Errorf("invalid Delta log: version %d has no protocol or no metaData action", version)
	}
	if err := s.checkFeatures(); err != nil {
		return nil, err
	}
	columns, err := parseSchema(s.metadata.SchemaString, s.metadata.PartitionColumns)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Version: version, Columns: columns, Files: make([]File, 0, len(s.files))}
	for key, file := range s.files {
		if !fs.ValidPath(key.path) || strings.Contains(key.path, ":/") {
			return nil, &UnsupportedError{"absolute file paths, as a shallow clone does"}
		}
		file.Path = key.path
		snapshot.Files = append(snapshot.Files, *file)
	}
	slices.SortFunc(snapshot.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	for i := 1; i < len(snapshot.Files); i++ {
		if path := snapshot.Files[i].Path; path == snapshot.Files[i-1].Path {
			return nil, fmt.Errorf("invalid Delta log: version %d has the file %q twice", version, path)
		}
	}
	return snapshot, nil
}

func (s *state) checkFeatures() error {
	if version := s.protocol.MinReaderVersion; version > maxReaderVersion {
		return &UnsupportedError{fmt.Sprintf("reader version %d of the protocol", version)}
	}
	for _, feature := range s.protocol.ReaderFeatures {
		switch feature {
		case "timestampNtz", "vacuumProtocolCheck", "typeWidening", "typeWidening-preview":
		case "deletionVectors", "columnMapping", "v2Checkpoint",
			"variantType", "variantType-preview", "variantShredding", "variantShredding-preview":
			// Writers enable these by default. Each is refused where it is really used.
		default:
			return &UnsupportedError{fmt.Sprintf("the reader feature %q", feature)}
		}
	}
	if mode := s.metadata.Configuration["delta.columnMapping.mode"]; mode != "" && !strings.EqualFold(mode, "none") {
		return &UnsupportedError{"column mapping"}
	}
	if provider := s.metadata.Format.Provider; !strings.EqualFold(provider, "parquet") {
		return &UnsupportedError{fmt.Sprintf("the file format %q", provider)}
	}
	return nil
}

// FindFiles returns the files whose paths start with prefix.
func (s *Snapshot) FindFiles(prefix string) []File {
	start := sort.Search(len(s.Files), func(i int) bool { return s.Files[i].Path >= prefix })
	rest := s.Files[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Path, prefix) })]
}
