package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// LogDirectory is the directory, in a table's own, that holds the log.
const LogDirectory = "_delta_log/"

var errV2Checkpoint = &UnsupportedError{"a V2 checkpoint"}

// getLogFilePattern matches a version and the rest of the name of a commit or a checkpoint.
var getLogFilePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{20})\.(json|checkpoint\.parquet|checkpoint\.\d{10}\.(\d{10})\.parquet|checkpoint\.[\w-]+\.(?:json|parquet))$`)
})

// checkpoint is the complete state at one version, in one or more files.
type checkpoint struct {
	version   int64
	partCount int
	isV2      bool
}

// logIndex is the files of a log directory, by their role.
type logIndex struct {
	latestVersion int64
	commits       map[int64]storage.Object
	checkpoints   map[checkpoint][]storage.Object
}

// ReadSnapshot returns the latest version of the table whose LogDirectory has these files.
func ReadSnapshot(ctx context.Context, logFiles []storage.Object, budget scan.Budget) (*Snapshot, error) {
	index := indexLog(logFiles)
	if index.latestVersion < 0 {
		return nil, errors.New("the Delta table has no commit yet")
	}
	// Replay can start at the first commit, or at any checkpoint that the commits follow without a gap.
	firstCommit := index.latestVersion + 1
	for index.commits[firstCommit-1].Path != "" {
		firstCommit--
	}
	err := fmt.Errorf("invalid Delta log: commit %d is missing, and no complete checkpoint replaces it", firstCommit-1)
	starts := slices.Collect(maps.Keys(index.checkpoints))
	slices.SortFunc(starts, func(a, b checkpoint) int {
		return cmp.Or(cmp.Compare(b.version, a.version), cmp.Compare(a.partCount, b.partCount))
	})
	for _, start := range append(starts, checkpoint{version: -1}) {
		switch {
		case start.version+1 < firstCommit:
		case start.isV2:
			err = errV2Checkpoint
		case len(index.checkpoints[start]) == start.partCount:
			var snapshot *Snapshot
			snapshot, err = index.replayFrom(ctx, start, budget)
			if !errors.Is(err, errV2Checkpoint) {
				return snapshot, err
			}
		}
	}
	return nil, err
}

func indexLog(logFiles []storage.Object) *logIndex {
	index := &logIndex{latestVersion: -1, commits: map[int64]storage.Object{}, checkpoints: map[checkpoint][]storage.Object{}}
	for _, object := range logFiles {
		match := getLogFilePattern().FindStringSubmatch(object.RelativePath)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 63) // one bit spare, for version+1
		if err != nil {
			continue
		}
		index.latestVersion = max(index.latestVersion, version)
		key := checkpoint{version: version, partCount: 1}
		kind := match[2]
		partCount := match[3]
		switch {
		case kind == "json":
			index.commits[version] = object
			continue
		case partCount != "":
			key.partCount, _ = strconv.Atoi(partCount)
		case kind != "checkpoint.parquet":
			key.isV2 = true
		}
		index.checkpoints[key] = append(index.checkpoints[key], object)
	}
	return index
}

// replayFrom applies a checkpoint, which has no files at version -1, and all later commits.
func (index *logIndex) replayFrom(ctx context.Context, start checkpoint, budget scan.Budget) (*Snapshot, error) {
	s := &state{files: map[fileKey]*File{}}
	for _, part := range index.checkpoints[start] {
		if err := readCheckpoint(ctx, part, budget, s.applyAction); err != nil {
			return nil, wrapWithName(part, err)
		}
	}
	type commit struct {
		object  storage.Object
		actions []action
	}
	commitCount := int(index.latestVersion - start.version)
	err := parallel.Map(ctx, scan.Requests, parallel.Count(commitCount), func(_, i int) (commit, error) {
		object := index.commits[start.version+1+int64(i)]
		actions, err := readCommit(ctx, object)
		return commit{object, actions}, wrapWithName(object, err)
	}, func(c commit) error {
		for _, a := range c.actions {
			if err := s.applyAction(a); err != nil {
				return wrapWithName(c.object, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.buildSnapshot(index.latestVersion)
}

func wrapWithName(logFile storage.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%s: %w", LogDirectory, logFile.RelativePath, err)
}

func readCommit(ctx context.Context, object storage.Object) ([]action, error) {
	file, err := storage.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	reader := storage.Reader(file)
	defer reader.Close()
	var actions []action
	for decoder := json.NewDecoder(reader); ; {
		var a action
		err := decoder.Decode(&a)
		switch {
		case err == nil:
			actions = append(actions, a)
		case !errors.Is(err, io.EOF):
			return nil, fmt.Errorf("cannot read action %d of the commit: %w", len(actions)+1, err)
		case len(actions) == 0:
			return nil, errors.New("the commit is empty")
		default:
			return actions, nil
		}
	}
}
