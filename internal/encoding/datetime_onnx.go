package encoding

import (
	"math"
	"slices"
	"time"

	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// The Gregorian calendar, its weekdays and a zone's final rule repeat every cycleYears.
const (
	cycleYears    = 400
	cycleDays     = 146097
	secondsPerDay = 24 * 3600
	epochYear     = 1970
	// finalRuleYear is later than every transition that the zone database lists explicitly.
	finalRuleYear = 2100
)

// getEpochDays returns the days from 1970 to the start of a month, which may be 13.
func getEpochDays(year, month int) float64 {
	return float64(time.Date(year, time.Month(month), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// addYearStarts returns the first day of each year of the cycle that starts in 1970, and of the next year.
func (g *Graph) addYearStarts() string {
	starts := make([]float64, cycleYears+1)
	for i := range starts {
		starts[i] = getEpochDays(epochYear+i, 1)
	}
	return g.AddDoubles(starts)
}

// addYearNodes returns the first day of the years at index in yearStarts, and 1 for a leap year or else 0.
func (g *Graph) addYearNodes(yearStarts, index string) (firstDay, isLeap string) {
	firstDay = g.Gather(yearStarts, index, 0)
	length := g.Op("Sub", g.Gather(yearStarts, g.Op("Add", index, g.Ints(1)), 0), firstDay)
	return firstDay, g.addScalarOp("Sub", length, 365)
}

// addYearTableNodes looks index up in a table that has size entries for a common year and for a leap year.
func (g *Graph) addYearTableNodes(index, isLeap string, size int, getEntry func(year, index int) float64) string {
	var table []float64
	for _, year := range []int{1971, 1972} {
		for i := range size {
			table = append(table, getEntry(year, i))
		}
	}
	return g.Gather(g.AddDoubles(table), g.Cast(g.Op("Add", index, g.addScalarOp("Mul", isLeap, float64(size))), onnx.Int64), 0)
}

// addCalendarNodes is deriveCalendarParts in ONNX. It returns a column for each derived number of c.
func (g *Graph) addCalendarNodes(c *model.Column) (parts []string) {
	encoder := newCalendarEncoder(c, 0, 0)
	input := g.getSourceInputs(c)[0]
	isValid := g.addScalarOp("Less", g.Op("Abs", input), maxSeconds)
	seconds := g.Op("Floor", g.Op("Where", isValid, input, g.AddDouble(0)))
	days, secondOfDay := g.addDivisionNodes(g.addZoneNodes(seconds, encoder.location), secondsPerDay)
	minuteOfDay, _ := g.addDivisionNodes(secondOfDay, 60)
	// Adding the fraction to the whole hour rounds as computeCalendarParts does, which matters at a knot.
	hour, minute := g.addDivisionNodes(minuteOfDay, 60)
	hour = g.Op("Add", hour, g.addScalarOp("Div", minute, 60))
	_, weekday := g.addDivisionNodes(g.addScalarOp("Add", days, 3), 7) // 1970 began on a Thursday
	_, dayOfCycle := g.addDivisionNodes(days, cycleDays)
	yearStarts := g.addYearStarts()
	firstDay, isLeap := g.addYearNodes(yearStarts, g.addSearchNodes(dayOfCycle, yearStarts, []int64{0}, []int64{cycleYears - 1}))
	dayIndex := g.Op("Sub", dayOfCycle, firstDay)
	day := g.addYearTableNodes(dayIndex, isLeap, 366, func(year, index int) float64 {
		return float64(time.Date(year, time.January, 1+index, 0, 0, 0, 0, time.UTC).Day())
	})
	values := [len(model.CalendarParts)]string{hour, weekday, day, g.addScalarOp("Add", dayIndex, 1)}
	for _, index := range encoder.partIndices {
		parts = append(parts, g.Op("Where", isValid, values[index], g.AddDouble(math.NaN())))
	}
	return parts
}

// addZoneNodes adds to whole seconds the offset that location has at that time.
func (g *Graph) addZoneNodes(seconds string, location *time.Location) string {
	starts, offsets := listZoneOffsets(location)
	if len(offsets) == 1 {
		return g.addScalarOp("Add", seconds, offsets[0])
	}
	cycleStart := getEpochDays(finalRuleYear, 1) * secondsPerDay
	_, secondOfCycle := g.addDivisionNodes(g.addScalarOp("Sub", seconds, cycleStart), cycleDays*secondsPerDay)
	equivalent := g.Op("Min", seconds, g.addScalarOp("Add", secondOfCycle, cycleStart))
	index := g.addSearchNodes(equivalent, g.AddDoubles(starts), []int64{0}, []int64{int64(len(starts) - 1)})
	return g.Op("Add", seconds, g.Gather(g.AddDoubles(offsets), index, 0))
}

// listZoneOffsets returns when each offset of location starts, until a cycle after finalRuleYear.
func listZoneOffsets(location *time.Location) (starts, offsets []float64) {
	for current := time.Date(1, time.January, 2, 0, 0, 0, 0, location); current.Year() <= finalRuleYear+cycleYears; {
		_, offset := current.Zone()
		if len(offsets) == 0 || offsets[len(offsets)-1] != float64(offset) {
			starts = append(starts, float64(current.Unix()))
			offsets = append(offsets, float64(offset))
		}
		_, end := current.ZoneBounds()
		if end.IsZero() {
			break
		}
		// Under a zone's final rule, the bounds do not advance on the last day of a leap year.
		current = slices.MaxFunc([]time.Time{end, current.Add(time.Hour)}, time.Time.Compare)
	}
	return starts, offsets
}

// timePattern matches timeLayouts, apart from the length of the month.
const (
	minutePattern = `(?:[01]?\d|2[0-3]):[0-5]\d`
	secondPattern = `:[0-5]\d(?:\.\d{1,100})?`
	offsetPattern = `[+-](?:[01]\d|2[0-4]):[0-5]\d`
	timePattern   = `\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:[T ]` + minutePattern + `(?:` + secondPattern + `(?:Z|` + offsetPattern + `)?)?)?`
)

// addTimeParsingNodes is ParseString for times in ONNX.
func (g *Graph) addTimeParsingNodes(texts string) string {
	const example = "1970-01-01T00:00:00.0+00:00"
	const invalidDate = "1970-01-32"
	texts = g.addFullMatchNodes(texts, timePattern, example, invalidDate)
	fields := g.Cast(g.addMatchNodes(texts, `\d+`, example, "0", 6), onnx.Double)
	getField := func(index int) string { return g.Columns(fields, index, index+1, 1) }

	cycle, yearOfCycle := g.addDivisionNodes(g.addScalarOp("Sub", getField(0), epochYear), cycleYears)
	yearStart, isLeap := g.addYearNodes(g.addYearStarts(), g.Cast(yearOfCycle, onnx.Int64))
	addMonthStart := func(monthIndex string) string {
		return g.addYearTableNodes(monthIndex, isLeap, 13, func(year, index int) float64 { return getEpochDays(year, index+1) - getEpochDays(year, 1) })
	}
	dayIndex := g.Op("Add", addMonthStart(g.addScalarOp("Sub", getField(1), 1)), g.addScalarOp("Sub", getField(2), 1))
	isValid := g.Op("Less", dayIndex, addMonthStart(getField(1)))
	seconds := g.Op("Add", g.Op("Add", g.addScalarOp("Mul", cycle, cycleDays), yearStart), dayIndex)
	for i, factor := range []float64{24, 60, 60} {
		seconds = g.Op("Add", g.addScalarOp("Mul", seconds, factor), getField(3+i))
	}
	seconds = g.Op("Sub", seconds, g.addOffsetParsingNodes(g.addMatchNodes(texts, offsetPattern+"$", example, "+00:00", 1)))
	fraction := g.Cast(g.addMatchNodes(texts, `\.\d+`, example, "0", 1), onnx.Double)
	return g.Op("Where", isValid, g.Op("Add", seconds, fraction), g.AddDouble(math.NaN()))
}

// addOffsetParsingNodes returns the seconds of strings such as "-03:30".
func (g *Graph) addOffsetParsingNodes(offsets string) string {
	const example = "+00:00"
	fields := g.Cast(g.addMatchNodes(offsets, `\d+`, example, "0", 2), onnx.Double)
	minutes := g.Op("Add", g.addScalarOp("Mul", g.Columns(fields, 0, 1, 1), 60), g.Columns(fields, 1, 2, 1))
	isNegative := g.addMembershipNodes(g.addMatchNodes(offsets, `[+-]`, example, "+", 1), "-")
	return g.Op("Mul", minutes, g.Op("Where", isNegative, g.AddDouble(-60), g.AddDouble(60)))
}
