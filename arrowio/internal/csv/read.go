package csv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/parallel"
)

// Read emits the named columns of one part, in that order; nil means all. A Stream
// can be read once, a scanned part many times.
func (t *Table) Read(ctx context.Context, part int, columns []string, emit scan.Emit) error {
	if columns == nil {
		columns = t.columns
	}
	r := reading{table: t, index: part, part: &t.parts[part], columns: columns, fields: make([]arrow.Field, len(columns))}
	for i, name := range columns {
		found := t.schema.FieldIndices(name)
		if len(found) == 0 {
			return fmt.Errorf("%s has no column %s", r.part.Name, show(name))
		}
		r.fields[i] = t.schema.Field(found[0])
	}
	t.cache.mutex.Lock()
	r.kept, r.in, r.part.kept, r.part.stream = r.part.kept, r.part.stream, nil, nil
	t.cache.mutex.Unlock()
	if r.in == nil && r.part.Open == nil {
		return fmt.Errorf("%s can be read only once", r.part.Name)
	}
	// One goroutine parses or replays the batches, and the workers convert them to arrays.
	ctx, cancel := context.WithCancel(ctx)
	jobs := make(chan job)
	var producer errgroup.Group
	producer.Go(parallel.Guarded(func() error {
		defer close(jobs)
		return r.run(ctx, func(j job) error { return send(ctx, jobs, j) })
	}))
	receiveJob := func() (job, error) {
		if j, ok := <-jobs; ok {
			return j, nil
		}
		return job{}, io.EOF
	}
	err := parallel.Map(ctx, t.options.Threads, receiveJob, func(_ int, j job) (scan.Batch, error) {
		defer j.release()
		return scan.Columns(ctx, 1, j.rows, len(j.pieces), func(i int) (arrow.ArrayData, error) {
			data, err := j.pieces[i].array(j.rows, r.fields[i].Type, j.plans[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.part.Name, err)
			}
			return data, nil
		})
	}, emit)
	cancel()
	return cmp.Or(err, producer.Wait())
}

// job is a batch with the plans of its columns.
type job struct {
	batch
	plans []plan
}

// reading is one pass over some columns of a part.
type reading struct {
	table   *Table
	index   int
	part    *part
	columns []string
	fields  []arrow.Field
	kept    *cachedPart
	in      *input
}

// run emits the part's batches, each with the plans of its columns.
func (r *reading) run(ctx context.Context, emit func(job) error) (err error) {
	t := r.table
	defer r.kept.drop()
	plans := make([]plan, len(r.columns))
	for i, name := range r.columns {
		plans[i] = t.plans[r.part.header.separator][name]
	}
	if r.keptFits(plans) {
		return r.replay(plans, emit)
	}
	r.kept.drop()
	if r.in != nil {
		defer context.AfterFunc(ctx, r.in.stop)()
	} else if r.in, err = t.open(r.index); err != nil {
		return err
	}
	defer r.in.close()
	if !slices.Equal(r.in.header.names, r.part.header.names) {
		return fmt.Errorf("%s: %w", r.part.Name, errChanged)
	}
	if t.plans == nil {
		return r.parseUnplanned(ctx, emit)
	}
	requests := make([]request, len(r.columns))
	for i, name := range r.columns {
		requests[i] = request{name: name, numbers: takesNumbers(r.fields[i].Type, plans[i])}
	}
	rows, err := parse(ctx, r.in, t.options.Threads, requests, func(p *parser) error { return emit(job{p.batch, plans}) })
	if err == nil && rows != r.part.rows {
		return fmt.Errorf("%s: %w", r.part.Name, errChanged)
	}
	return err
}

// keptFits reports whether the survey's batches can give the columns.
func (r *reading) keptFits(plans []plan) bool {
	if r.kept == nil || r.kept.isDropped {
		return false
	}
	taken := make([]bool, len(r.kept.isNumeric))
	for i, name := range r.columns {
		slot, found := r.kept.slots[name]
		if !found || taken[slot] || r.kept.isNumeric[slot] && !takesNumbers(r.fields[i].Type, plans[i]) {
			return false
		}
		taken[slot] = true
	}
	return true
}

func (r *reading) replay(plans []plan, emit func(job) error) error {
	for i := range r.kept.batches {
		all, err := r.kept.takeBatch(i)
		if err != nil {
			return err
		}
		wanted := batch{all.rows, make([]piece, len(r.columns))}
		for j, name := range r.columns {
			slot := r.kept.slots[name]
			wanted.pieces[j], all.pieces[slot] = all.pieces[slot], piece{}
		}
		all.release()
		if err := emit(job{wanted, plans}); err != nil {
			return err
		}
	}
	return nil
}

// parseUnplanned reads without a survey. Each chunk is planned from the rows up to
// its end, and it is an error if later rows show that earlier ones were misread.
func (r *reading) parseUnplanned(ctx context.Context, emit func(job) error) error {
	requests, columns := firstReading(r.columns, func(name string) Kind {
		if kind := r.table.kind(name); kind.firm() && !r.table.lists[name] {
			return kind
		}
		return Text
	})
	plans := make([]plan, len(columns))
	emitted := make([]trait, len(columns)) // the traits of the rows already passed on
	isStream := r.in.live != nil
	around := func() surroundings { return surround(r.in.header.separator, slices.Values(columns), isStream) }
	_, err := parse(ctx, r.in, r.table.options.Threads, requests, func(p *parser) error {
		if p.count(columns, r.part.Name, r.index) {
			latest, err := planFirm(columns, around())
			if errors.As(err, new(undecided)) {
				if isStream {
					return fmt.Errorf("%w (a pipe is judged by its rows so far, a file by all of them)", err)
				}
				latest, err = r.planFromSurvey(ctx, columns)
			}
			if err != nil {
				return err
			}
			for i, c := range columns {
				if changed := emitted[i] & (latest[i].groups ^ plans[i].groups); changed != 0 {
					return c.fault(changed, "was misread, as later rows show a different decimal mark", "save the numbers without thousands separators")
				}
				emitted[i] = c.seen
				r.table.options.reportTimestamps(c)
			}
			plans = latest
		}
		for slot, column := range requests {
			if plans[slot].groups != 0 && p.batch.pieces[slot].form != texts {
				p.batch.pieces[slot].release()
				if err := p.parseColumn(r.part.Name, slot, request{name: column.name}); err != nil {
					return err
				}
			}
		}
		return emit(job{p.batch, plans})
	})
	return err
}

func planFirm(columns []*census, around surroundings) ([]plan, error) {
	plans := make([]plan, len(columns))
	for i, c := range columns {
		family, err := c.family()
		if err == nil {
			plans[i], err = c.plan(family, around)
		}
		if err != nil {
			return nil, err
		}
	}
	return plans, nil
}

// planFromSurvey plans the columns from the whole of all the parts, surveying them the first time.
func (r *reading) planFromSurvey(ctx context.Context, columns []*census) ([]plan, error) {
	t, separator := r.table, r.in.header.separator
	t.lateSurvey.Lock()
	defer t.lateSurvey.Unlock()
	if t.lateCensus == nil {
		all, err := t.survey(ctx, false)
		if err != nil {
			return nil, err
		}
		t.lateCensus = all
	}
	complete := slices.Clone(columns)
	for i, c := range columns {
		if total := t.lateCensus[separator][c.column]; total != nil {
			complete[i] = total
		}
	}
	return planFirm(complete, surround(separator, maps.Values(t.lateCensus[separator]), true))
}
