package csv

import (
	"strings"
	"time"
)

const (
	microsPerDay = 24 * int64(time.Hour/time.Microsecond)
	// centuryPivot splits two-digit years as POSIX does: 68 is 2068 and 69 is 1969.
	centuryPivot = 69
)

// cursor is the unread part of a cell.
type cursor []byte

// digits reads a number, and gives its length. It reads nothing of one longer than most.
func (c *cursor) digits(most int) (value, length int) {
	if length = digitRun(*c); length > most {
		return 0, 0
	}
	for _, digit := range (*c)[:length] {
		value = value*10 + int(digit-'0')
	}
	*c = (*c)[length:]
	return value, length
}

// skip reads one byte if it is among any, and returns it or 0.
func (c *cursor) skip(any string) byte {
	for i := 0; i < len(any) && len(*c) > 0; i++ {
		if (*c)[0] == any[i] {
			*c = (*c)[1:]
			return any[i]
		}
	}
	return 0
}

// phrase reads text, in any letter case, if it comes next.
func (c *cursor) phrase(text string) bool {
	found := len(*c) >= len(text) && strings.EqualFold(asString((*c)[:len(text)]), text)
	if found {
		*c = (*c)[len(text):]
	}
	return found
}

// month reads an English month's name or abbreviation, and returns its number or 0.
func (c *cursor) month() int {
	if len(*c) < 3 {
		return 0
	}
	const names = "janfebmaraprmayjunjulaugsepoctnovdec"
	for i := 0; i < len(names); i += 3 {
		if (*c)[0]|0x20 == names[i] && (*c)[1]|0x20 == names[i+1] && (*c)[2]|0x20 == names[i+2] {
			month := time.Month(i/3 + 1)
			_ = c.phrase(month.String()) || c.phrase("sept") || c.phrase(names[i:i+3])
			c.skip(".")
			return int(month)
		}
	}
	return 0
}

// parseTime returns microseconds since 1970, or no traits. daysFirst settles 01/02/2024.
func parseTime(cell []byte, daysFirst bool) (int64, trait) {
	if len(cell) < len("1/2/24") {
		return 0, 0
	}
	c := cursor(cell)
	year, month, day, traits := c.date(daysFirst)
	if traits == 0 || month < 1 || month > 12 || day < 1 {
		return 0, 0
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if day > 28 && midnight.Day() != day {
		return 0, 0
	}
	if len(c) == 0 {
		return midnight.UnixMicro(), traits
	}
	c.skip(",")
	if c.skip("T ") == 0 {
		return 0, 0
	}
	sinceMidnight, ok := c.clock()
	if c.skip(" "); len(c) > 0 {
		offset, known := c.zone()
		sinceMidnight, ok, traits = sinceMidnight-offset, ok && known, traits|zoned
	}
	if !ok || len(c) > 0 {
		return 0, 0
	}
	return midnight.UnixMicro() + sinceMidnight.Microseconds(), traits | clock
}

func (c *cursor) date(daysFirst bool) (year, month, day int, traits trait) {
	first, firstLength := c.digits(4)
	if firstLength == 0 { // Jan 31, 2024
		if month = c.month(); month == 0 || c.skip(" -") == 0 {
			return 0, 0, 0, 0
		}
		day, _ = c.digits(2)
		c.skip(",")
		c.skip(" -")
		year, length := c.digits(4)
		return year, month, day, when(length == 4, date)
	}
	separator := c.skip("-/. ")
	second, secondLength := c.digits(2)
	if secondLength == 0 {
		second = c.month()
	}
	if separator == 0 || c.skip("-/. ") != separator || separator == ' ' && secondLength > 0 {
		return 0, 0, 0, 0
	}
	third, thirdLength := c.digits(4)
	if firstLength == 4 {
		return first, second, third, when(thirdLength <= 2, date)
	}
	// Short numbers between points, such as 1.2.10, are more often versions.
	if firstLength > 2 || thirdLength != 4 && (thirdLength != 2 || separator == '.' && firstLength+secondLength < 4) {
		return 0, 0, 0, 0
	}
	year, traits = third, date
	if thirdLength == 2 {
		if year += 1900; third < centuryPivot {
			year += 100
		}
		traits |= shortYear | when(firstLength == 1 || secondLength == 0 || second > 12 || third > 31 || third == 0, yearLast)
	}
	switch {
	case secondLength == 0 || first == second:
		return year, second, first, traits
	case first > 12:
		return year, second, first, traits | dayFirst
	case second > 12:
		return year, first, second, traits | monthFirst
	case daysFirst:
		return year, second, first, traits | eitherFirst
	}
	return year, first, second, traits | eitherFirst
}

func (c *cursor) clock() (time.Duration, bool) {
	hour, length := c.digits(2)
	ok := length > 0 && c.skip(":") != 0
	minute, length := c.digits(2)
	ok = ok && length == 2
	var second, nanos int
	if c.skip(":") != 0 {
		second, length = c.digits(2)
		ok = ok && length == 2
		if c.skip(".,") != 0 {
			nanos, length = c.digits(9)
			nanos, ok = nanos*int(powersOfTen[9-length]), ok && length > 0
		}
	}
	c.skip(" ")
	if c.phrase("am") {
		hour, ok = hour%12, ok && hour <= 12
	} else if c.phrase("pm") {
		hour, ok = hour%12+12, ok && hour <= 12
	}
	elapsed := time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanos/1000)*time.Microsecond
	return elapsed, ok && hour < 24 && minute < 60 && second <= 60
}

// zone reads Z, UTC, GMT, +01, +0100 or +01:00.
func (c *cursor) zone() (time.Duration, bool) {
	named := c.phrase("z") || c.phrase("utc") || c.phrase("gmt")
	sign := c.skip("+-")
	if sign == 0 {
		return 0, named
	}
	hours, length := c.digits(4)
	minutes := 0
	if length == 4 {
		hours, minutes, length = hours/100, hours%100, 2
	} else if length == 2 && c.skip(":") != 0 {
		minutes, length = c.digits(2)
	}
	offset := time.Duration(hours*60+minutes) * time.Minute
	if sign == '-' {
		offset = -offset
	}
	return offset, length == 2 && hours < 24 && minutes < 60
}

func when(condition bool, traits trait) trait {
	if condition {
		return traits
	}
	return 0
}
