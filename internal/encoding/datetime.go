package encoding

import (
	"fmt"
	"math"
	"slices"
	"time"
	_ "time/tzdata" // calendar parts must not depend on the zones that a machine has installed

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/model"
)

// getTimeZone returns the zone of a timestamp type, or "" if it has none.
func getTimeZone(dataType arrow.DataType) string {
	if timestamp, ok := cells.ValueType(dataType).(*arrow.TimestampType); ok {
		return timestamp.TimeZone
	}
	return ""
}

func loadLocation(c *model.Column) (*time.Location, error) {
	location, err := (&arrow.TimestampType{TimeZone: c.TimeZone}).GetZone()
	if err != nil {
		return nil, fmt.Errorf("column %q has the unknown time zone %q: convert it to UTC or to an IANA zone", c.Name, c.TimeZone)
	}
	return location, nil
}

// calendarValues has a value for each of model.CalendarParts.
type calendarValues [len(model.CalendarParts)]float64

// maxSeconds bounds the times that have calendar parts, far beyond any real date.
const maxSeconds = 1e15

// computeCalendarParts returns the hour with its minutes as a fraction, the weekday
// from 0 for Monday, and the days of the month and of the year from 1.
func computeCalendarParts(seconds float64, location *time.Location) calendarValues {
	if !(math.Abs(seconds) < maxSeconds) {
		return calendarValues{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	}
	unixTime := int64(math.Floor(seconds))
	if location != time.UTC {
		// Adding the offset once saves a zone lookup for each part.
		_, offset := time.Unix(unixTime, 0).In(location).Zone()
		unixTime += int64(offset)
	}
	local := time.Unix(unixTime, 0).UTC()
	hour, minute, _ := local.Clock()
	return calendarValues{float64(hour) + float64(minute)/60, float64((local.Weekday() + 6) % 7), float64(local.Day()), float64(local.YearDay())}
}

// fitCalendarParts gives c the calendar parts that vary in a sample of its times.
func fitCalendarParts(c *model.Column, sample []float64) error {
	location, err := loadLocation(c)
	if err != nil {
		return err
	}
	parts := make([]float64, len(model.CalendarParts)*len(sample))
	for i, seconds := range sample {
		for k, value := range computeCalendarParts(seconds, location) {
			parts[k*len(sample)+i] = value
		}
	}
	for k, name := range model.CalendarParts {
		if part, ok := fitDerivedNumber(name, parts[k*len(sample):][:len(sample)]); ok {
			c.Derived = append(c.Derived, part)
		}
	}
	return nil
}

// calendarEncoder derives the calendar parts of one time column.
type calendarEncoder struct {
	rawOffset int
	// derivedOffset locates the first part among the derived numbers.
	derivedOffset int
	location      *time.Location
	partIndices   []int // in model.CalendarParts
}

func newCalendarEncoder(c *model.Column, rawOffset, derivedOffset int) calendarEncoder {
	e := calendarEncoder{rawOffset: rawOffset, derivedOffset: derivedOffset, location: time.UTC}
	// NewRowEncoder refuses a column whose zone is unknown, so no row gets here with one.
	if location, err := loadLocation(c); err == nil {
		e.location = location
	}
	for i := range c.Derived {
		e.partIndices = append(e.partIndices, slices.Index(model.CalendarParts[:], c.Derived[i].Name))
	}
	return e
}

func deriveCalendarParts[T cells.Float](e *calendarEncoder, derived kernel.Matrix[float64], numbers kernel.Matrix[T]) {
	for i := range numbers.Rows {
		values := computeCalendarParts(float64(numbers.Data[i*numbers.Stride+e.rawOffset]), e.location)
		row := derived.Row(i)[e.derivedOffset:]
		for k, index := range e.partIndices {
			row[k] = values[index]
		}
	}
}

// timeLayouts are the ISO 8601 forms that a string column may hold. Seconds may have a fraction.
var timeLayouts = []string{
	time.DateOnly, time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04", "2006-01-02T15:04",
}

// parseTime returns the seconds since 1970 of an ISO 8601 date or timestamp.
func parseTime(text string) (float64, bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		return 0, false
	}
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return float64(parsed.Unix()) + float64(parsed.Nanosecond())/1e9, true
		}
	}
	return 0, false
}
