package engine

import (
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/model"
)

// ApplyReadSettings adds the caller's settings for reading to options.
func (e Environment) ApplyReadSettings(options *arrowio.Options) {
	options.Encoding = e.Encoding
	options.AllowMissingEOS = e.AllowMissingEOS
	options.NAValues = GetDistinctNames(slices.Concat(options.NAValues, e.NAValues))
	options.OnTimeZoneChange = e.newTimeZoneLogger()
}

// newTimeZoneLogger returns an arrowio.Options.OnTimeZoneChange that warns once for each column.
func (e Environment) newTimeZoneLogger() func(column, expectedZone string) {
	var reported sync.Map
	return func(column, trainingZone string) {
		if _, isReported := reported.LoadOrStore(column, true); isReported {
			return
		}
		if trainingZone == "" {
			e.Logger.Warn().Msgf("column %q has a time zone, but held local times in training: it is read in UTC, so convert it to local times if those differ", column)
		} else {
			e.Logger.Warn().Msgf("column %q has no time zone, but had the zone %s in training: its times are taken as UTC, so add their zone if that is wrong", column, trainingZone)
		}
	}
}

// DescribeReading returns what a recipe must record to read columns as s does.
func (s *Source) DescribeReading(columns []model.Column) model.Reading {
	reading := model.Reading{NAValues: append([]string(nil), s.naValues...)}
	schema := s.Schema()
	for _, column := range columns {
		for _, index := range schema.FieldIndices(column.Name) {
			if timestamps, ok := schema.Field(index).Type.(*arrow.TimestampType); ok {
				if reading.TimeZones == nil {
					reading.TimeZones = map[string]string{}
				}
				reading.TimeZones[column.Name] = timestamps.TimeZone
			}
		}
	}
	return reading
}

// applyToRecords gives a caller's records the treatment that arrowio.Open gives files.
func applyToRecords(records array.RecordReader, options arrowio.Options) array.RecordReader {
	options.CheckTimeZones(records.Schema().Fields())
	if len(options.NAValues) == 0 {
		return records
	}
	return &naValueReader{RecordReader: records, naValues: options.NAValues}
}

type naValueReader struct {
	array.RecordReader
	naValues []string
	current  arrow.Record
}

func (r *naValueReader) Record() arrow.Record { return r.current }

func (r *naValueReader) Next() bool {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
	if !r.RecordReader.Next() {
		return false
	}
	r.current = arrowio.ReplaceNAValues(r.RecordReader.Record(), r.naValues)
	return true
}
