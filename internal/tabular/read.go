// Package tabular reads orders from files as people save them, and writes CSV that is safe to open.
package tabular

import (
	"context"
	"errors"
	"io"
	"iter"
)

// ReadFile yields the rows of a file, or of stdin if path is "-". A *RowError is one row's; any other error ends the rows.
func ReadFile(ctx context.Context, path string, stdin io.Reader, options Options) iter.Seq2[Row, error] {
	return Read(ctx, path, stdin, options)
}

// Read is ReadFile for any reader. The name is for messages.
func Read(_ context.Context, _ string, _ io.Reader, _ Options) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) { yield(Row{}, errors.ErrUnsupported) }
}

// Each visits the good rows of a file, and then fails with the list of bad ones if there were any.
func Each(ctx context.Context, path string, stdin io.Reader, options Options, visit func(Row) error) error {
	return errors.ErrUnsupported
}
