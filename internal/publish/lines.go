package publish

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Entry is one event of an input, not yet parsed.
type Entry struct {
	// Line counts from 1.
	Line int
	// Value is valid until the next entry, and nil when Size is over the limit.
	Value []byte
	Size  int
}

// Lines yields the lines of JSON Lines that are not blank, without their ends, and holds at most maxBytes of one.
// It accepts CRLF and byte-order marks, and converts UTF-16 that has one. An error is the last thing yielded.
func Lines(input io.Reader, maxBytes int) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		reader := bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
		var buffer []byte
		for line := 1; ; line++ {
			entry := Entry{Line: line}
			var err error
			buffer, entry.Size, err = readLine(reader, buffer[:0], maxBytes)
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(entry, err)
				}
				return
			}
			if entry.Size <= maxBytes {
				if entry.Value = buffer; len(bytes.Trim(buffer, " \t\r")) == 0 {
					continue
				}
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// readLine returns the line's whole size, but appends no more than maxBytes of it and a line end.
func readLine(reader *bufio.Reader, buffer []byte, maxBytes int) ([]byte, int, error) {
	for size := 0; ; {
		part, err := reader.ReadSlice('\n')
		if size += len(part); size <= maxBytes+len("\r\n") {
			buffer = append(buffer, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return buffer, 0, err
		case size > len(buffer):
			return buffer, size - (len(part) - len(withoutLineEnd(part))), nil
		default:
			buffer = withoutLineEnd(buffer)
			return buffer, len(buffer), nil
		}
	}
}

func withoutLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
