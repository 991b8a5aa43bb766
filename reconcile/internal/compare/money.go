package compare

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"
)

// Amount is an exact decimal, or is not valid when there is none.
type Amount = decimal.NullDecimal

const (
	// maxExponent keeps a value such as 1e999999999 from being written out in a sum.
	maxExponent     = 200
	maxAmountLength = 200
)

// ParseAmount reads a JSON number, or one in a JSON string.
func ParseAmount(token []byte) Amount {
	if len(token) == 0 || len(token) > maxAmountLength {
		return Amount{}
	}
	digits := strings.Trim(string(token), `"`)
	if strings.Contains(digits, `\`) && json.Unmarshal(token, &digits) != nil {
		return Amount{}
	}
	value, err := decimal.NewFromString(strings.TrimSpace(digits))
	return Amount{Decimal: value, Valid: err == nil && summable(value)}
}

func summable(value decimal.Decimal) bool {
	return -maxExponent <= value.Exponent() && value.Exponent() <= maxExponent
}

// formatAmount writes at least two decimals, and more only where they are not zero.
func formatAmount(value decimal.Decimal) string {
	shortest := value.String()
	if _, fraction, _ := strings.Cut(shortest, "."); len(fraction) < 2 {
		return value.StringFixed(2)
	}
	return shortest
}

// money is an amount with no trailing zeros, so that equal amounts are equal values.
type money struct {
	units    int64
	currency uint32
	exponent int16
	form     form
}

type form uint8

const (
	noAmount form = iota
	inUnits
	// inWords: the digits do not fit, and units is their index among the words.
	inWords
)

// words numbers the few strings that many orders share. The empty one is 0.
type words struct {
	numbers map[string]uint32
	list    []string
}

func newWords() words { return words{numbers: map[string]uint32{"": 0}, list: []string{""}} }

func (w *words) number(word string) uint32 {
	number, known := w.numbers[word]
	if !known {
		word, number = strings.Clone(word), uint32(len(w.list))
		w.numbers[word], w.list = number, append(w.list, word)
	}
	return number
}

func (w *words) money(amount Amount, currency string) money {
	m := money{currency: w.number(strings.ToUpper(strings.TrimSpace(norm.NFKC.String(currency))))}
	if !amount.Valid || !summable(amount.Decimal) {
		return m
	}
	m.form = inUnits
	if amount.Decimal.IsZero() {
		return m
	}
	written := amount.Decimal.Coefficient().String()
	digits := strings.TrimRight(written, "0")
	m.exponent = int16(min(int(amount.Decimal.Exponent())+len(written)-len(digits), math.MaxInt16))
	var err error
	if m.units, err = strconv.ParseInt(digits, 10, 64); err != nil {
		m.units, m.form = int64(w.number(digits)), inWords
	}
	return m
}

func (w *words) value(m money) decimal.Decimal {
	if m.form == inWords {
		return decimal.RequireFromString(w.list[m.units]).Shift(int32(m.exponent))
	}
	return decimal.New(m.units, int32(m.exponent))
}

func (w *words) format(m money) (amount, currency string) {
	if m.form != noAmount {
		amount = formatAmount(w.value(m))
	}
	return amount, w.list[m.currency]
}

// agrees reports whether the target's money bears out ours. What we never stated cannot differ.
func (m money) agrees(target money) bool {
	if m.currency != target.currency && m.currency != 0 && target.currency != 0 {
		return false
	}
	return m.form == noAmount || m.form == target.form && m.units == target.units && m.exponent == target.exponent
}
