package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

func startsWith(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// detectEncoding returns nil for UTF-8. A byte-order mark outranks the flag, which may be meant for another file.
func (s *source) detectEncoding(head []byte, named encoding.Encoding, r *reading) (encoding.Encoding, error) {
	switch {
	case startsWith(head, "\xff\xfe\x00\x00"), startsWith(head, "\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM), nil
	case startsWith(head, "\xff\xfe"), startsWith(head, "\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), nil
	case startsWith(head, byteOrderMark), named == unicode.UTF8:
		return nil, nil
	case named != nil:
		return named, nil
	}
	if wide := unmarkedUTF16(head); wide != nil {
		return wide, nil
	}
	if err := refuseNonText(head); err != nil {
		return nil, err
	}
	text, err := s.text()
	if err != nil {
		return nil, err
	}
	census, err := takeCensus(text)
	// Windows-1252 is valid UTF-8 only by rare accident. A file with much of both is UTF-8 with bad rows.
	const accidentOdds = 20
	switch {
	case err != nil || census.invalid <= accidentOdds*census.multibyte:
		return nil, err
	case census.unassigned > 0:
		return nil, errors.New("the text is neither UTF-8 nor Windows-1252: name its encoding, such as --encoding cp850 or --encoding macintosh")
	}
	r.tell(r.name + " is not UTF-8, and is read as Windows-1252: name any other encoding with --encoding")
	return charmap.Windows1252, nil
}

// unmarkedUTF16 goes by the zero byte that stands beside each ASCII character.
func unmarkedUTF16(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	for side, order := range [2]unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		if zeros[side] > len(head)/4 && zeros[1-side] <= zeros[side]/10 {
			return unicode.UTF16(order, unicode.IgnoreBOM)
		}
	}
	return nil
}

// census counts the characters outside ASCII. Unassigned are the invalid bytes that Windows-1252 lacks too.
type census struct{ multibyte, invalid, unassigned int }

func takeCensus(text io.Reader) (census, error) {
	var c census
	buffer := make([]byte, 64<<10)
	for kept := 0; ; {
		n, err := text.Read(buffer[kept:])
		kept = copy(buffer, c.add(buffer[:kept+n], err != nil))
		if errors.Is(err, io.EOF) {
			return c, nil
		}
		if err != nil {
			return c, err
		}
	}
}

// add returns the start of a character that the next piece completes.
func (c *census) add(piece []byte, last bool) []byte {
	for i := 0; i < len(piece); i++ {
		if piece[i] < utf8.RuneSelf {
			continue
		}
		if !last && !utf8.FullRune(piece[i:]) {
			return piece[i:]
		}
		if _, size := utf8.DecodeRune(piece[i:]); size > 1 {
			c.multibyte, i = c.multibyte+1, i+size-1
			continue
		}
		c.invalid++
		if bytes.IndexByte([]byte("\x81\x8d\x8f\x90\x9d"), piece[i]) >= 0 {
			c.unassigned++
		}
	}
	return nil
}

const (
	saveAsCSV  = `save the sheet as "CSV UTF-8"`
	exportText = "export the orders as CSV or JSON"
	unpack     = "unpack it first; only gzip is read directly"
)

// foreignKinds is searched in order. Inside is text that the head must also have.
var foreignKinds = []struct{ start, inside, kind, advice string }{
	{"PK\x03\x04", "xl/", "an Excel workbook (.xlsx)", saveAsCSV},
	{"PK\x03\x04", "opendocument.spreadsheet", "an OpenDocument spreadsheet (.ods)", saveAsCSV},
	{"PK\x03\x04", "word/", "a Word document", exportText},
	{"PK\x03\x04", "", "a ZIP archive", unpack},
	{"\xd0\xcf\x11\xe0", "", "an old or encrypted Office file (.xls)", saveAsCSV},
	{"%PDF-", "", "a PDF document", exportText},
	{`{\rtf`, "", "a Rich Text document", "save it as plain text"},
	{"PAR1\x15", "", "a Parquet file", exportText},
	{"Obj\x01", "", "an Avro file", exportText},
	{"SQLite format 3\x00", "", "an SQLite database", exportText},
	{"\x89PNG", "", "a PNG image", exportText},
	{"\xff\xd8\xff", "", "a JPEG image", exportText},
	{"\x28\xb5\x2f\xfd", "", "compressed with zstd", unpack},
	{"\xfd7zXZ", "", "compressed with xz", unpack},
	{"BZh", "1AY&SY", "compressed with bzip2", unpack},
	{"7z\xbc\xaf", "", "a 7-Zip archive", unpack},
	{"\x1f\x8b", "", "compressed with gzip twice", unpack},
	{"", "\x00ustar", "a tar archive", unpack},
}

func refuseForeign(head []byte) error {
	for _, foreign := range foreignKinds {
		if startsWith(head, foreign.start) && bytes.Contains(head, []byte(foreign.inside)) {
			return fmt.Errorf("the file is %s: %s", foreign.kind, foreign.advice)
		}
	}
	return nil
}

// refuseNonText lets a few control characters pass, so that one damaged row is reported as a row.
func refuseNonText(head []byte) error {
	const fewControls, oneIn = 8, 50
	controls := 0
	for _, b := range head {
		if b < '\t' && b != 1 || '\r' < b && b < 0x1a {
			controls++
		}
	}
	if controls > fewControls && controls > len(head)/oneIn {
		return errors.New("the file is binary, not text: " + exportText + ", or name its --encoding")
	}
	start := bytes.ToLower(skipBlank(head[:min(len(head), 1024)]))
	for _, markup := range []string{"<?xml", "<!doctype", "<html", "<table"} {
		if startsWith(start, markup) {
			return errors.New("the file is XML or HTML: " + exportText)
		}
	}
	return nil
}
