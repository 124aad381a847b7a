package csv

// trait is a set of facts about a cell, or about all the cells of a column.
type trait uint32

const (
	empty   trait = 1 << iota
	missing       // a word such as NA
	word
	measure // a word that is a number with a unit, such as 5 kg
	boolean
	notBoolean // checked only where booleans are required

	whole        // a number that fits int64
	fraction     // written with a decimal mark, an exponent or a percent sign
	vast         // an infinity, or a whole number beyond int64
	pointOrGroup // 1.234: the point may group thousands
	commaOrGroup // 1,234
	pointDecimal // shows that the decimal mark is a point
	commaDecimal // shows that it is a comma
	padded       // leading zeros
	decorated    // a plus sign, groups of thousands, a currency and the like

	dollar
	euro
	pound
	yen
	rupee

	date
	clock
	zoned
	dayFirst
	monthFirst
	eitherFirst // 01/02/2024
	shortYear   // 01/02/24, which might also start with its year
	yearLast    // shows that short years come last

	measuredFraction // a measure such as 5.5 kg

	complexNumber // a word such as 1+2j
	complexList   // a list of those, which is not a word
	notComplex    // a word that cannot be one complex number

	traitCount = iota

	markOrGroup = pointOrGroup | commaOrGroup
	inexact     = fraction | vast | markOrGroup // held as a float64
	number      = whole | inexact
	currencies  = dollar | euro | pound | yen | rupee
)

// classify returns the traits of a trimmed cell.
func classify(cell []byte) trait {
	if len(cell) == 0 {
		return empty
	}
	if isLetter(cell[0]) && !mayHaveMeaning(cell) {
		return word | notComplex
	}
	if _, traits := parsePlain(cell); traits != 0 {
		return traits
	}
	if _, traits := parseTime(cell, false); traits != 0 {
		return traits
	}
	if traits := keyword(cell); traits != 0 {
		return traits
	}
	if _, traits := parseNumber(cell, 0); traits != 0 {
		return traits
	}
	return classifyComplex(cell)
}

// mayHaveMeaning is a quick test, for a cell that starts with a letter, that it
// could be a keyword, an infinity or a date that starts with its month.
func mayHaveMeaning(cell []byte) bool {
	initial := cell[0] | 0x20
	if len(cell) <= len("undefined") {
		return initial == 'n' || initial == 't' || initial == 'f' || initial == 'm' || initial == 'u' || initial == 'i'
	}
	c := cursor(cell)
	return c.month() != 0
}

// maxKeyword is room for the longest word with a meaning.
const maxKeyword = 16

// lower returns cell with ASCII letters in lower case, or nil if it is too long for a keyword.
func lower(buffer *[maxKeyword]byte, cell []byte) []byte {
	if len(cell) > len(buffer) {
		return nil
	}
	for i, c := range cell {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		buffer[i] = c
	}
	return buffer[:len(cell)]
}

// keyword returns missing or boolean for their spellings, and otherwise 0.
func keyword(cell []byte) trait {
	var buffer [maxKeyword]byte
	switch string(lower(&buffer, cell)) {
	case "true", "false":
		return boolean
	case "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "+nan", "nat", "null", "(null)", "<null>", "nil", "none",
		"missing", "unknown", "undefined", "(blank)", `\n`, "?", "-", "--", "---", "–", "—", ".", "..", "0000-00-00",
		"#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!",
		"#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#¡valor!", "#¡div/0!", "#n/d",
		"1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan":
		return missing
	}
	return 0
}

// parseBoolean reads a cell of a column that is known to hold booleans.
func parseBoolean(cell []byte) (value, ok bool) {
	var buffer [maxKeyword]byte
	switch string(lower(&buffer, cell)) {
	case "true", "t", "yes", "y", "1", "1.0":
		return true, true
	case "false", "f", "no", "n", "0", "0.0":
		return false, true
	}
	return false, false
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
