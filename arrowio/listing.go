package arrowio

import (
	"context"
	"errors"
	"slices"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// list finds the dataset's parts, in the order of paths.
func (d *Dataset) list(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return errors.New("no input was given: name a file, a directory, a glob, an s3:// URL, or - for standard input")
	}
	// A shell expands a glob into many paths, so find every table before selecting from any.
	tables := newTableFinder(d)
	listings := make([]*storage.Listing, len(paths))
	for i, path := range paths {
		if path == "-" {
			if slices.Index(paths, "-") < i {
				return errors.New("standard input (-) is given twice, but can be read only once")
			}
			continue
		}
		listing, err := storage.Scan(ctx, path)
		if err != nil {
			return err
		}
		if err := tables.findTables(ctx, listing); err != nil {
			return err
		}
		listings[i] = listing
	}
	for i, listing := range listings {
		if listing == nil {
			d.parts = append(d.parts, &part{Path: stdinName, Size: -1, stdin: true})
			continue
		}
		parts, err := tables.selectParts(ctx, listing)
		if err != nil {
			return err
		}
		if len(parts) == 0 && len(listing.Objects) == 0 {
			return storage.NewNoFilesError(paths[i])
		}
		d.parts = append(d.parts, parts...)
	}
	if err := tables.checkSelection(); err != nil {
		return err
	}
	if slices.ContainsFunc(d.parts, func(p *part) bool { return !p.isPlaceholder() }) {
		d.parts = slices.DeleteFunc(d.parts, (*part).isPlaceholder)
	}
	d.ahead = d.budget.Threads
	if slices.ContainsFunc(d.parts, (*part).remote) {
		d.ahead = max(d.ahead, scan.Requests)
	}
	d.ahead = min(d.ahead, len(d.parts))
	return nil
}

// isPlaceholder recognises the empty file of a task that had no rows, and an S3
// directory marker. The writer of a binary format leaves 0 bytes only if it fails.
func (p *part) isPlaceholder() bool {
	format := formatNamed(p.Path)
	return p.Size == 0 && (format == formatUnknown || format == formatCSV)
}
