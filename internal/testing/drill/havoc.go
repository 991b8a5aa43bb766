package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/testing/rig"
)

// havoc injects faults into a running pipeline. Each fault is over when its function returns; eoio's recovery is not.
type havoc struct {
	*site
	*pipeline
	random *rand.Rand
	// links holds each instance's way to Kafka.
	links []*rig.Link
	// released is how many events the producer may have published.
	released atomic.Int64
	// began is before the first event.
	began time.Time
}

func (h *havoc) startInstances(ctx context.Context) error {
	for number := range chaosInstances {
		l, err := rig.NewLink(h.brokers)
		if err != nil {
			return err
		}
		h.links = append(h.links, l)
		if err := h.through(number, func() error { _, err := h.Start(); return err }); err != nil {
			return err
		}
	}
	return h.AwaitMembers(ctx, chaosInstances)
}

// through gives an instance that starts its own link's addresses.
func (h *havoc) through(number int, start func() error) error {
	h.Config.Kafka.Brokers = h.links[number].Addresses
	defer func() { h.Config.Kafka.Brokers = h.brokers }()
	return start()
}

func (h *havoc) close() error {
	var err error
	for _, l := range h.links {
		err = errors.Join(err, l.Close())
	}
	return err
}

func (h *havoc) between(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(h.random.Int64N(int64(longest-shortest)))
}

// keepBusy releases a trickle of events for a while, beyond the share of the fault.
func (h *havoc) keepBusy(ctx context.Context, length time.Duration) error {
	const every, events = 100 * time.Millisecond, 3
	for range length / every {
		h.released.Add(events)
		if err := duration.Sleep(ctx, every); err != nil {
			return err
		}
	}
	return nil
}

// crash kills an instance, does something to its state directory, and starts it again.
func (h *havoc) crash(ctx context.Context, number int, meanwhile func(stateDir string) error) error {
	instance := h.Instances()[number]
	instance.Kill()
	if err := meanwhile(instance.StateDir()); err != nil {
		return err
	}
	return h.restart(ctx, number)
}

// restart waits only until the process is up. It joins and restores while the next fault may already strike.
func (h *havoc) restart(ctx context.Context, number int) error {
	instance := h.Instances()[number]
	if err := h.through(number, instance.Restart); err != nil {
		return err
	}
	return h.Await(ctx, func() error {
		metrics, err := instance.Metrics(ctx)
		if _, connected := metrics.Sum("eoio_shards"); err == nil && connected == 0 {
			return errors.New("it has not reached Kafka")
		}
		return err
	})
}

func (h *havoc) kill(ctx context.Context, number int) error {
	return h.crash(ctx, number, func(string) error { return nil })
}

func (h *havoc) deleteState(ctx context.Context, number int) error {
	return h.crash(ctx, number, os.RemoveAll)
}

// damageState cuts short, overwrites or deletes one of Badger's files.
func (h *havoc) damageState(ctx context.Context, number int) error {
	return h.crash(ctx, number, func(dir string) error {
		var files []string
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && (slices.Contains([]string{".sst", ".mem", ".vlog"}, filepath.Ext(path)) || entry.Name() == "MANIFEST") {
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return err
		}
		victim := files[h.random.IntN(len(files))]
		switch h.random.IntN(3) {
		case 0:
			return os.Remove(victim)
		case 1:
			return os.Truncate(victim, h.random.Int64N(4096))
		}
		file, err := os.OpenFile(victim, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = file.WriteAt([]byte("this is not what Badger wrote here"), h.random.Int64N(4096))
		return errors.Join(err, file.Close())
	})
}

// fillDisk moves the state directory to a small file system, fills that under the running instance, and takes it away.
func (h *havoc) fillDisk(ctx context.Context, number int) error {
	err := h.crash(ctx, number, func(dir string) error {
		_, err := rig.Output(ctx, "mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", dir)
		return err
	})
	instance := h.Instances()[number]
	if err == nil {
		err = awaitReady(ctx, instance)
	}
	if err == nil {
		err = h.fill(ctx, instance.StateDir())
	}
	return errors.Join(err, h.crash(ctx, number, func(dir string) error {
		_, err := rig.Output(context.WithoutCancel(ctx), "umount", dir)
		return err
	}))
}

// fill uses up a file system at 12 MB a second, and leaves it full for a while.
func (h *havoc) fill(ctx context.Context, dir string) error {
	filler, err := os.Create(filepath.Join(dir, "filler"))
	if err != nil {
		return err
	}
	defer filler.Close()
	megabyte := make([]byte, 1<<20)
	for {
		_, err := filler.Write(megabyte)
		if errors.Is(err, syscall.ENOSPC) {
			return duration.Sleep(ctx, 4*time.Second)
		}
		if err != nil {
			return fmt.Errorf("filling the disk: %w", err)
		}
		h.released.Add(3) // An idle instance would not notice.
		if err := duration.Sleep(ctx, 80*time.Millisecond); err != nil {
			return err
		}
	}
}

func (h *havoc) terminate(ctx context.Context, number int) error {
	if code, err := h.Instances()[number].Terminate(ctx); err != nil || code != 0 {
		return errors.Join(err, fmt.Errorf("exit status %d", code))
	}
	return h.restart(ctx, number)
}

// outage is sometimes shorter than the session timeout, and sometimes longer than a successor's whole wait.
func (h *havoc) outage() time.Duration {
	if h.random.IntN(6) == 0 {
		return h.between(12*time.Second, 15*time.Second)
	}
	return h.between(time.Second, 2*chaosSession)
}

func (h *havoc) freeze(ctx context.Context, number int) error {
	instance := h.Instances()[number]
	return errors.Join(instance.Freeze(), duration.Sleep(ctx, h.outage()), instance.Thaw())
}

func (h *havoc) cutLink(ctx context.Context, number int) error {
	l := h.links[number]
	l.Cut(h.random.IntN(2) == 0)
	defer l.Mend()
	return duration.Sleep(ctx, h.outage())
}

func (h *havoc) delayLink(ctx context.Context, number int) error {
	l := h.links[number]
	l.Delay(h.between(100*time.Millisecond, 2*time.Second))
	defer l.Mend()
	return duration.Sleep(ctx, h.between(2*time.Second, 4*time.Second))
}
