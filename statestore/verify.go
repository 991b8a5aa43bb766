package statestore

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// Badger alone does not keep damage from becoming wrong answers. It reads a block with a bad checksum as "not found",
// panics on a cut table in a goroutine of its own, and takes a cut log or manifest for a short one.
// So a kept database is used only if its tables are whole and its logs continue them without a gap.
// It is then exactly what it was at some earlier moment, and each copy matches the place stored with it.

func reopenDatabase(path string, log *slog.Logger) (*database, error) {
	mark := filepath.Join(path, openingFile)
	if _, err := os.Stat(mark); err == nil {
		return nil, errors.New("the last attempt to open it never finished")
	}
	if err := os.WriteFile(mark, nil, fileMode); err != nil {
		return nil, err
	}
	flushed, err := verifyTables(path)
	if err != nil {
		return nil, err
	}
	database, err := openDatabase(path, flushed, log)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(mark); err != nil {
		return nil, errors.Join(err, database.close())
	}
	return database, nil
}

// verifyTables checks every table that the manifest names, and returns the number of the last write in them.
func verifyTables(path string) (flushed uint64, err error) {
	defer recoverInto(&err)
	file, err := os.Open(filepath.Join(path, badger.ManifestFilename))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	manifest, _, err := badger.ReplayManifestFile(file, 0, badgerOptions(path, slog.New(slog.DiscardHandler)))
	if err != nil {
		return 0, err
	}
	for id := range manifest.Tables {
		last, err := verifyTable(table.NewFilename(id, path))
		if err != nil {
			return 0, fmt.Errorf("table %d: %w", id, err)
		}
		flushed = max(flushed, last)
	}
	return flushed, nil
}

func verifyTable(path string) (lastWrite uint64, err error) {
	defer recoverInto(&err)
	file, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close(-1)) }()
	opened, err := table.OpenTable(file, table.Options{})
	if err != nil {
		return 0, err
	}
	return opened.MaxVersion(), opened.VerifyChecksum()
}

// verifyLogs checks that every write after the flushed one is present, up to the last. Writes are numbered without gaps.
func verifyLogs(db *badger.DB, flushed uint64) (err error) {
	defer recoverInto(&err)
	txn := db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	stamps := txn.NewKeyIterator(stampKey, badger.IteratorOptions{SinceTs: flushed})
	defer stamps.Close()
	var found uint64
	for stamps.Rewind(); stamps.Valid(); stamps.Next() {
		found++
	}
	if want := db.MaxVersion() - flushed; found != want {
		return fmt.Errorf("its logs hold %d of the last %d writes", found, want)
	}
	return nil
}

// recoverInto turns Badger's panics over damaged files into errors.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		// The panic's text can quote the file's contents.
		*err = fmt.Errorf("a file is damaged (Badger panicked with a %T)", cause)
	}
}
