package csv

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/parallel"
)

// Scan decides one schema from the whole of all the parts, whose columns are
// matched by name. If Only is given and all its columns have a firm Kind, Scan
// reads just the headers, and faults in the rows come from Read.
func Scan(ctx context.Context, sources []Source, options Options) (*Table, error) {
	if len(sources) == 0 {
		return nil, errors.New("no CSV file to read")
	}
	t := newTable(sources, options)
	t.cache.availableSize.Store(options.Memory)
	if err := t.scan(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *Table) scan(ctx context.Context) error {
	if t.only != nil && !slices.ContainsFunc(t.options.Only, func(name string) bool { return !t.kind(name).firm() }) {
		return t.scanHeaders(ctx)
	}
	all, err := t.survey(ctx, true)
	if err != nil {
		return err
	}
	if err := t.joinHeaders(); err != nil {
		return err
	}
	return t.decide(all)
}

func (t *Table) scanHeaders(ctx context.Context) error {
	err := parallel.Each(ctx, t.options.Threads, len(t.parts), func(_, i int) error {
		readHeader := func() error {
			in, err := t.open(i)
			if err == nil {
				t.parts[i].header = in.header
				in.close()
			}
			return err
		}
		err := readHeader()
		h := &t.parts[i].header
		isUnsampled := func(name string) bool { return h.shapes[name] == 0 }
		if err != nil || h.separator != jsonSeparator || !slices.ContainsFunc(t.options.Only, isUnsampled) {
			return err
		}
		if err := t.findAllJSONKeys(i); err != nil {
			return err
		}
		return readHeader()
	})
	if err == nil {
		err = t.joinHeaders()
	}
	t.setSchema(t.firmType)
	return err
}

// open returns a part at its first row.
func (t *Table) open(part int) (*input, error) {
	in, err := openInput(t.parts[part].Source, &t.options)
	if err != nil {
		return nil, err
	}
	if keys := t.parts[part].jsonKeys; keys != nil {
		err = t.setJSONHeader(in, keys)
	} else {
		err = t.readHeader(in)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

// survey counts the needed columns of every part. With keep, it also records each
// part's header, number of rows and parsed batches.
func (t *Table) survey(ctx context.Context, keep bool) (censuses, error) {
	threads := t.options.Threads
	partWorkers := min(threads, len(t.parts))
	// Two workers a part keep the cores busy when parts differ in size.
	chunkWorkers := min(threads, max(2, threads/partWorkers))
	type result struct {
		separator byte
		columns   []*census
	}
	surveyOnce := func(i int) (result, error) {
		in, err := t.open(i)
		if err != nil {
			return result{}, err
		}
		defer in.close()
		columns, err := t.surveyPart(ctx, i, in, chunkWorkers, keep)
		return result{in.header.separator, columns}, err
	}
	all := censuses{}
	return all, parallel.Map(ctx, partWorkers, parallel.Count(len(t.parts)), func(_, i int) (result, error) {
		r, err := surveyOnce(i)
		if !keep || !errors.Is(err, errKeyNotSampled) {
			return r, err
		}
		t.parts[i].kept.drop()
		if err := t.findAllJSONKeys(i); err != nil {
			return r, err
		}
		return surveyOnce(i)
	}, func(r result) error {
		all.merge(r.separator, r.columns)
		return nil
	})
}

func (t *Table) surveyPart(ctx context.Context, i int, in *input, workers int, keep bool) ([]*census, error) {
	names := t.needed(in.header.names)
	requests, columns := firstReading(names, func(name string) Kind {
		if in.header.shapes[name] == listShape {
			return Text
		}
		return t.kind(name)
	})
	var held *cachedPart
	if keep && t.options.Memory > 0 {
		held = newCachedPart(names, slices.ContainsFunc(requests, func(r request) bool { return r.kind == Infer }))
		t.parts[i].kept = held
	}
	rows, err := parse(ctx, in, workers, requests, func(p *parser) error {
		news := p.count(columns, in.name, i)
		t.cache.addBatch(held, p.batch)
		for _, c := range columns {
			if news && c.kind.firm() {
				if _, err := c.family(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if keep {
		t.parts[i].header, t.parts[i].rows = in.header, rows
	}
	return columns, err
}

// decide sets the plans and the schema.
func (t *Table) decide(all censuses) error {
	t.plans = map[byte]map[string]plan{}
	around := map[byte]surroundings{}
	for separator, columns := range all {
		t.plans[separator], around[separator] = map[string]plan{}, surround(separator, maps.Values(columns), true)
	}
	types := map[string]arrow.DataType{}
	separators := slices.Sorted(maps.Keys(all))
	for _, name := range t.columns {
		total := census{column: name, kind: t.kind(name)}
		for _, separator := range separators {
			if c := all[separator][name]; c != nil {
				total.merge(c)
			}
		}
		family, err := total.family()
		if err != nil {
			return err
		}
		t.options.reportTimestamps(&total)
		decimalMarks := false
		for _, separator := range separators {
			if c := all[separator][name]; c != nil {
				p, err := c.plan(family, around[separator])
				if err != nil {
					return err
				}
				t.plans[separator][name] = p
				decimalMarks = decimalMarks || c.has(markOrGroup&^p.groups)
			}
		}
		types[name] = total.dataType(family, decimalMarks)
	}
	t.setSchema(func(name string) arrow.DataType { return types[name] })
	return nil
}
