package encoding

import (
	"math"
	"testing"
	"time"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/model"
)

func TestComputeCalendarParts_UsesColumnZone(t *testing.T) {
	for _, c := range []struct {
		instant, zone string
		expected      calendarValues
	}{
		{"2024-12-31T23:30:00Z", "", calendarValues{23.5, 1, 31, 366}},
		{"2024-12-31T23:30:00Z", "+05:45", calendarValues{5.25, 2, 1, 1}},
		{"2024-03-10T06:59:59Z", "America/New_York", calendarValues{1 + 59.0/60, 6, 10, 70}},
		{"2024-03-10T07:00:00Z", "America/New_York", calendarValues{3, 6, 10, 70}},
		{"1969-12-31T23:59:59.5Z", "UTC", calendarValues{23 + 59.0/60, 2, 31, 365}},
	} {
		location, err := loadLocation(&model.Column{TimeZone: c.zone})
		if err != nil {
			t.Fatal(err)
		}
		seconds, _ := parseTime(c.instant)
		if actual := computeCalendarParts(seconds, location); actual != c.expected {
			t.Errorf("%s in zone %q = %v, expected %v", c.instant, c.zone, actual, c.expected)
		}
	}
	if actual := computeCalendarParts(math.NaN(), time.UTC); !math.IsNaN(actual[0]) {
		t.Errorf("parts of a missing time = %v, expected NaN", actual)
	}
}

func TestFitCalendarParts_DropsConstantParts(t *testing.T) {
	const week = 7 * 86400
	c := model.Column{Kind: cells.Time}
	if err := fitCalendarParts(&c, []float64{0, week, math.NaN(), 2 * week}); err != nil {
		t.Fatal(err)
	}
	if len(c.Derived) != 2 || c.Derived[0].Name != model.DayPart || c.Derived[0].Mean[0] != 8 || c.Derived[1].Name != model.YeardayPart {
		t.Errorf("parts = %+v, expected day with mean 8, and yearday", c.Derived)
	}
}

func TestFitCalendarParts_NamesUnknownZone(t *testing.T) {
	if err := fitCalendarParts(&model.Column{Name: "at", TimeZone: "Mars/Olympus"}, []float64{0}); err == nil {
		t.Error("error = nil, expected one for an unknown zone")
	}
}
