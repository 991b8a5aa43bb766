//go:build linux || darwin || freebsd

package doctor

import (
	"os"

	"golang.org/x/sys/unix"
)

func mayWrite(dir string) error {
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return &os.PathError{Op: "access", Path: dir, Err: err}
	}
	return nil
}

func freeBytes(dir string) (uint64, error) {
	var stats unix.Statfs_t
	err := unix.Statfs(dir, &stats)
	return uint64(max(stats.Bavail, 0)) * uint64(stats.Bsize), err //nolint:unconvert // The types differ between systems.
}
