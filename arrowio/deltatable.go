package arrowio

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/arrowio/internal/delta"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// deltaFile is a live file of a table that a listing selects.
type deltaFile struct {
	*delta.File
	table        *lakeTable
	relativePath string // in the listing
}

// prepareColumns matches the snapshot's columns to those that the dataset needs.
func (t *lakeTable) prepareColumns(d *Dataset) error {
	names := make([]string, len(t.snapshot.Columns))
	for i, column := range t.snapshot.Columns {
		names[i] = column.Name
	}
	d.wanted.Respell(names)
	for i := range t.snapshot.Columns {
		column := &t.snapshot.Columns[i]
		column.Name = names[i]
		if column.Err != nil && d.options.needs(column.Name) {
			return fmt.Errorf("%s: %w", t.root, column.Err)
		}
	}
	return nil
}

// selectParts returns the listing's files that are in no table, and then the live files of its tables.
func (f *tableFinder) selectParts(ctx context.Context, listing *storage.Listing) ([]*part, error) {
	var parts []*part
	var files []deltaFile
	listed := map[string]storage.Object{}
	for _, object := range listing.Objects {
		directory, name := splitObjectPath(object)
		location, err := f.locateOpened(ctx, listing, directory)
		if err != nil {
			return nil, err
		}
		if location.table == nil {
			parts = append(parts, &part{Object: object})
			continue
		}
		listed[object.RelativePath] = object
		if listing.Selection == nil {
			candidates := location.table.snapshot.FindFiles(location.prefix + name)
			if len(candidates) > 0 && candidates[0].Path == location.prefix+name {
				files = append(files, deltaFile{File: &candidates[0], table: location.table})
			}
		}
	}
	matched, err := f.matchLiveFiles(ctx, listing)
	if err != nil {
		return nil, err
	}
	for _, file := range append(files, matched...) {
		p, err := file.newPart(ctx, listing.Base, listed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.table.root, err)
		}
		file.table.hasSelection = true
		parts = append(parts, p)
	}
	return parts, nil
}

// locateOpened is locate for only the tables that findTables opened.
func (f *tableFinder) locateOpened(ctx context.Context, listing *storage.Listing, directory string) (tableLocation, error) {
	if len(f.opened) == 0 {
		return tableLocation{}, nil
	}
	location, err := f.locate(ctx, listing, directory)
	if location.table == nil || location.table.snapshot == nil {
		return tableLocation{}, err
	}
	return location, err
}

// matchLiveFiles applies the listing's glob to the snapshots, not to the files on
// disk, so that a missing file is an error. In a directory, older files come first.
func (f *tableFinder) matchLiveFiles(ctx context.Context, listing *storage.Listing) ([]deltaFile, error) {
	var files []deltaFile
	tables := map[string]*lakeTable{} // by directory
	isMatched := map[*delta.File]bool{}
	for _, directory := range listing.Directories {
		location, err := f.locateOpened(ctx, listing, listing.Base+directory)
		if err != nil {
			return nil, err
		}
		parent, _ := path.Split(strings.TrimSuffix(directory, "/"))
		isCoveredByParent := tables[parent] == location.table
		tables[directory] = location.table
		if location.table == nil || isCoveredByParent {
			continue
		}
		selection := listing.Selection.Descend(directory)
		candidates := location.table.snapshot.FindFiles(location.prefix)
		for i := range candidates {
			file := &candidates[i]
			suffix := file.Path[len(location.prefix):]
			if !isMatched[file] && (selection.IsMatch() || selection.Descend(suffix).IsMatch()) {
				isMatched[file] = true
				files = append(files, deltaFile{file, location.table, directory + suffix})
			}
		}
	}
	slices.SortStableFunc(files, func(a, b deltaFile) int {
		return cmp.Or(
			strings.Compare(path.Dir(a.relativePath), path.Dir(b.relativePath)),
			cmp.Compare(a.ModificationTime, b.ModificationTime),
		)
	})
	return files, nil
}

func (f deltaFile) newPart(ctx context.Context, base string, listed map[string]storage.Object) (_ *part, err error) {
	if err := f.CheckReadable(); err != nil {
		return nil, err
	}
	snapshot := f.table.snapshot
	object, isListed := listed[f.relativePath]
	if !isListed { // it may have been committed after the listing
		object, err = storage.Stat(ctx, base+f.relativePath)
		if err != nil {
			return nil, fmt.Errorf("version %d of the Delta table needs a file that cannot be read: %w", snapshot.Version, err)
		}
	}
	if object.Size != f.Size {
		return nil, fmt.Errorf("%s has %d bytes, but the Delta log records %d", f.Path, object.Size, f.Size)
	}
	p := &part{Object: object}
	p.constants.tableColumns = snapshot.Columns
	for _, column := range snapshot.Columns {
		if !column.IsPartition || column.Err != nil {
			continue
		}
		text, exists := f.GetPartitionValue(column.Name)
		if !exists {
			return nil, fmt.Errorf("the Delta log gives %s no value for the partition column %q", f.Path, column.Name)
		}
		f.table.partitions.addValue(p, column.Name, text).dataType = column.Type
	}
	return p, nil
}

// checkSelection fails if the paths select no live file of some table.
func (f *tableFinder) checkSelection() error {
	for _, table := range f.opened {
		if len(table.snapshot.Files) == 0 {
			return fmt.Errorf("%s: version %d of the Delta table has no rows", table.root, table.snapshot.Version)
		}
		if !table.hasSelection {
			return fmt.Errorf("%s: version %d of the Delta table has none of the selected files, which were removed or never committed; "+
				"name the table's directory, or copy the files out of it", table.root, table.snapshot.Version)
		}
	}
	return nil
}
