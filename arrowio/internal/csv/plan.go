package csv

import (
	"iter"

	"github.com/apache/arrow/go/v17/arrow"
)

// plan settles a column's cells that could be read in two ways.
type plan struct {
	groups    trait // which of pointOrGroup and commaOrGroup mark thousands
	daysFirst bool
}

// undecided is a fault that more of the file might clear.
type undecided struct{ error }

func (u undecided) Unwrap() error { return u.error }

// fewValues is the most distinct measures or fractions that pass for categories.
const fewValues = 20

// family returns number, date, boolean, complexNumber, complexList or word: what the column's cells are read as.
func (c *census) family() (trait, error) {
	switch c.kind {
	case Number:
		return number, c.require(word|complexList|boolean|date, "is not a number", "correct the cell or leave it empty")
	case Time:
		return date, c.require(word|complexList|boolean|number, "is not a date or time", "write it like 2024-01-31 or 2024-01-31 13:45:00")
	case Boolean:
		return boolean, c.require(notBoolean, "is not true or false", "correct the cell or leave it empty")
	case Complex:
		return c.requireComplexNumbers()
	case ComplexList:
		return c.requireComplexLists()
	case AsTyped:
		return c.typedFamily()
	case Infer:
		return c.inferredFamily()
	}
	return word, nil
}

func (c *census) require(none trait, problem, fix string) error {
	if c.has(none) {
		return c.fault(none, problem, fix)
	}
	return nil
}

func (c *census) requireComplexNumbers() (trait, error) {
	return complexNumber, c.require(notComplex|complexList|boolean|date, "is not a complex number", "write it like 1.5-2j, or leave it empty")
}

func (c *census) requireComplexLists() (trait, error) {
	return complexList, c.require(word|number|boolean|date, "is not a list of complex numbers", `write it like ["1+2j", "3-4j"], or leave it empty`)
}

func (c *census) strayAmongNumbers() error {
	return c.fault(word|complexList|boolean|date, "is not a number, though most of the column is", "correct the cell, or delete the row if it is a heading or a note")
}

func (c *census) inferredFamily() (trait, error) {
	// Many words among whole numbers make a column of codes, such as 1, 2, 3+ or 1601, A/5 21171.
	common := func(others int64) bool { return others >= 5 && 10*others >= c.filled }
	switch others := c.filled - c.numbers; {
	case c.filled == 0 && c.has(missing):
		return word, nil
	case others == 0:
		return number, nil
	case c.has(complexNumber) && 2*(c.complexNumbers+c.numbers) > c.filled:
		return c.requireComplexNumbers()
	case 2*c.complexLists > c.filled:
		return c.requireComplexLists()
	case c.dates == c.filled:
		return date, nil
	case !c.has(word | complexList | number | date):
		return boolean, nil
	case c.has(inexact) && c.numbers >= others, c.numbers > others && !common(others):
		return 0, c.strayAmongNumbers()
	case 2*c.dates > c.filled && !common(c.filled-c.dates):
		return 0, c.fault(word|complexList|boolean|number, "is not a date, though most of the column is", "correct the cell or leave it empty")
	case 10*(c.measures+c.numbers) >= 9*c.filled && c.has(measure) && (c.has(measuredFraction) || len(c.distinct) > fewValues):
		return 0, c.fault(measure, "is a number with a unit", "move the unit to the column's name")
	}
	return word, nil
}

func (c *census) typedFamily() (trait, error) {
	others := c.filled - c.numbers
	fractions := c.has(fraction | markOrGroup)
	amounts := len(c.distinct) > manyValues || fractions && len(c.distinct) > fewValues
	switch {
	case c.seen&^empty == boolean:
		return boolean, nil
	case c.numbers == 0 || c.has(padded):
		return word, nil
	case others > 0 && amounts && others <= max(2, c.filled/1000):
		return 0, c.strayAmongNumbers()
	case others > 0, c.has(missing) && !fractions && !amounts:
		return word, nil
	}
	return number, nil
}

// dataType is the type of a column of that family, given the marks that are decimal.
func (c *census) dataType(family trait, decimalMarks bool) arrow.DataType {
	fractions := c.has(fraction) || decimalMarks
	// Too many to be classes, whole numbers such as 450,000 or $12 are amounts rather than spellings.
	amounts := len(c.distinct) > manyValues && c.has(markOrGroup|pointDecimal|commaDecimal|currencies)
	switch {
	case c.kind.firm():
		return c.kind.dataType()
	case family == complexNumber:
		return complexType
	case family == complexList:
		return complexListType
	case family == boolean:
		return boolType
	case family == date && c.has(zoned):
		return utcType
	case family == date && c.has(clock):
		return timeType
	case family == date:
		return dateType
	case family == word, c.kind == AsTyped && !fractions && !amounts && c.has(decorated|vast|markOrGroup):
		return textType
	case fractions || c.has(vast) || c.numbers == 0:
		return floatType
	}
	return wholeType
}

// surroundings is what a column's surroundings say about its decimal mark.
type surroundings struct {
	separator byte
	marks     trait // pointDecimal and commaDecimal, from the columns of numbers
	complete  bool  // there is no more of the file to consult
}

func surround(separator byte, columns iter.Seq[*census], complete bool) surroundings {
	s := surroundings{separator: separator, complete: complete}
	for c := range columns {
		if c.numbers == c.filled {
			s.marks |= c.seen & (pointDecimal | commaDecimal)
		}
	}
	return s
}

func (c *census) plan(family trait, around surroundings) (p plan, err error) {
	switch family {
	case number, complexNumber:
		p.groups, err = c.groups(around)
	case date:
		p.daysFirst, err = c.daysFirst()
	}
	return p, err
}

// groups decides whether the marks in 1.234 and 1,234 separate thousands.
func (c *census) groups(around surroundings) (trait, error) {
	if signs := c.seen & currencies; signs&(signs-1) != 0 {
		return 0, c.clash(signs&-signs, signs&(signs-1), "currency")
	}
	marks := c.seen & (pointDecimal | commaDecimal)
	if marks == pointDecimal|commaDecimal {
		return 0, c.clash(pointDecimal, commaDecimal, "its decimal mark")
	}
	if marks == 0 {
		switch {
		// Where commas separate cells, decimal commas need proof in their own column.
		case (around.separator == ',' || around.separator == jsonSeparator) && (!c.has(commaOrGroup) || c.has(whole) && around.marks&commaDecimal == 0):
			marks = pointDecimal
		case around.marks == 0 && around.separator != ';' && around.complete && !c.has(commaOrGroup):
			marks = pointDecimal
		default:
			marks = around.marks
		}
	}
	switch {
	case marks == pointDecimal:
		return c.seen & commaOrGroup, nil
	case marks == commaDecimal:
		return c.seen & pointOrGroup, nil
	case c.has(markOrGroup):
		return 0, undecided{c.fault(markOrGroup, "could have a decimal mark or a thousands separator, and no other number shows which",
			"save the numbers without thousands separators, and decimals with a fourth place")}
	}
	return 0, nil
}

func (c *census) daysFirst() (bool, error) {
	const fix = "write the dates like 2024-01-31"
	switch {
	case c.has(dayFirst) && c.has(monthFirst):
		return false, c.clash(dayFirst, monthFirst, "the order of day and month")
	case c.has(shortYear) && !c.has(yearLast):
		return false, undecided{c.fault(shortYear, "could start or end with its year, and no other date shows which", fix)}
	case c.has(eitherFirst) && !c.has(dayFirst|monthFirst):
		return false, undecided{c.fault(eitherFirst, "could start with the day or the month, and no other date shows which", fix)}
	}
	return c.has(dayFirst), nil
}
