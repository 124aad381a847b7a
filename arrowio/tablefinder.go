package arrowio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/arrowio/internal/delta"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// tableFormat is a layout in which a log, not the directory, says which files hold the rows.
type tableFormat struct {
	name         string
	logDirectory string
	logPattern   string // matches the name of some file in logDirectory
}

// tableFormats has Delta first, because a Delta table may also carry the logs of others.
var tableFormats = []tableFormat{
	{"a Delta table", delta.LogDirectory, "*"},
	{"an Iceberg table", "metadata/", "*.metadata.json*"},
	{"a Hudi table", ".hoodie/", "hoodie.properties"},
	{"the output of a Spark streaming query", "_spark_metadata/", "*"},
}

// lakeTable is a directory in one of tableFormats.
type lakeTable struct {
	root     string // absolute, with a trailing slash
	format   tableFormat
	logFiles []storage.Object
	// The rest is set once the input is known to read from the table.
	snapshot     *delta.Snapshot
	partitions   partitionColumns
	hasSelection bool
}

// tableLocation is a directory's position in the nearest table at or above it.
type tableLocation struct {
	table  *lakeTable // nil if there is none
	prefix string     // the directory relative to the table's root: empty, or with a trailing slash
}

// tableFinder finds the tables that a dataset's paths are in or contain.
type tableFinder struct {
	dataset   *Dataset
	locations map[string]tableLocation // the results of searchAncestors
	resolved  map[string]tableLocation // the results of locate
	opened    []*lakeTable
}

func newTableFinder(d *Dataset) *tableFinder {
	return &tableFinder{dataset: d, locations: map[string]tableLocation{}, resolved: map[string]tableLocation{}}
}

// findTables opens each table whose root or data files the listing selects. Another
// kind of file, such as a CSV that was saved below a table, does not count.
func (f *tableFinder) findTables(ctx context.Context, listing *storage.Listing) error {
	visit := func(directory string, mustBeRoot bool) error {
		location, err := f.locate(ctx, listing, directory)
		if err != nil || location.table == nil || mustBeRoot && location.prefix != "" {
			return err
		}
		return f.openTable(ctx, location.table)
	}
	for _, directory := range listing.Directories {
		if listing.Selection.Descend(directory).IsMatch() {
			if err := visit(listing.Base+directory, true); err != nil {
				return err
			}
		}
	}
	for _, object := range listing.Objects {
		directory, name := splitObjectPath(object)
		if strings.HasSuffix(name, ".parquet") || strings.HasPrefix(name, "part-") {
			if err := visit(directory, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func splitObjectPath(object storage.Object) (directory, name string) {
	return path.Split(filepath.ToSlash(object.Path))
}

func (f *tableFinder) openTable(ctx context.Context, table *lakeTable) (err error) {
	if table.snapshot != nil {
		return nil
	}
	if table.format.logDirectory != delta.LogDirectory {
		return fmt.Errorf("%s is %s, which arrowfit does not read: its files may hold deleted or uncommitted rows; "+
			"pipe its rows in, as docs/lakes.md shows", table.root, table.format.name)
	}
	for _, other := range f.opened {
		if strings.HasPrefix(table.root, other.root) {
			return fmt.Errorf("the Delta table %s is inside the Delta table %s: move it out, or name it alone", table.root, other.root)
		}
	}
	table.snapshot, err = delta.ReadSnapshot(ctx, table.logFiles, f.dataset.budget)
	if err != nil {
		return fmt.Errorf("%s: %w", table.root, err)
	}
	f.opened = append(f.opened, table)
	return table.prepareColumns(f.dataset)
}

// locate finds the table of a directory, which is empty or has a trailing slash. A
// symbolic link may lead out of a table or into one, so both forms of the path count.
func (f *tableFinder) locate(ctx context.Context, listing *storage.Listing, directory string) (tableLocation, error) {
	if location, ok := f.resolved[directory]; ok {
		return location, nil
	}
	if storage.IsRemote(directory) {
		return f.searchAncestors(ctx, listing, directory)
	}
	absolute, err := filepath.Abs(directory)
	if err != nil {
		return tableLocation{}, err
	}
	var location tableLocation
	for _, candidate := range []string{absolute, storage.ResolvePath(absolute)} {
		candidate = strings.TrimSuffix(filepath.ToSlash(candidate), "/") + "/"
		location, err = f.searchAncestors(ctx, listing, candidate)
		if err != nil || location.table != nil {
			break
		}
	}
	f.resolved[directory] = location
	return location, err
}

func (f *tableFinder) searchAncestors(ctx context.Context, listing *storage.Listing, directory string) (tableLocation, error) {
	if location, ok := f.locations[directory]; ok {
		return location, nil
	}
	table, err := detectTable(ctx, listing, directory)
	if err != nil {
		return tableLocation{}, err
	}
	location := tableLocation{table: table}
	parent, name := path.Split(strings.TrimSuffix(directory, "/"))
	if table == nil && parent != "" && parent != storage.S3Prefix {
		location, err = f.searchAncestors(ctx, listing, parent)
		location.prefix += name + "/"
	}
	f.locations[directory] = location
	return location, err
}

// detectTable returns the table whose root is directory, or nil.
func detectTable(ctx context.Context, listing *storage.Listing, directory string) (*lakeTable, error) {
	tables := make([]*lakeTable, len(tableFormats))
	workerCount := 1
	if storage.IsRemote(directory) {
		workerCount = len(tableFormats)
	}
	err := parallel.Each(ctx, workerCount, len(tableFormats), func(_, i int) (err error) {
		if listing.IsKnownAbsent == nil || !listing.IsKnownAbsent(directory+tableFormats[i].logDirectory) {
			tables[i], err = tableFormats[i].detect(ctx, directory)
		}
		return err
	})
	return cmp.Or(tables...), err
}

func (format tableFormat) detect(ctx context.Context, directory string) (*lakeTable, error) {
	logDirectory := directory + format.logDirectory
	logFiles, err := storage.ListDirectory(ctx, logDirectory)
	isTable := slices.ContainsFunc(logFiles, func(object storage.Object) bool {
		matched, _ := path.Match(format.logPattern, object.RelativePath)
		return matched
	})
	if format.logPattern == "*" && !storage.IsRemote(directory) {
		// The name alone marks a table: its log may be unreadable, or await the first commit.
		_, statErr := storage.Stat(ctx, logDirectory)
		isTable = errors.Is(statErr, storage.ErrIsDirectory)
	}
	switch {
	case isTable:
		return &lakeTable{root: directory, format: format, logFiles: logFiles}, err
	case storage.IsRemote(directory) && !errors.Is(err, fs.ErrPermission):
		// Only a denial is no error: a policy often forbids listing above the input's own prefix.
		return nil, err
	}
	return nil, nil
}
