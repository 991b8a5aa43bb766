// Package duration reads and writes lengths of time as people configure them, days included, and waits them out.
package duration

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is a time.Duration whose text may start with a number of days, as in "45d" or "1d12h".
type Duration time.Duration

// Parse reads a length of time that is not negative. A day is 24 hours.
func Parse(text string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", text
	} else if rest == "" {
		rest = "0"
	}
	// Days are read as hours and scaled, which keeps fractions exact.
	scaled, daysErr := time.ParseDuration(days + "h")
	remainder, restErr := time.ParseDuration(rest)
	switch {
	case daysErr != nil || restErr != nil || strings.Trim(days, "0123456789.") != "" || strings.ContainsAny(rest, "+-"):
		return 0, fmt.Errorf("%q is not a length of time: write a number with a unit and no sign, such as 200ms, 30s, 10m, 24h or 45d", text)
	case scaled > (math.MaxInt64-remainder)/24:
		return 0, fmt.Errorf("%q is too long: the limit is %dd", text, math.MaxInt64/day)
	}
	return scaled*24 + remainder, nil
}

// Std returns the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String leaves out units that are zero.
func (d Duration) String() string {
	var days string
	rest := d.Std()
	if rest >= day {
		days = strconv.FormatInt(int64(rest/day), 10) + "d"
		if rest %= day; rest == 0 {
			return days
		}
	}
	text := rest.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return days + text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*d = Duration(parsed)
	return nil
}
