package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/publish"
)

// faultsShown bounds the list of bad lines, since a file in the wrong format has nothing else.
const faultsShown = 200

// checkedInput is what send has read, and what is wrong with it.
type checkedInput struct {
	parser   *event.Parser
	maxBytes int
	spool    *publish.Spool

	invalid                      int
	oversized                    int
	invalidLines, oversizedLines []string
	largest                      int
	largestAt                    string
}

func newCheckedInput(settings *config.Config) (*checkedInput, error) {
	parser, err := settings.Parser()
	if err != nil {
		return nil, err
	}
	spool, err := publish.NewSpool()
	if err != nil {
		return nil, err
	}
	return &checkedInput{parser: parser, maxBytes: settings.MaxEventBytes, spool: spool}, nil
}

// readFiles reads in the background, because a read from a pipe or a terminal would not notice Ctrl-C.
func (in *checkedInput) readFiles(ctx context.Context, stdin io.Reader, paths []string) error {
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(paths) && err == nil; i++ {
			err = in.readFile(stdin, paths[i])
		}
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	return nil
}

func (in *checkedInput) readFile(stdin io.Reader, path string) error {
	if path == "-" {
		return in.read("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.read(path, file)
}

func (in *checkedInput) read(name string, source io.Reader) error {
	for entry, err := range publish.Lines(source, in.maxBytes) {
		if err != nil {
			return fmt.Errorf("reading %s: %w", place(name, entry), err)
		}
		if err := in.add(name, entry); err != nil {
			return err
		}
	}
	return nil
}

func place(name string, entry publish.Entry) string {
	return fmt.Sprintf("%s, line %d", name, entry.Line)
}

func (in *checkedInput) add(name string, entry publish.Entry) error {
	if entry.Size > in.maxBytes {
		if in.oversized++; in.oversized <= faultsShown {
			in.oversizedLines = append(in.oversizedLines, fmt.Sprintf("%s: has %d bytes", place(name, entry), entry.Size))
		}
		return nil
	}
	if entry.Size > in.largest {
		in.largest, in.largestAt = entry.Size, place(name, entry)
	}
	if _, err := in.parser.Parse(entry.Value); err != nil {
		if in.invalid++; in.invalid <= faultsShown {
			in.invalidLines = append(in.invalidLines, fmt.Sprintf("%s: %v", place(name, entry), err))
		}
	}
	return in.spool.Add(entry.Value)
}

// verdict refuses an event that is too large even with allowInvalid, because Kafka could not carry it to its rejection.
func (in *checkedInput) verdict(allowInvalid bool) error {
	total := countOf(in.spool.Len()+in.oversized, "event")
	if in.oversized > 0 {
		return fmt.Errorf("nothing was sent: %d of %s over max_event_bytes, %d:\n%s\nShorten them, or raise max_event_bytes",
			in.oversized, total, in.maxBytes, faultList(in.oversizedLines, in.oversized))
	}
	if in.invalid > 0 && !allowInvalid {
		return fmt.Errorf("nothing was sent: %d of %s invalid:\n%s\nCorrect them, or add --allow-invalid to send them on to be rejected",
			in.invalid, total, faultList(in.invalidLines, in.invalid))
	}
	return nil
}

func faultList(shown []string, total int) string {
	list := "  " + strings.Join(shown, "\n  ")
	if total > len(shown) {
		list += fmt.Sprintf("\n  and %d more", total-len(shown))
	}
	return list
}
