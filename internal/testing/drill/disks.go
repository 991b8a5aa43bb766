package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/testing/rig"
)

// loseMachine takes an instance away with its disk, and replaces it only when the others have its shards.
func (h *havoc) loseMachine(ctx context.Context, number int) error {
	return h.crash(ctx, number, func(dir string) error {
		return errors.Join(os.RemoveAll(dir), duration.Sleep(ctx, h.between(chaosSession, 2*chaosSession)))
	})
}

// copyState copies a state directory under its running instance, as a careless backup would.
func (h *havoc) copyState(ctx context.Context, number int, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	// Files vanish while they are listed, which only makes the copy a worse one.
	_, copyErr := rig.Output(ctx, "cp", "-a", h.Instances()[number].StateDir(), to)
	if _, err := os.Stat(to); err != nil {
		return errors.Join(copyErr, err)
	}
	return nil
}

// restoreBackup starts an instance on a copy whose journal lacks the latest calls.
func (h *havoc) restoreBackup(ctx context.Context, number int) error {
	backup := h.Instances()[number].StateDir() + ".backup"
	if err := h.copyState(ctx, number, backup); err != nil {
		return err
	}
	if err := h.keepBusy(ctx, h.between(0, time.Second)); err != nil {
		return err
	}
	return h.crash(ctx, number, func(dir string) error { return errors.Join(os.RemoveAll(dir), os.Rename(backup, dir)) })
}

// cloneInstance runs a further instance on a copy of a running one's directory. Neither may put the other out.
func (h *havoc) cloneInstance(ctx context.Context, number int) error {
	clone, err := h.BeginOn(ctx, func(dir string) error { return h.copyState(ctx, number, dir) }, "run")
	if err != nil {
		return err
	}
	err = h.soon(ctx, func(context.Context) error {
		if clone.Running() && !strings.Contains(clone.Output(), "msg=ready") {
			return errors.New("the instance on the copy is not ready")
		}
		return nil
	})
	err = errors.Join(err, h.keepBusy(ctx, h.between(time.Second, 3*time.Second)), clone.Interrupt())
	if code := clone.Wait(); err != nil || code != 0 {
		return errors.Join(err, fmt.Errorf("the instance on the copy exited with %d:\n%s", code, clone.Output()))
	}
	return nil
}

// tearJournal deletes the call journal, cuts it short, zeroes its end or flips one byte.
func (h *havoc) tearJournal(ctx context.Context, number int) error {
	return h.crash(ctx, number, func(dir string) error {
		path := filepath.Join(dir, "instance", "journal")
		content, err := os.ReadFile(path)
		if err != nil || len(content) == 0 {
			return err
		}
		at := h.random.IntN(len(content))
		switch h.random.IntN(4) {
		case 0:
			return os.Remove(path)
		case 1:
			content = content[:at]
		case 2:
			clear(content[at:])
		default:
			content[at] ^= 1 << h.random.IntN(8)
		}
		return os.WriteFile(path, content, 0o600)
	})
}
